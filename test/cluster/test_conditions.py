"""Writes that commit only at a given version, or only if what they read has not changed."""

import json
from collections import Counter

import pyarrow as pa
import pytest

from routes import Routes, at_once, outcome, refused

COLUMNS = [{"name": "k", "type": "int64"}, {"name": "n", "type": "int32"}]
CSV = b"k,n\n9,9\n"


def rows(*keys):
    return pa.table({"k": pa.array(keys, pa.int64()), "n": pa.array(keys, pa.int32())})


@pytest.fixture(scope="module")
def api(cluster):
    return Routes(cluster)


@pytest.fixture
def table(api, table):
    """At version 2, with the rows 1 and 2 in a part each."""
    for key in (1, 2):
        api.write(table, rows(key), columns=COLUMNS, shard_by=["k"], buckets=[1])
    return table


@pytest.fixture(scope="module")
def export(cluster, api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("conditions")
    api.write("conditions_exported", rows(), columns=COLUMNS)
    cluster.run("export", "conditions_exported", folder)
    return folder


def image_in(export):
    return json.loads((export / "table.json").read_text())


def keys_of(api, table):
    return sorted(api.post("/scan", **api.pinned(table))["k"].to_pylist())


def version_of(api, table):
    """Also of a table that is dropped, or has been renamed to TABLE_to."""
    listed = api.send("GET", "/tables") + api.send("GET", "/tables?dropped=true")
    names = (f"default.{table}", f"default.{table}_to")
    return max((each["version"] for each in listed if each["name"] in names), default=0)


def prepare(api, table, kind):
    """Gives the change something to do. The result is the version, and some wrong ones."""
    if kind == "undrop":
        api.send("DELETE", f"/tables/{table}")
    if kind == "promote":
        api.post(f"/tables/{table}/demote")
    version = version_of(api, table)
    return version, [version - 1, version + 1, *[0] * (kind != "undrop")]


COMMANDS = {
    "append": "publish TABLE -",
    "overwrite": "publish TABLE - --overwrite",
    "replace": "publish TABLE - --replace-where k=9",
    "delete": "delete TABLE --where k=1",
    "alter": "alter TABLE --add x=int64",
    "settings": "alter TABLE --retention 1d",
    "rename": "rename TABLE TABLE_to",
    "rollback": "rollback TABLE 1",
    "compact": "compact TABLE",
    "reshard": "reshard TABLE --buckets 2",
    "drop": "drop TABLE",
    "undrop": "undrop TABLE",
    "import": "import TABLE EXPORT --overwrite",
    "promote": "promote TABLE",
    "demote": "demote TABLE",
    "meta": "meta set TABLE --tags a",
}


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_command_commits_only_at_the_version_given(cluster, api, table, export, kind):
    version, wrong = prepare(api, table, kind)
    words = [
        export if word == "EXPORT" else word.replace("TABLE", table)
        for word in COMMANDS[kind].split()
    ]
    for other in wrong:
        error = cluster.run(*words, "--if-version", other, stdin=CSV, status=1).stderr
        assert f"version {version}" in error, error
        assert version_of(api, table) == version
    cluster.run(*words, "--if-version", version, stdin=CSV)
    assert version_of(api, table) == version + 1


def open_import(api, table, export, **fields):
    fields |= {"image": image_in(export), "mode": "overwrite"}
    return "/transactions/" + api.post(f"/tables/{table}/imports", **fields)["transaction"]


FIELDS = {
    "delete": {"where": "k = 1"},
    "alter": {"changes": [{"op": "add", "column": "x", "type": "int64"}]},
    "rollback": {"version": 1},
    "compact": {"all": True},
    "reshard": {"buckets": [2]},
    "meta": {"tags": ["a"]},
    "undrop": {},
    "promote": {},
    "demote": {},
}
WRITES = {"append": {}, "overwrite": {"mode": "overwrite"}, "replace": {"replace_where": "k = 9"}}
ROUTES = [*FIELDS, *WRITES, "rename", "drop", "upload", "import"]


def request(api, table, kind, if_version, export=None, url=None):
    if kind in WRITES:
        api.write(table, rows(9), columns=COLUMNS, if_version=if_version, **WRITES[kind])
    elif kind == "import":
        api.post(f"{open_import(api, table, export, if_version=if_version)}/commit", attempts=[])
    elif kind == "upload":
        api.upload(table, CSV, if_version=if_version)
    elif kind == "drop":
        api.send("DELETE", f"/tables/{table}?if_version={if_version}")
    else:
        fields = {"to": f"{table}_to"} if kind == "rename" else FIELDS[kind]
        api.post(f"/tables/{table}/{kind}", url, if_version=if_version, **fields)


@pytest.mark.parametrize("kind", ROUTES)
def test_a_route_commits_only_at_the_version_given(api, table, export, kind):
    version, wrong = prepare(api, table, kind)
    for other in wrong:
        with refused("conflict"):
            request(api, table, kind, other, export)
    for malformed in (-1, 2.5, "two"):
        with refused("invalid"):
            request(api, table, kind, malformed, export)
    assert version_of(api, table) == version
    request(api, table, kind, version, export)
    assert version_of(api, table) == version + 1


def test_a_change_with_nothing_to_do_still_minds_the_version(api, table):
    """Or its caller would take the table for the one that it had looked at."""
    api.post(f"/tables/{table}/compact")
    for route, fields in (("delete", {"where": "k = 7"}), ("compact", {})):
        with refused("conflict"):
            api.post(f"/tables/{table}/{route}", if_version=2, **fields)
        assert not api.post(f"/tables/{table}/{route}", if_version=3, **fields)["changed"]


@pytest.mark.parametrize("kind", ["append", "overwrite", "upload", "import"])
def test_version_0_is_that_of_a_table_that_does_not_exist(api, table, export, kind):
    api.send("DELETE", f"/tables/{table}")
    for name in (f"{table}_new", table):
        for other in (1, 3):  # 3 is that of the dropped table.
            with refused("conflict"):
                request(api, name, kind, other, export)
        request(api, name, kind, 0, export)
        with refused("conflict"):
            request(api, name, kind, 0, export)
        assert api.send("GET", f"/tables/{name}")["version"] == 1


@pytest.mark.parametrize("kind", [*WRITES, "import"])
def test_the_version_counts_at_the_commit(api, table, export, kind):
    if kind == "import":
        transaction, attempts = open_import(api, table, export, if_version=2), []
    else:
        transaction = api.open(table, if_version=2, **WRITES[kind])
        attempts = [api.attempt(transaction, rows(9))]
    api.post(f"/tables/{table}/meta", tags=["meanwhile"])
    with refused("conflict"):
        api.post(f"{transaction}/commit", attempts=attempts)
    assert (version_of(api, table), keys_of(api, table)) == (3, [1, 2])


@pytest.mark.parametrize("exists", [True, False], ids=["append", "create"])
def test_of_racing_publishes_one_wins(cluster, api, table, exists):
    name, version, before = (table, 2, [1, 2]) if exists else (f"{table}_new", 0, [])

    def publish(key):
        options = {"stdin": b"k,n\n%d,0\n" % key, "env": {"HH_URL": api.urls[key % 4]}}
        return cluster.json("publish", name, "-", "--if-version", version, status=None, **options)

    results = dict(enumerate(at_once(publish, range(10, 16)), 10))
    [winner] = [key for key, result in results.items() if "error" not in result]
    assert {results[key]["error"]["code"] for key in results.keys() - {winner}} == {"conflict"}
    assert keys_of(api, name) == [*before, winner]


def test_of_racing_changes_of_any_kind_one_wins(api, table):
    kinds = ["append", "overwrite", "delete", "alter", "rollback", "compact", "reshard", "meta"]

    def attempt(kind):
        return outcome(request, api, table, kind, 2, url=api.urls[kinds.index(kind) % 4])

    assert sorted(at_once(attempt, kinds)) == ["conflict"] * 7 + ["done"]
    assert version_of(api, table) == 3


def test_a_repeated_publish_succeeds_whatever_the_version(cluster, api, table):
    command = ["publish", table, "-", "--id", "load", "--if-version", 2]
    racing = api.open(table, id="load", if_version=2)
    attempt = api.attempt(racing, rows(8, 9))
    assert not cluster.json(*command, stdin=b"k,n\n8,8\n9,9\n")["already_published"]
    for text in (b"k,n\n8,8\n9,9\n", b"k,n\n9,9\n8,8\n"):
        assert cluster.json(*command, stdin=text)["already_published"]
    assert api.post(f"{racing}/commit", attempts=[attempt], id="load", digest="own")["repeated"]
    assert keys_of(api, table) == [1, 2, 8, 9]


def read(api, table):
    described = api.send("GET", f"/tables/{table}")
    return {"table_id": described["id"], "version": described["version"]}


def commit(api, transaction, batch, based_on):
    attempts = [api.attempt(transaction, batch)]
    return api.post(f"{transaction}/commit", attempts=attempts, based_on=based_on)


def run_all(cluster, table, commands, export=None):
    for command in commands.split(";"):
        name, *flags = command.split()
        flags = [export if flag == "EXPORT" else flag for flag in flags]
        cluster.run(*name.split("_"), table, *flags, stdin=CSV)


UPKEEP = "compact --all; meta_set --tags a; vacuum --retain 0"
OF_ROWS = {
    "append": "publish -",
    "overwrite": "publish - --overwrite",
    "replace": "publish - --replace-where k=9",
    "delete": "delete --where k=1",
    "rollback": "rollback 1",
}
OF_THE_TABLE = {
    "add": "alter --add x=int64",
    "drop": "alter --drop n",
    "rename": "alter --rename n=m",
    "widen": "alter --widen n=int64",
    "import": "import EXPORT --overwrite",
    "another table": "drop; publish -; publish -",
}


@pytest.mark.parametrize("then", ["", f"; {UPKEEP}"], ids=["last", "vacuumed"])
@pytest.mark.parametrize("change", OF_ROWS | OF_THE_TABLE)
def test_a_write_fails_if_what_it_read_has_changed(cluster, api, table, export, change, then):
    based_on = read(api, table)
    run_all(cluster, table, (OF_ROWS | OF_THE_TABLE)[change] + then, export)
    before = read(api, table), keys_of(api, table)
    nothing = api.post("/scan", **api.pinned(table)).slice(0, 0)
    with refused("conflict"):
        commit(api, api.open(table, mode="overwrite"), nothing, based_on)
    assert (read(api, table), keys_of(api, table)) == before
    commit(api, api.open(table, mode="overwrite"), nothing, read(api, table))
    assert keys_of(api, table) == []


@pytest.mark.parametrize("kind", WRITES)
def test_and_so_it_does_if_that_happens_while_it_is_open(api, table, kind):
    opened = api.post(f"/tables/{table}/transactions", **WRITES[kind])
    based_on = read(api, table)
    api.write(table, rows(3))
    with refused("conflict"):
        commit(api, f"/transactions/{opened['transaction']}", rows(9), based_on)
    assert keys_of(api, table) == [1, 2, 3]
    assert opened["table_id"] == based_on["table_id"]


@pytest.mark.parametrize("when", ["before it opens", "while it is open"])
def test_upkeep_does_not_fail_it(cluster, api, table, when):
    based_on = read(api, table)
    transaction = when == "while it is open" and api.open(table, mode="overwrite")
    run_all(cluster, table, f"compact --sort-by n; alter --retention 1d; {UPKEEP}")
    assert api.send("GET", f"/tables/{table}")["oldest_version"] > based_on["version"]
    commit(api, transaction or api.open(table, mode="overwrite"), rows(9), based_on)
    assert keys_of(api, table) == [9]


def test_it_goes_by_the_table_and_not_by_its_name(api, table):
    based_on, renamed = read(api, table), f"{table}_to"
    api.post(f"/tables/{table}/rename", to=renamed)
    with refused("conflict"):
        commit(api, api.open(table, columns=COLUMNS), rows(9), based_on)
    with refused("not_found"):
        api.send("GET", f"/tables/{table}")
    commit(api, api.open(renamed), rows(9), based_on)
    assert keys_of(api, renamed) == [1, 2, 9]


@pytest.mark.parametrize("condition", ["if_version", "based_on"])
def test_racing_increments_lose_none(api, table, condition):
    api.write(table, rows(0), mode="overwrite")

    def increment():
        pinned = api.pinned(table)
        [count] = api.post("/scan", **pinned)["k"].to_pylist()
        if condition == "if_version":
            api.write(table, rows(count + 1), mode="overwrite", if_version=pinned["version"])
        else:
            del pinned["parts"]
            commit(api, api.open(table, mode="overwrite"), rows(count + 1), pinned)

    outcomes = at_once(lambda _: [outcome(increment) for _ in range(5)], range(4))
    counts = Counter(each for of_one in outcomes for each in of_one)
    assert counts.keys() <= {"done", "conflict"} and counts["done"] >= 5
    assert keys_of(api, table) == [counts["done"]]
