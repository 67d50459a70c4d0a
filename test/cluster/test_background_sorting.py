"""Nodes sort tables, move their runs and remove replaced files, unasked."""

import pytest

from changing_rows import KEYS, assert_every_read, frame, some_rows
from harness import assert_placed, running_cluster, wait_until
from routes import as_stream, refused
from sorted_tables import KeyedTable, as_text, make_rows

SETTINGS = "upkeep-interval-s = 1\nreplaced-grace-s = 0\nclient-timeout-s = 600\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("upkeep"), settings=SETTINGS) as running:
        yield running


@pytest.fixture(scope="module")
def tables(cluster):
    """One for each test, so that they wait for their quiet rounds together."""
    made = {name: KeyedTable(cluster, name, "n,text") for name in ("off", "held")}
    made["off"].run("alter", "--auto-compact", "off")
    with cluster.connect() as db:
        db.publish("upserted", frame(some_rows(range(500))), shard_by=KEYS, primary_key="id")
        db.table("upserted").compact()
        db.publish("upserted", frame(some_rows(range(500, 600))))
    held = made["held"]
    held.plan, held.first_files = held.api.pinned("held"), held.files()
    with held.api.hold(held.plan["table_id"], 1) as held.hold:
        held.append(300)
        planned = made["planned"] = KeyedTable(cluster, "planned", "n,text")
        planned.plan = planned.api.pinned("planned")
        planned.api.post("/holds", table_id=planned.plan["table_id"], version=1, planned=True)
        first_files = planned.files()
        planned.append(300)
        later_files = planned.files() - first_files
        for name in ("plain", "conditional", "resized"):
            made[name] = KeyedTable(cluster, name, "n,text")
            made[name].asked_for = made[name].append(300)
        wait_until(
            lambda: (
                not any(made[name].describe()["unsorted_rows"] for name in made.keys() - {"off"})
            ),
            "the tables are sorted",
            90,
        )
        wait_until(made["plain"].has_only_current_files, "the replaced files are gone", 60)
        wait_until(lambda: not later_files & planned.files(), "what no plan names is gone", 60)
        held.files_while_held = held.files()
        held.rows_while_held = held.api.post("/scan", **held.plan)
    return made


def test_a_quiet_table_is_sorted_and_its_earlier_versions_stay(cluster, tables):
    t = tables["plain"]
    t.assert_sorted()
    assert_placed(cluster, t.name)
    t.assert_rows(t.rows.slice(0, 600), "--version", 1)
    t.assert_rows(t.rows, "--version", t.asked_for)


@pytest.mark.usefixtures("tables")
def test_an_upsert_finds_each_row_in_its_own_segment(cluster):
    with cluster.connect() as db:
        table = db.table("upserted")
        wait_until(lambda: table.describe()["unsorted_rows"] == 0, "the new rows are sorted")
        runs = [part for part in cluster.json("parts", "upserted") if part["key"] == "id"]
        runs = [part for part in runs if part["layout"] == "sorted"]
        assert len(runs) == 2 * len(table.describe()["keys"][0]["rows"])
        upserted = some_rows(range(1, 600, 2), n=1)
        assert db.publish("upserted", frame(upserted)).replaced_rows == 300
        assert_every_read(db, "upserted", upserted + some_rows(range(0, 600, 2)))


def test_a_table_that_opts_out_is_left_alone(tables):
    assert [part["layout"] for part in tables["off"].parts()] == ["fresh"]


def test_replaced_files_stay_for_as_long_as_a_read_holds_them(tables):
    t = tables["held"]
    assert t.first_files < t.files_while_held
    assert as_text(t.rows_while_held) == as_text(t.rows.slice(0, 600))
    wait_until(t.has_only_current_files, "the replaced files are gone", 60)
    t.assert_rows(t.rows.slice(0, 600), "--version", 1)


def test_a_kept_plan_outlasts_the_nodes_tidying_but_not_a_vacuum(tables):
    t = tables["planned"]
    assert as_text(t.api.post("/scan", **t.plan)) == as_text(t.rows.slice(0, 600))
    t.remove_replaced_files()
    with refused("unavailable"):
        t.api.post("/scan", **t.plan)


def test_if_version_is_not_failed_by_a_background_compaction(tables):
    t = tables["conditional"]
    assert t.describe()["version"] > t.asked_for
    with refused("conflict"):
        t.api.post(f"/tables/{t.name}/delete", where="true", if_version=t.asked_for - 1)
    t.append(10, "--if-version", t.asked_for)
    again = ["publish", t.name, "-", "--if-version", t.asked_for]
    assert "version" in t.cluster.run(*again, stdin=as_stream(make_rows(1)), status=1).stderr
    t.assert_rows()


def test_runs_follow_their_buckets_when_nodes_come_and_go(cluster, tables):
    t = tables["resized"]

    def is_settled():
        owners = {key["column"]: key["owners"] for key in t.describe()["keys"]}
        return all(
            [copy["node"] for copy in run["copies"]] == [owners[key][run["cell"][index]]]
            for index, key in enumerate(t.keys)
            for run in t.parts(key=key)
        )

    cluster.run("node", "add")
    cluster.run("node", "remove", "node2")
    cluster.run("status", "--wait", 90)
    wait_until(is_settled, "every run is on its owner", 60)
    assert {copy["node"] for part in t.parts() for copy in part["copies"]} == set(cluster.nodes())
    t.assert_sorted()
    t.assert_rows(t.rows.slice(0, 600), "--version", 1)
