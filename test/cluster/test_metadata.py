"""Descriptions, tags and free JSON on tables and columns."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import running_cluster
from routes import Routes, refused
from teams import CSV

EMPTY = {"description": "", "tags": [], "data": None, "schema": None}
STEWARD = {"type": "object", "required": ["steward"], "properties": {"steward": {"type": "string"}}}


@pytest.fixture
def meta(cluster, table):
    """Sets metadata of a new table through its route, and gives the reply."""
    cluster.run("publish", table, "-", stdin=CSV)
    api = Routes(cluster)
    return lambda **fields: api.post(f"/tables/{table}/meta", **fields)


def notes(cluster, table):
    """By column, with the table's own under None."""
    reply = cluster.json("meta", "get", table)
    return {
        each.get("name"): {key: each[key] for key in EMPTY} for each in [reply, *reply["columns"]]
    }


def test_each_flag_replaces_one_field(cluster, table, meta, tmp_path):
    assert notes(cluster, table) == {None: EMPTY, "id": EMPTY, "salary": EMPTY}
    (tmp_path / "data.json").write_text('{"größe": [1, null, "<b>"]}')
    cluster.run("meta", "set", table, "--description", "Pay\n💶", "--tags", "finance,daily")
    cluster.run("meta", "set", table, "--data", f"@{tmp_path}/data.json", "--tags", "weekly")
    cluster.run("meta", "set", table, "--column", "salary", "--tags", "pii")
    own = {"description": "Pay\n💶", "tags": ["weekly"], "data": {"größe": [1, None, "<b>"]}}
    salary = EMPTY | {"tags": ["pii"]}
    assert notes(cluster, table) == {None: EMPTY | own, "id": EMPTY, "salary": salary}
    assert b"weekly" in cluster.run("meta", "get", table).stdout

    assert (
        meta(data=None)["description"] == "Pay\n💶" and notes(cluster, table)[None]["data"] is None
    )
    cluster.run("meta", "set", table, "--clear", "--description", "New")
    assert notes(cluster, table) == {
        None: EMPTY | {"description": "New"},
        "id": EMPTY,
        "salary": salary,
    }
    assert (
        "bonus"
        in cluster.run("meta", "set", table, "--column", "bonus", "--tags", "x", status=1).stderr
    )


def test_a_change_is_a_version_and_earlier_ones_keep_theirs(cluster, table, meta):
    assert [meta(description=text)["version"] for text in ("first", "second")] == [2, 3]
    earlier = [Routes(cluster).send("GET", f"/tables/{table}/meta?version={v}") for v in (1, 2, 3)]
    assert [each["description"] for each in earlier] == ["", "first", "second"]
    assert cluster.json("history", table)[-1]["change"] == "annotate"


def test_it_goes_wherever_its_table_goes(cluster, table, meta):
    meta(description="Pay", data={"steward": "ana"}, schema=STEWARD)
    meta(column="salary", tags=["pii"])
    before, renamed = notes(cluster, table), f"{table}_2"
    cluster.run("rename", table, renamed)
    for command in (
        ["publish", renamed, "-", "--overwrite"],
        ["delete", renamed, "--where", "id = 1"],
        ["compact", renamed, "--all"],
        ["reshard", renamed, "--shard-by", "id"],
        ["rollback", renamed, 1],
        ["vacuum", renamed, "--retain", 0],
    ):
        cluster.run(*command, stdin=CSV)
        assert notes(cluster, renamed) == before, command
    cluster.run("drop", renamed)
    cluster.run("undrop", renamed)
    assert notes(cluster, renamed) == before

    cluster.run("drop", renamed)
    for namesake in (table, renamed):
        cluster.run("publish", namesake, "-", stdin=CSV)
        assert list(notes(cluster, namesake).values()) == [EMPTY] * 3


def test_it_goes_wherever_its_column_goes(cluster, table, meta):
    version = meta(column="salary", tags=["pii"])["version"]
    cluster.run("alter", table, "--rename", "salary=pay")
    assert notes(cluster, table)["pay"]["tags"] == ["pii"]
    cluster.run("alter", table, "--drop", "pay")
    cluster.run("alter", table, "--add", "pay=string")
    assert notes(cluster, table) == {None: EMPTY, "id": EMPTY, "pay": EMPTY}
    meta(column="id", description="Set since")
    cluster.run("rollback", table, version)
    after = notes(cluster, table)
    assert (after["salary"]["tags"], after["id"]["description"]) == (["pii"], "Set since")


def test_every_version_keeps_its_own_through_vacuum_and_restart(tmp_path):
    """A manifest stores only what changed, so the rest must come from versions that are gone."""
    with running_cluster(tmp_path / "home", nodes=2) as cluster:
        cluster.run("publish", "t", "-", stdin=b"a,b,c\n1,2,3\n")
        api, now, versions = Routes(cluster), dict.fromkeys((None, "a", "b", "c"), ""), {}

        def describe(*changes):
            for column, text in changes:
                fields = {"description": text} if text else {"clear": True}
                now[column] = text
                versions[api.post("/tables/t/meta", column=column, **fields)["version"]] = dict(now)

        def check():
            for (version, expected), url in itertools.product(versions.items(), api.urls):
                reply = api.send("GET", f"/tables/t/meta?version={version}", url=url)
                notes = [reply, *reply["columns"]]
                assert {each.get("name"): each["description"] for each in notes} == expected

        describe((None, "1"), ("a", "2"), ("b", "3"), ("a", ""), ("c", "4"), ("a", "5"), ("b", ""))
        check()
        cluster.run("vacuum", "t", "--retain", 0)
        versions.clear()
        describe(("b", "6"), ("c", ""), (None, ""), ("c", "7"))
        check()
        cluster.run("down")
        cluster.run("up")
        api = Routes(cluster)
        check()


def test_racing_changes_all_land(cluster, table, meta):
    api = Routes(cluster)
    changes = [{"description": "a"}, {"tags": ["b"]}, {"data": 1}, {"column": "id", "data": 2}]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda url, c: api.post(f"/tables/{table}/meta", url, **c), api.urls, changes)
        )
    after = notes(cluster, table)
    assert after[None] == {"description": "a", "tags": ["b"], "data": 1, "schema": None}
    assert after["id"]["data"] == 2


def test_data_must_fit_the_schema(cluster, table, meta, tmp_path):
    schema = tmp_path / "steward.json"
    schema.write_text(json.dumps(STEWARD))
    set_meta = ["meta", "set", table, "--column", "salary"]
    cluster.run(*set_meta, "--schema", schema, "--data", '{"steward": "ana"}')
    before = cluster.json("meta", "get", table)
    for data in ("{}", '{"steward": 1}'):
        assert "steward" in cluster.run(*set_meta, "--data", data, "--tags", "x", status=1).stderr
    with refused("invalid"):
        meta(column="salary", schema={"type": "array"})
    assert cluster.json("meta", "get", table) == before
    assert meta(column="salary", schema=None, data=[])["columns"][1]["data"] == []


def test_a_schema_may_refer_to_itself(meta):
    tree = {"type": "array", "items": {"$ref": "#"}}
    assert meta(schema=tree, data=[[], [[]]])["schema"] == tree
    with refused("invalid"):
        meta(data=[[[1]]])


BAD_SCHEMAS = {
    "no schema": ({"type": 7}, 1),
    "dangling reference": ({"$ref": "#/definitions/none"}, 1),
    "outside reference": ({"$ref": "other.json"}, 1),
    "later draft": ({"properties": {"a": {"unevaluatedProperties": False}}}, {"a": {"b": 1}}),
    "cyclic reference": ({"allOf": [{"$ref": "#"}]}, 1),
    "broken pattern": ({"pattern": "("}, "a"),
    "pattern that takes for ever": ({"pattern": "^(a+)+$"}, "a" * 64 + "b"),
}


@pytest.mark.parametrize(
    ("schema", "cause"), [({"type": "strng"}, "strng"), ({"minimum": "few"}, "minimum")]
)
def test_a_mistake_in_a_schema_is_named(meta, schema, cause):
    with refused("invalid") as refusal:
        meta(schema=schema)
    assert cause in str(refusal.value)


@pytest.mark.parametrize("kind", BAD_SCHEMAS)
def test_a_bad_schema_is_refused_and_the_node_lives(cluster, table, meta, kind):
    schema, data = BAD_SCHEMAS[kind]
    with refused("invalid") as refusal:
        meta(schema=schema, data=data)
    assert "schema" in str(refusal.value)
    assert meta(description="The same node answers")["version"] == 2


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_the_limits(cluster, table, meta):
    for field, most, over in (
        ("description", "x" * 16384, "x" * 16385),
        ("tags", [f"t{i}" for i in range(64)], [f"t{i}" for i in range(65)]),
        ("tags", ["é" * 64], ["é" * 64 + "x"]),
        ("data", "x" * (65536 - 2), "x" * (65536 - 1)),
        ("data", nested(64), nested(65)),
        ("description", "a b", "a\0b"),
        ("tags", ["a b"], ["a\0b"]),
    ):
        meta(**{field: most})
        with refused("invalid"):
            meta(**{field: over})
        assert sorted(notes(cluster, table)[None][field]) == sorted(most)


def test_a_table_holds_at_most_4_mib(cluster, table, meta):
    full = {"description": "x" * 16384, "data": "x" * 65000, "schema": {"title": "x" * 65000}}
    cluster.run("alter", table, "--add", ",".join(f"c{i}=int64" for i in range(29)))
    for i in range(28):
        meta(column=f"c{i}", **full)
    with refused("invalid") as refusal:
        meta(column="c28", **full)
    assert "MiB" in str(refusal.value)
    cluster.run("drop", table)


def test_numbers_come_back_exactly_or_are_refused(cluster, table, meta):
    numbers = [2**53 + 1, 2**64 - 1, -(2**63), 0.1, 6.02e23]
    cluster.run("meta", "set", table, "--data", json.dumps(numbers))
    assert notes(cluster, table)[None]["data"] == numbers
    cluster.run("meta", "set", table, "--data", 2**64 + 1, status=1)
    with refused("invalid"):
        meta(data={"n": -(10**30) - 1})
    assert notes(cluster, table)[None]["data"] == numbers
