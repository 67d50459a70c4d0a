"""The event log, through `hh events` and HTTP."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from harness import TIMEOUT_S, running_cluster, wait_until
from routes import refused
from teams import COLUMNS, ROWS, User, add_team
from zookeeper_client import trim_events


def page(user, url=None, **query):
    return user.api.send("GET", f"/events?{urlencode(query)}", url=url)


def newest(user):
    return user.api.last_event()


def events(user, after):
    return user.json("events", "--after", after)


def ids(listed):
    return [event["id"] for event in listed]


@pytest.fixture
def start(team):
    """The newest event before the test."""
    return newest(team.owner)


def test_each_kind_of_change_is_one_event(team, start, tmp_path):
    owner, table, renamed = team.owner, team.table, f"{team.name}.renamed"

    def run(*arguments):
        return lambda: owner.run(*arguments)

    def publish(*flags):
        return lambda: owner.publish(table, *flags)

    owner.publish(table)
    owner.run("export", table, tmp_path / "out")
    steps = [
        ("append", 20, publish()),
        ("overwrite", 10, publish("--overwrite")),
        ("replace", 10, publish("--replace-where", "id < 10")),
        ("delete", 7, run("delete", table, "--where", "id < 3")),
        ("alter", 7, run("alter", table, "--add", "more=int32")),
        ("annotate", 7, run("meta", "set", table, "--description", "Pay")),
        ("rollback", 20, run("rollback", table, 2)),
        ("compact", 20, run("compact", table, "--all")),
        ("reshard", 20, run("reshard", table, "--shard-by", "id", "--buckets", 2)),
        ("import", 10, run("import", table, tmp_path / "out", "--overwrite")),
        ("demote", 10, run("demote", table)),
        ("promote", 10, run("promote", table)),
        ("rename", 10, run("rename", table, renamed)),
        ("drop", 10, run("drop", renamed)),
        ("undrop", 10, run("undrop", renamed)),
    ]
    [created] = seen = events(owner, start)
    assert (created["change"], created["rows"], created["rows_added"]) == ("create", 10, 10)
    for change, rows, step in steps:
        step()
        [event] = page(owner, after=seen[-1]["id"])["events"]
        assert (event["change"], event["rows"]) == (change, rows)
        assert event["id"] > seen[-1]["id"]
        seen.append(event)
    assert events(owner, start) == seen
    assert {event["table_id"] for event in seen} == {owner.json("describe", renamed)["id"]}
    shared = ("version", "time", "change", "rows", "rows_added", "rows_removed")
    assert [[event[key] for key in ("table", *shared)] for event in seen] == [
        [version[key] for key in ("name", *shared)] for version in owner.json("history", renamed)
    ]

    owner.run("vacuum", renamed, "--retain", 0)
    owner.run("drop", renamed)
    owner.run("vacuum", renamed, "--retain", 0)
    ending = events(owner, seen[-1]["id"])
    assert [event["change"] for event in ending] == ["vacuum", "drop", "purge"]


def test_what_is_refused_or_changes_nothing_is_no_event(cluster, team):
    owner, table = team.owner, team.table
    owner.publish(table, "--id", "once")
    before = newest(owner)
    owner.publish(table, "--id", "once")
    owner.run("delete", table, "--where", "id > 100")
    owner.refused("alter", table, "--drop", "absent")
    team.add_member("scientist").refused("drop", table)
    given_up = owner.api.open(table)
    owner.api.attempt(given_up, ROWS)
    owner.api.send("DELETE", given_up)
    cluster.run("project", "quota", team.name, 1)
    owner.publish(table, status=1)
    assert events(owner, before) == []


def test_racing_commits_get_distinct_ids_that_a_reader_never_skips(team, start):
    api, rounds = team.owner.api, 5
    tables = [f"{team.name}.t{number}" for number in range(2)]
    for table in tables:
        api.write(table, ROWS, columns=COLUMNS)

    def write(table, url):
        for _ in range(rounds):
            opened = api.post(f"/tables/{table}/transactions", url)
            transaction = f"/transactions/{opened['transaction']}"
            api.post(
                f"{transaction}/commit", url, attempts=[api.attempt(transaction, ROWS, url=url)]
            )

    seen, after = [], start
    with ThreadPoolExecutor(len(tables) * len(api.urls)) as pool:
        writers = [pool.submit(write, table, url) for table in tables for url in api.urls]
        finished = False
        while not finished:
            finished = all(writer.done() for writer in writers)
            for url in api.urls:
                reply = page(team.owner, url, after=after)
                assert not reply["trimmed"]
                seen, after = seen + reply["events"], reply["next"]
        for writer in writers:
            writer.result()
    assert ids(seen) == sorted(set(ids(seen)))
    assert seen == events(team.owner, start)
    for table in tables:
        appends = [e for e in seen if e["table"] == table and e["change"] == "append"]
        assert [event["rows"] for event in appends] == [
            10 * (2 + number) for number in range(rounds * len(api.urls))
        ]


def test_pages_join_up_across_others_events(cluster, team, start):
    owner, other = team.owner, add_team(cluster)
    for _ in range(3):
        owner.api.write(team.table, ROWS, columns=COLUMNS)
        for _ in range(2):
            other.owner.api.write(other.table, ROWS, columns=COLUMNS)
    everything = events(owner, start)
    assert [(event["table"], event["version"]) for event in everything] == [
        (team.table, version) for version in (1, 2, 3)
    ]

    paged, after = [], start
    while (reply := page(owner, after=after, limit=2))["next"] > after:
        assert reply["next"] == min(after + 2, reply["last"])
        paged, after = paged + reply["events"], reply["next"]
    assert (paged, reply["events"]) == (everything, [])
    assert reply["cluster"] == owner.api.send("GET", "/cluster")["id"]

    assert owner.json("events", "--after", start, "--limit", 2) == everything[:2]
    assert owner.json("events", "--after", everything[1]["id"], "--limit", 2) == everything[2:]
    assert owner.json("events") == everything
    lines = owner.run("events", "--after", start).stdout.decode().splitlines()
    assert [int(line.split()[0]) for line in lines if team.table in line] == ids(everything)


@pytest.mark.parametrize("query", ["after=-1", "after=x", "limit=x", "wait_s=soon"])
def test_a_bad_query_is_invalid(team, query):
    with refused("invalid"):
        team.owner.api.send("GET", f"/events?{query}")


def test_only_readable_tables_are_listed(cluster, team, start):
    partner, scientist = add_team(cluster), team.add_member("scientist")
    private = f"{team.name}.private"
    for table in (team.table, private):
        team.owner.publish(table)

    def tables(user, *flags):
        return [event["table"] for event in user.json("events", "--after", start, *flags)]

    assert tables(scientist) == [team.table, private]
    assert tables(partner.owner) == []
    assert not {team.table, private} & set(tables(cluster))
    team.owner.run("share", team.table, partner.name)
    assert tables(partner.owner) == [team.table]
    team.owner.run("unshare", team.table, partner.name)
    assert tables(partner.owner) == []

    second = add_team(cluster, team.owner)
    team.owner.publish(second.table)
    assert tables(team.owner) == [team.table, private, second.table]
    assert tables(team.owner, "--project", second.name) == [second.table]
    assert tables(team.owner.with_new_token("--project", second.name)) == [second.table]


def test_a_waiting_request_is_answered_by_a_commit_on_another_node(team, start):
    owner = team.owner
    assert page(owner, after=start, wait_s=1)["events"] == []

    def wait():
        reply = {"events": [], "next": start}
        while not reply["events"]:
            after = reply["next"]
            reply = page(owner, owner.api.urls[-1], after=after, wait_s=30)
            assert reply["next"] > after, "it came back with no event at all"
        return reply["events"]

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(wait)
        owner.publish(team.table)
        assert [event["table"] for event in waiting.result(TIMEOUT_S)] == [team.table]


def test_follow_prints_old_events_and_then_each_as_it_comes(team, start):
    owner = team.owner
    owner.publish(team.table)
    with owner.start("events", "--after", start, "--follow", "--limit", 3, "--json") as follower:
        lines = [follower.stdout.readline()]
        for _ in range(2):
            owner.publish(team.table)
            lines.append(follower.stdout.readline())
        assert follower.wait(TIMEOUT_S) == 0
    assert [json.loads(line) for line in lines] == events(owner, start)


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """The administrator of one node, whose log may be trimmed."""
    with running_cluster(tmp_path_factory.mktemp("lone"), 1) as cluster:
        yield User(cluster, "admin", cluster.token)


def test_a_reader_that_the_log_no_longer_reaches_is_told(lone, table):
    start = newest(lone)
    for _ in range(5):
        lone.publish(table, "--replicas", 1)
    listed = events(lone, start)
    assert ids(listed) == list(range(start + 1, start + 6))
    trim_events(lone, start + 3)
    for after in (start, start + 2):
        assert page(lone, after=after, limit=1)["trimmed"]
        for flags in ([], ["--follow"]):
            assert "log" in lone.refused("events", "--after", after, *flags)
    assert not page(lone, after=start + 3)["trimmed"]
    assert events(lone, start + 3) == lone.json("events") == listed[3:]
    assert page(lone, after=start + 100)["trimmed"]  # A position in another cluster's log.


def test_a_follower_catches_up_after_the_log_has_passed_it(lone, tmp_path):
    team = add_team(lone)
    owner, names = team.owner, ("kept", "dropped", "renamed", "new", "moved")
    kept, dropped, renamed, new, moved = (f"{team.name}.{name}" for name in names)
    for table in (kept, dropped, renamed):
        owner.publish(table, "--replicas", 1)
    with running_cluster(tmp_path / "home", 1) as other:
        flags = ["--to", other.nodes()["node1"]["url"], "--to-token-file", other.home / "token"]
        with owner.start("replicate", "--project", team.name, *flags, "--follow") as follower:
            wait_until(lambda: other.tables() == owner.tables(), "the tables are copied")
            follower.send_signal(signal.SIGSTOP)
            position = newest(owner)
            # The first of these answers its open request, and only the last stays in the log.
            lone.publish("unrelated", "--replicas", 1)
            owner.publish(kept)
            owner.run("drop", dropped)
            owner.run("rename", renamed, moved)
            owner.publish(new, "--replicas", 1)
            lone.publish("unrelated")
            trim_events(lone, newest(owner) - 1)
            assert page(owner, after=position + 1)["trimmed"]
            follower.send_signal(signal.SIGCONT)
            expected = {kept: 20, moved: 10, new: 10}
            wait_until(lambda: other.tables() == expected, "it has caught up")
            owner.run("delete", kept, "--where", "id < 5")
            wait_until(lambda: other.tables() == expected | {kept: 10}, "it follows again")
            assert follower.poll() is None
        assert other.scan(kept).sort_by("id") == owner.scan(kept).sort_by("id")
