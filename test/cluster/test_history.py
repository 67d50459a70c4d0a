"""What lets people check a change: who made it and under which id, and a dry run before it."""

import pytest

from harness import assert_ids, wait_until
from routes import refused
from teams import COLUMNS, CSV, ROWS


def test_history_names_who_made_each_kind_of_commit(cluster, team, tmp_path):
    first, second, table = team.owner, team.add_member("owner"), team.table
    first.publish(table, "--shard-by", "id", "--buckets", 1)
    first.run("export", table, tmp_path)
    commands = [
        ["publish", table, "-"],
        ["publish", table, "-", "--replace-where", "id >= 0"],
        ["publish", table, "-", "--overwrite"],
        ["delete", table, "--where", "id = 1"],
        ["alter", table, "--add", "x=int64"],
        ["alter", table, "--retention", "1d"],
        ["meta", "set", table, "--tags", "a"],
        ["compact", table, "--all"],
        ["reshard", table, "--buckets", 2],
        ["rollback", table, 1],
        ["import", table, tmp_path, "--overwrite"],
        ["demote", table],
        ["promote", table],
        ["drop", table],
        ["undrop", table],
        ["rename", table, table.upper()],
    ]
    users = [(second, first)[number % 2] for number in range(len(commands))]
    for user, command in zip(users, commands, strict=True):
        user.run(*command, stdin=CSV)
    second.api.upload(table, CSV)
    second.api.write(table, ROWS)
    cluster.run("user", "remove", second.name)  # What it did stays on record.
    expected = [user.name for user in (first, *users, second, second)]
    assert [version["user"] for version in first.json("history", table)] == expected

    first.run("vacuum", table, "--retain", 0)
    last = first.json("history", table)[-1]
    assert (last["change"], last["user"]) == ("vacuum", first.name)


def test_history_has_the_publish_ids(team):
    owner, table = team.owner, team.table
    owner.publish(table, "--id", "day/1 é")
    owner.api.upload(table, CSV, id="uploaded")
    transaction = owner.api.open(table, id="sent", columns=COLUMNS)
    owner.api.post(
        f"{transaction}/commit", attempts=[owner.api.attempt(transaction, ROWS)], id="sent"
    )
    owner.api.write(table, ROWS)
    owner.run("rollback", table, 1)
    ids = ["day/1 é", "uploaded", "sent", None, None]
    history = owner.api.send("GET", f"/tables/{table}/history")
    assert [version["id"] for version in history] == ids
    assert owner.json("history", table) == history
    _, _, *lines = owner.run("history", table).stdout.decode().splitlines()
    for line, publish_id in zip(lines, ids, strict=True):
        assert owner.name in line and (publish_id or "") in line


@pytest.fixture(scope="module")
def loaded(cluster, rows_csv):
    """A table that no test may change."""
    cluster.run("publish", "dry_runs", rows_csv, "--shard-by", "a,b", "--buckets", 2)
    return "dry_runs"


def stored(cluster, table):
    described = cluster.json("describe", table)
    return described, cluster.files(f"node*/data/tables/{described['id']}/**/*.parquet")


@pytest.mark.parametrize(
    "where", ["id < 0", "id = 7", "a < 300", "d > 10", "not d > 10", "note like '%77%'", "true"]
)
def test_a_dry_run_of_a_delete_counts_what_it_would_remove(cluster, loaded, where):
    before = stored(cluster, loaded)
    [(matching,)] = cluster.sql(f"select count(*) from {loaded} where {where}")
    reply = cluster.json("delete", loaded, "--where", where, "--dry-run")
    expected = {"changed": False, "version": 1, "rows": 5000, "rows_removed": matching}
    assert reply.items() >= expected.items()
    said = cluster.run("delete", loaded, "--where", where, "--dry-run").stdout.decode()
    assert "dry run" in said and f" {matching:,} of " in said, said
    assert stored(cluster, loaded) == before


def test_over_http_it_deletes_nothing_and_is_checked_like_a_delete(team):
    api, path = team.owner.api, f"/tables/{team.table}/delete"
    team.owner.publish(team.table)
    reply = api.post(f"{path}/dry-run", where="id < 4")
    assert (reply["changed"], reply["rows_removed"], reply["rows"]) == (False, 4, 10)
    assert_ids(team.owner.scan(team.table), 10)
    for code, route, fields in (
        ("invalid", f"{path}/dry-run", {"where": "nothing = 1"}),
        ("conflict", f"{path}/dry-run", {"where": "true", "if_version": 2}),
        ("invalid", path, {"where": "true", "dry_run": True}),
    ):
        with refused(code):
            api.post(route, **fields)
    assert api.post(path, where="id < 4")["rows"] == 6


@pytest.mark.parametrize(
    ("flags", "where"),
    [
        ([], "false"),
        (["--overwrite"], "true"),
        (["--replace-where", "d > 10"], "d > 10"),
        (["--replace-where", "id > 5000"], "false"),
    ],
    ids=["append", "overwrite", "replace", "replace none"],
)
def test_a_dry_run_of_a_publish_counts_what_it_would_replace(cluster, loaded, flags, where):
    before = stored(cluster, loaded)
    [(matching,)] = cluster.sql(f"select count(*) from {loaded} where {where}")
    command = ["publish", loaded, "-", "--dry-run", "--id", "tried", *flags]
    row = b"id,a,b,c,d,note\n9000,1,x,2024-01-01,11,y\n"
    reply = cluster.json(*command, stdin=row)
    assert (reply["rows"], reply["replaced_rows"]) == (1, matching)
    assert matching == 0 or f"{matching:,}" in cluster.run(*command, stdin=row).stdout.decode()
    wait_until(lambda: stored(cluster, loaded) == before, "nothing of it is left")


def test_a_dry_run_into_a_new_table_replaces_nothing(cluster, table):
    for flags in (["--overwrite"], ["--replace-where", "id >= 0"]):
        reply = cluster.json("publish", table, "-", "--dry-run", *flags, stdin=CSV)
        assert (reply["created"], reply["replaced_rows"]) == (True, 0)
    assert f"default.{table}" not in cluster.tables()
