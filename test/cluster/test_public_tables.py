"""Public tables: what shows without a token, and finding and importing one from another cluster."""

import datetime
import json
from decimal import Decimal
from http.client import IncompleteRead

import pyarrow as pa
import pytest

from harness import running_cluster
from hippos.arrow_types import arrow_type
from routes import RefusedError, Routes, connect, outcome, refused
from teams import add_team, add_user, fresh

VALUES = {
    "int32": [1, None, -(2**31)],
    "float32": [0.5, None, float("inf")],
    "decimal(20,2)": [Decimal("-0.50"), None, Decimal("1e17")],
    "time": [datetime.time.max, None, datetime.time.min],
    "timestamptz": [-1, None, 2**50],
    "binary": [b"\0\xff", None, b""],
    "string": ["007", None, ""],
    'list<struct<"a b":map<string,date>>>': [[{"a b": [("é", 19000)]}, None], None, []],
}
TYPES = {"id": "int64", "Shop Name": "string", "seen": "int64"}
TYPES |= {f"c{number}": kind for number, kind in enumerate(VALUES)}
COLUMNS = [{"name": name, "type": kind} for name, kind in TYPES.items()]
ROWS = pa.table(
    [[1, 2, 3], ["a", "b", "a"], [5, 6, 7], *VALUES.values()],
    pa.schema([(name, arrow_type(kind)) for name, kind in TYPES.items()]),
)


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("ours") / "home", 2) as running:
        yield running


@pytest.fixture(scope="module")
def theirs(tmp_path_factory, ours):
    """With TLS. It is our peer `far`."""
    with running_cluster(tmp_path_factory.mktemp("theirs") / "home", 3, tls=True) as running:
        url, ca_file = running.nodes()["node1"]["url"], running.home / "tls/ca.pem"
        running.api = Routes(running, ca_file)
        ours.run("peer", "add", "far", url, "--ca-file", ca_file)
        yield running


@pytest.fixture
def team(ours):
    made = add_team(ours)
    made.owner.publish(made.table)
    return made


@pytest.fixture(scope="module")
def public(ours):
    """Asks our last node, with no token."""
    url = Routes(ours).urls[-1]

    def get(path):
        with connect(url) as connection:
            connection.request("GET", f"/v1/public/tables{path}")
            reply = connection.getresponse()
            if reply.status != 200:
                raise RefusedError(json.load(reply)["error"])
            is_rows = "arrow" in reply.headers["Content-Type"]
            return Routes.read_rows(reply) if is_rows else json.load(reply)

    return get


def listed(public, query=""):
    return {hit["table"] for hit in public(query)}


def offer(theirs, rows=ROWS, columns=COLUMNS, **layout):
    """A new public table of the peer's."""
    name = f"default.{fresh('open')}"
    theirs.api.write(name, rows, columns=columns, **layout)
    theirs.api.put(f"/tables/{name}/public")
    return name


def layout_of(api, name):
    table = api.send("GET", f"/tables/{name}")
    return {field: table[field] for field in ("rows", "sort_by", "primary_key", "order_column")} | {
        "columns": [(column["name"], column["type"]) for column in table["columns"]],
        "keys": {key["column"]: key["buckets"] for key in table["keys"]},
        "metadata": api.send("GET", f"/tables/{name}/meta") | {"table": None, "version": None},
    }


def test_a_private_table_looks_like_a_missing_one(ours, team, public):
    team.owner.run("share", team.table, add_team(ours).name)
    assert team.table not in listed(public) | listed(public, "?q=salary")
    for route in ("", "/rows", "/rows?version=1"):
        messages = set()
        for name in (team.table, f"{team.name}.missing", "nowhere.missing"):
            with refused("not_found") as caught:
                public(f"/{name}{route}")
            messages.add(str(caught.value).replace(name, ""))
        assert len(messages) == 1


def test_only_an_owner_makes_a_table_public_and_others_can_only_read_it(ours, team, public):
    scientist, outsider = team.add_member("scientist"), add_team(ours).owner
    for user in (scientist, outsider):
        user.refused("share", team.table, "--public")
    assert not team.owner.json("describe", team.table)["public"]
    team.owner.run("share", team.table, "--public")
    assert team.owner.json("describe", team.table)["public"]
    assert team.table in listed(public) & listed(public, "?q=salary")
    assert team.table not in listed(public, "?q=hippopotamus")
    assert public(f"/{team.table}/rows").num_rows == outsider.scan(team.table).num_rows == 10
    outsider.refused("delete", team.table, "--where", "id = 1")
    outsider.refused("unshare", team.table, "--public")


def test_unsharing_cuts_access(ours, team, public):
    outsider = add_team(ours).owner
    team.owner.run("share", team.table, "--public")
    version = public(f"/{team.table}")["version"]
    team.owner.run("unshare", team.table, "--public")
    assert team.table not in listed(public)
    for route in ("", f"/rows?version={version}"):
        with refused("not_found"):
            public(f"/{team.table}{route}")
    outsider.refused("scan", team.table)


def test_unsharing_ends_a_read_that_has_begun(team):
    name, api = f"{team.name}.long", team.owner.api
    texts = pa.table({"text": ["x" * 100] * 100_000})
    for _ in range(6):  # More than the sockets hold.
        api.write(name, texts, columns=[{"name": "text", "type": "string"}])
    api.put(f"/tables/{name}/public")
    with connect(api.urls[-1]) as connection:
        connection.request("GET", f"/v1/public/tables/{name}/rows")
        reply = connection.getresponse()
        assert reply.status == 200
        api.send("DELETE", f"/tables/{name}/public")
        with pytest.raises((RefusedError, OSError, IncompleteRead)):
            Routes.read_rows(reply)


def every_public_version(public, team):
    last = team.owner.json("describe", team.table)["version"]
    paths = [f"/{team.table}/rows?version={version}" for version in range(last + 1)]
    return [public(path) for path in paths if outcome(public, path) == "done"]


def test_deleted_rows_never_show(team, public):
    team.owner.run("delete", team.table, "--where", "id = 3")
    team.owner.run("share", team.table, "--public")
    versions = every_public_version(public, team)
    assert versions and all(3 not in rows["id"].to_pylist() for rows in versions)
    team.owner.run("delete", team.table, "--where", "id = 4")
    assert sorted(public(f"/{team.table}/rows")["id"].to_pylist()) == [0, 1, 2, 5, 6, 7, 8, 9]


def test_a_dropped_column_never_shows(team, public):
    team.owner.run("meta", "set", team.table, "--column", "salary", "--tags", "wages")
    team.owner.run("share", team.table, "--public")
    team.owner.run("alter", team.table, "--drop", "salary")
    versions = every_public_version(public, team)
    assert versions and all(rows.column_names == ["id"] for rows in versions)
    assert "salary" not in json.dumps(public(f"/{team.table}"))
    assert team.table not in listed(public, "?q=wages") | listed(public, "?q=salary")


def test_a_new_table_of_the_same_name_is_private(team, public):
    team.owner.run("share", team.table, "--public")
    team.owner.run("drop", team.table)
    assert outcome(public, f"/{team.table}/rows") == "not_found"
    team.owner.publish(team.table)
    assert outcome(public, f"/{team.table}/rows") == "not_found"
    assert team.table not in listed(public)


def test_another_cluster_finds_a_table_and_imports_it_exactly(ours, theirs, team):
    keys = {"shard_by": ["id", "Shop Name"], "primary_key": ["id", "Shop Name"]}
    name = offer(theirs, **keys, buckets=[2, 8], sort_by=["seen"], order_column="seen")
    notes = {"description": "Rivers of Zambia", "tags": ["water"], "data": {"n": [1.5, None]}}
    theirs.api.post(f"/tables/{name}/meta", **notes, schema={"required": ["n"]})
    theirs.api.post(f"/tables/{name}/meta", column="Shop Name", tags=["pii"])
    theirs.api.write("private", ROWS, columns=COLUMNS)
    theirs.api.post("/tables/private/meta", **notes)

    found = team.owner.api.send("GET", "/peer-search?q=zambia%20river")
    assert found["faults"] == []
    [hit] = found["hits"]
    assert (hit["peer"], hit["table"], hit["rows"], hit["tags"]) == ("far", name, 3, ["water"])
    assert name in team.owner.run("search", "zambia", "--peers").stdout.decode()

    copy = f"{team.name}.rivers"
    done = team.owner.json("peer", "import", "far", name, copy)
    assert layout_of(team.owner.api, copy) == layout_of(theirs.api, name)
    assert team.owner.scan(copy, "--version", 1).sort_by("id") == ROWS
    described = team.owner.json("describe", copy)
    assert done == {"table": copy, "version": described["version"], "rows": 3}
    assert not described["public"]
    with refused("not_found"):
        team.owner.api.post(f"/tables/{copy}2/peer-import", peer="far", table="default.private")


def test_an_import_replaces_a_table_only_when_told_to(theirs, team):
    name = offer(theirs, ROWS.slice(0, 0))
    team.owner.run("meta", "set", team.table, "--description", "The old one")
    assert "exists" in team.owner.refused("peer", "import", "far", name, team.table)
    assert team.owner.scan(team.table).num_rows == 10
    team.owner.run("peer", "import", "far", name, team.table, "--overwrite")
    assert layout_of(team.owner.api, team.table) == layout_of(theirs.api, name)


def test_a_primary_key_here_does_not_swallow_the_peer_s_rows(theirs, team):
    name, keyed = offer(theirs, pa.concat_tables([ROWS, ROWS])), f"{team.name}.keyed"
    team.owner.publish(keyed, "--primary-key", "id")
    assert "primary key" in team.owner.refused("peer", "import", "far", name, keyed, "--overwrite")
    assert team.owner.json("describe", keyed)["version"] == 1


def test_a_smaller_cluster_takes_the_keys_that_fit_and_every_live_row(theirs, team):
    count = 300_000
    rows = pa.table({name: range(count) for name in "abc"})
    columns = [{"name": name, "type": "int64"} for name in "abc"]
    name = offer(theirs, rows, columns, shard_by=["c", "b", "a"], primary_key=["a"])
    theirs.run("delete", name, "--where", "a < 10")
    team.owner.run("peer", "import", "far", name, f"{team.name}.large")
    assert team.owner.scan(f"{team.name}.large").sort_by("a") == rows.slice(10)
    assert [*layout_of(team.owner.api, f"{team.name}.large")["keys"]] == ["c", "a"]


def test_a_single_node_can_import(theirs, tmp_path):
    name = offer(theirs, shard_by=["id", "seen"])
    with running_cluster(tmp_path / "home", 1) as single:
        single.run("peer", "add", "far", theirs.api.urls[0], "--ca-file", theirs.api.ca_file)
        single.run("peer", "import", "far", name)
        assert single.scan(name).sort_by("id") == ROWS


def test_an_import_needs_an_owner_and_room_in_the_quota(ours, theirs, team):
    name, path = offer(theirs), f"/tables/{team.name}.copy/peer-import"
    with refused("forbidden"):
        team.add_member("scientist").api.post(path, peer="far", table=name)
    with refused("not_found"):
        team.owner.api.post(path, peer="unlisted", table=name)
    ours.run("project", "quota", team.name, "1")
    with refused("forbidden"):
        team.owner.api.post(path, peer="far", table=name)
    assert f"{team.name}.copy" not in team.owner.tables()


def test_only_an_administrator_lists_a_peer_and_its_certificate_is_checked(ours, theirs):
    user, url, name = add_user(ours), theirs.api.urls[0], offer(theirs)
    user.refused("peer", "add", "mine", url)
    user.refused("peer", "remove", "far")
    ours.run("peer", "add", "untrusted", url)
    found = user.api.send("GET", f"/peer-search?q={name.partition('.')[2]}")
    ours.run("peer", "remove", "untrusted")
    assert [hit["peer"] for hit in found["hits"]] == ["far"]
    [fault] = found["faults"]
    assert fault["peer"] == "untrusted" and "--ca-file" in fault["message"]
    assert [peer["name"] for peer in user.api.send("GET", "/peers")] == ["far"]
