"""A project's storage quota, which the commit checks."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from routes import RefusedError
from teams import COLUMNS, ROWS, add_team


def used(team):
    return team.show()["used_bytes"]


def set_quota(team, size):
    return team.cluster.json("project", "quota", team.name, size)["quota_bytes"]


def test_a_publish_fits_to_the_byte_or_is_refused_whole(cluster, team):
    team.owner.publish(team.table, "--replicas", 3)
    size = used(team)
    assert size == team.owner.json("ls")[0]["bytes"]
    parts = cluster.stored_parts()
    set_quota(team, 2 * size - 1)
    for table in (team.table, f"{team.name}.other"):
        error = team.owner.publish(table, status=1).stderr
        assert "quota" in error and team.name in error
    assert (team.owner.tables(), used(team)) == ({team.table: 10}, size)
    wait_until(lambda: cluster.stored_parts() <= parts, "the refused parts are gone")
    neighbour = add_team(cluster, team.owner)
    team.owner.publish(neighbour.table)

    set_quota(team, 2 * size)
    team.owner.publish(team.table)
    assert used(team) == 2 * size
    assert set_quota(team, "500GiB") == 500 * 2**30
    assert set_quota(team, "none") is None
    team.owner.publish(team.table)
    set_quota(team, 0)
    team.owner.publish(team.table, status=1)


@pytest.mark.parametrize("tables", [1, 8], ids=["one table", "new tables"])
def test_racing_commits_through_different_nodes_never_exceed_it(team, tables):
    api = team.owner.api
    size = api.write(team.table, ROWS, columns=COLUMNS)["bytes"]
    writes = []
    for i, url in enumerate(api.urls * 2):
        table = team.table if tables == 1 else f"{team.name}.t{i}"
        opened = api.post(f"/tables/{table}/transactions", url, columns=COLUMNS)
        transaction = f"/transactions/{opened['transaction']}"
        writes.append((transaction, api.attempt(transaction, ROWS, url=url), url))
    set_quota(team, 4 * size + size // 2)
    start = threading.Barrier(len(writes))

    def commit(write):
        transaction, attempt, url = write
        start.wait()
        try:
            return api.post(f"{transaction}/commit", url, attempts=[attempt])["rows"] > 0
        except RefusedError as error:
            assert "quota" in str(error)
            return False

    with ThreadPoolExecutor(len(writes)) as pool:
        assert sum(pool.map(commit, writes)) == 3
    assert (used(team), sum(team.owner.tables().values())) == (4 * size, 40)


def test_old_versions_and_dropped_tables_count_until_they_are_vacuumed(team):
    team.owner.publish(team.table)
    size = used(team)
    team.owner.publish(team.table, "--overwrite")
    assert used(team) == 2 * size
    team.owner.run("rollback", team.table, 1)
    team.owner.run("rename", team.table, "renamed", "--project", team.name)
    assert used(team) == 2 * size
    team.owner.run("vacuum", "--retain", 0)
    assert used(team) == size

    set_quota(team, size)
    team.owner.run("drop", f"{team.name}.renamed")
    assert used(team) == size
    assert "quota" in team.owner.publish(team.table, status=1).stderr
    team.owner.run("vacuum", "--retain", 0)
    assert used(team) == 0
    team.owner.publish(team.table)


def test_a_full_project_is_sorted_and_pays_for_one_copy(team, rows_csv):
    owner, table = team.owner, team.table
    owner.run("publish", table, rows_csv, "--shard-by", "a,b")
    set_quota(team, 1)
    owner.run("compact", table)
    described = owner.json("describe", table)
    assert described["unsorted_rows"] == 0
    assert used(team) == described["bytes"] < described["stored_bytes"]
    assert owner.scan(table, "--version", 1).num_rows == 5000


def test_a_full_project_can_delete_to_make_room_but_not_reshard(team, rows_csv):
    owner, table = team.owner, team.table
    owner.run("publish", table, rows_csv)
    quota = set_quota(team, used(team))
    assert "quota" in owner.refused("reshard", table, "--shard-by", "a")
    owner.run("delete", table, "--where", "id >= 100")
    assert used(team) >= quota
    owner.run("meta", "set", table, "--description", "Stores no part")
    owner.publish(f"{team.name}.more", status=1)
    owner.run("vacuum", table, "--retain", 0)
    assert used(team) == owner.json("describe", table)["bytes"]
    owner.publish(f"{team.name}.more")
