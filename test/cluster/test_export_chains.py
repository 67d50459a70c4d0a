"""Imports that build on something: chains of exports, and tables that exist already."""

import pytest

from backups import (
    TWO_KEYS,
    Backups,
    image_of,
    last_event,
    parts_of,
    refusal,
    state,
)
from harness import (
    assert_ids,
    assert_placed,
    running_cluster,
)
from routes import Routes


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("target"), 3) as running:
        yield running


@pytest.fixture
def backups(cluster, table, tmp_path):
    made = Backups(cluster, table, tmp_path)
    made.publish(*TWO_KEYS)
    return made


@pytest.fixture(scope="module")
def chain(cluster, tmp_path_factory):
    """Three exports, with 200 more rows in each."""
    made = Backups(cluster, "chain", tmp_path_factory.mktemp("chain"))
    for _ in range(3):
        made.publish(*TWO_KEYS)
        made.export()
    return made.folders


@pytest.fixture(scope="module")
def other(cluster, tmp_path_factory):
    """One export of a table that is not the chain's."""
    made = Backups(cluster, "not_of_the_chain", tmp_path_factory.mktemp("other"))
    made.publish(*TWO_KEYS)
    made.change("compact")
    made.publish()
    made.export()
    return made


def test_a_chain_can_start_at_a_version_that_has_been_merged(backups, target, table):
    backups.merge_with_later_rows()
    backups.export("--version", 1)
    backups.export()
    target.run("import", table, *backups.folders)
    assert state(target, table) == backups.state()


def test_a_chain_can_go_on_to_a_version_that_has_been_merged(backups, target, table):
    target.run("import", table, backups.export())
    backups.publish()
    backups.merge_with_later_rows()
    target.run("import", table, backups.export("--version", 2))
    assert_ids(assert_placed(target, table), 400)


def test_a_chain_of_a_sorted_table_has_only_the_runs_that_changed(backups, target, table):
    steps = [
        (2, lambda: backups.change("compact")),
        (1, backups.publish),
        (1, lambda: backups.change("delete", "--where", "id = 7")),
        (2, lambda: backups.change("compact")),
        (2, lambda: backups.change("delete", "--where", "id >= 100 AND id < 300")),
        (0, lambda: backups.change("alter", "--rename", "note=remark")),
    ]
    for number, (parts, step) in enumerate(steps):
        step()
        folder = backups.export()
        assert backups.reports[-1]["contents"] == ("changes" if number else "all")
        assert len(parts_of(folder)) == target.json("import", table, folder)["parts"] == parts
        assert state(target, table) == backups.state(), number
    assert target.json("describe", table)["unsorted_rows"] == 199

    at_once, expected = f"{table}_at_once", backups.state()
    target.run("import", at_once, *backups.folders)
    target.run("compact", at_once)
    assert target.json("describe", at_once)["unsorted_rows"] == 0
    assert assert_placed(target, at_once).sort_by("id") == expected[1]
    assert target.scan(at_once, "--by", "b").sort_by("id") == expected[1]


def test_a_backup_restores_a_sorted_table_after_a_delete(backups, table):
    backups.change("compact")
    folder, expected = backups.export(), backups.state()
    backups.change("delete", "--where", "id = 7")  # The other run stays as it was exported.
    backups.change("import", folder, "--overwrite")
    assert backups.state() == expected
    assert_ids(backups.cluster.scan(table, "--by", "b"), 200)
    assert_ids(assert_placed(backups.cluster, table), 200)


def test_metadata_only_neither_empties_a_copy_nor_stands_for_its_rows(
    backups, target, table, tmp_path
):
    full, expected, bare = backups.export(), backups.state(), tmp_path / "bare"
    backups.cluster.run("export", table, bare, "--metadata-only")
    target.run("import", f"{table}_bare", bare)
    assert "--overwrite" in refusal(target, "import", f"{table}_bare", full)

    target.run("import", table, full)
    for arguments in ([bare], [bare, "--overwrite"], [bare, "--replica"], [full, bare]):
        assert "metadata" in refusal(target, "import", table, *arguments)
    assert state(target, table) == expected


def test_a_chain_applies_one_by_one_and_at_once(backups, target, table):
    def overwrite():
        backups.publish("--overwrite")

    def vacuum_the_base():
        backups.publish()
        backups.change("vacuum", "--retain", 0)

    steps = [
        ("all", lambda: None),
        ("changes", backups.publish),
        ("changes", lambda: backups.change("delete", "--where", "id < 100 AND a < 500")),
        ("changes", lambda: backups.change("rollback", 2)),
        ("changes", lambda: backups.change("alter", "--rename", "note=remark")),
        ("changes", lambda: backups.change("compact", "--all")),
        ("changes", lambda: backups.change("rollback", 1)),
        ("all", overwrite),
        ("all", lambda: backups.change("reshard", "--shard-by", "c", "--buckets", 4)),
        ("all", vacuum_the_base),
        ("changes", backups.publish),
    ]
    held, ever = set(), set()  # A part that the target's history has is not sent again.
    for number, (contents, step) in enumerate(steps):
        step()
        folder, expected = backups.export(), backups.state()
        report = backups.reports[-1]
        assert report["contents"] == contents, number
        assert ("everything" in report["said"]) == (number > 0 and contents == "all"), number
        image = Routes(backups.cluster).send("GET", f"/tables/{table}/image")["image"]
        now = {part["id"] for part in image["parts"]}
        written = {path.stem for path in parts_of(folder)}
        assert written == (now if contents == "all" else now - held), number
        assert set(image_of(folder).get("removed", [])) == (
            set() if contents == "all" else held - now
        )

        imported = target.json("import", table, folder)
        assert (imported["version"], imported["parts"]) == (number + 1, len(now - ever))
        assert state(target, table) == expected, number
        at_once = target.json("import", f"{table}_{number}", *backups.folders)
        assert (at_once["version"], at_once["parts"]) == (1, len(now))
        assert state(target, f"{table}_{number}") == expected, number
        held, ever = now, ever | now
    assert_placed(target, table)


@pytest.mark.parametrize("order", [[1], [1, 2], [0, 2], [1, 0], [0, 2, 1]], ids=str)
def test_a_chain_with_a_gap_or_out_of_order_is_refused(target, table, chain, order):
    assert "export" in refusal(target, "import", table, *(chain[index] for index in order))


def test_a_later_gap_is_refused_and_a_repeat_changes_nothing(target, table, chain):
    target.run("import", table, chain[0])
    assert "export" in refusal(target, "import", table, chain[2])
    target.run("import", table, chain[1])
    before = last_event(target)
    for folders in (chain[1:2], chain[:1], chain[:2]):
        repeated = target.json("import", table, *folders)
        assert (repeated["changed"], repeated["version"], repeated["bytes"]) == (False, 2, 0)
    assert last_event(target) == before
    assert target.json("import", table, *chain)["parts"] == len(parts_of(chain[2]))
    assert_ids(assert_placed(target, table), 600)


def test_exports_of_two_tables_make_no_chain(target, table, chain, other):
    assert "table" in refusal(target, "import", table, other.folders[0], chain[1])


def test_a_changed_or_unrelated_table_is_replaced_only_with_overwrite(target, table, chain, other):
    target.run("import", table, chain[0])
    assert "--overwrite" in refusal(target, "import", table, other.folders[0])
    target.run("delete", table, "--where", "id >= 10")
    for folders in (chain[1:2], chain):
        assert "--overwrite" in refusal(target, "import", table, *folders)
    assert target.json("import", table, *chain, "--overwrite")["version"] == 3
    assert_ids(assert_placed(target, table), 600)
    assert_ids(target.scan(table, "--version", 2), 10)
    target.run("import", table, chain[0], "--overwrite")
    assert_ids(target.scan(table), 200)


def test_overwrite_replaces_columns_and_keys_and_can_be_rolled_back(target, table, other):
    target.run("publish", table, "-", "--shard-by", "name", stdin=b"name,id\nann,0\nbob,1\n")
    own = state(target, table)
    target.run("import", table, other.folders[0], "--overwrite")
    assert state(target, table) == other.state()
    assert target.scan(table, "--version", 1).sort_by("id") == own[1]
    target.run("rollback", table, 1)
    assert state(target, table) == own


def test_a_backup_restores_the_table_that_it_was_made_from(backups, table):
    folder, expected = backups.export(), backups.state()
    backups.change("delete", "--where", "id >= 10")
    backups.change("vacuum", "--retain", 0)
    backups.change("import", folder, "--overwrite")
    assert backups.state() == expected
    backups.change("drop")
    backups.change("import", folder)
    assert backups.state() == expected
    backups.publish()
    assert_ids(assert_placed(backups.cluster, table), 400)


def test_a_replica_takes_only_exports_until_it_is_promoted(backups, target, table, rows_csv):
    folder = backups.export()
    assert f"'default.{table}'" in refusal(target, "import", "other", folder, "--replica")
    target.run("import", table, folder, "--replica")
    assert target.json("describe", table)["role"] == "replica"
    for command in (["publish", table, rows_csv], ["compact", table, "--all"], ["drop", table]):
        assert "replica" in refusal(target, *command)
    backups.publish()
    target.run("import", table, backups.export(), "--replica")
    assert state(target, table) == backups.state()
    target.run("promote", table)
    backups.publish()
    assert "primary" in refusal(target, "import", table, backups.export(), "--replica")
    target.run("delete", table, "--where", "id >= 10")
    assert_ids(target.scan(table), 10)
