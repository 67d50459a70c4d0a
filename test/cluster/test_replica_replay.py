"""What is repeated, late or out of order changes nothing, and only what is missing is sent."""

import json
import random

import pytest

from replicas import assert_equal, assert_local, destination_flags, new_sites, replicate, unchanged
from routes import RefusedError
from shapes import publish

SHARDED = ("--shard-by", "id,a", "--buckets", 2)


@pytest.fixture
def sites(clusters):
    """The source has a table `t`, with the ids below 20."""
    source, destination = new_sites(clusters)
    source.add("t", range(20), *SHARDED)
    return source, destination


class Image:
    """A table as it is now, with its parts' bytes, to be delivered at any later time."""

    def __init__(self, source, table="t"):
        reply = source.get(table, "/image")
        self.image, self.path = reply["image"], f"/tables/{source.project}.{table}/imports"
        self.parts = {}
        for part in self.image["parts"]:
            asked = {"table_id": reply["table_id"], "version": self.image["version"]}
            body = json.dumps(asked | {"part": part["id"]})
            with source.api.reply_to("POST", "/parts", body, None) as data:
                self.parts[part["id"]] = json.dumps(part).encode() + b"\n" + data.read()

    def open(self, site):
        return site.api.post(self.path, image=self.image, mode="replica")

    def send(self, site, opened):
        """Does all but commit, and gives the function that does."""
        transaction = f"/transactions/{opened['transaction']}"
        attempt = site.api.post(f"{transaction}/attempts", slice=0)["attempt"]
        for part in opened["missing"]:
            site.api.send("POST", f"{transaction}/attempts/{attempt}/parts", self.parts[part])
        site.api.post(f"{transaction}/attempts/{attempt}/finish", rows=0)
        return lambda: site.api.post(f"{transaction}/commit", attempts=[attempt])

    def deliver(self, site):
        """Whether it was wanted."""
        opened = self.open(site)
        if "unchanged" not in opened:
            self.send(site, opened)()
        return "unchanged" not in opened


class State:
    """A project's list of tables as it is now, which is how drops travel."""

    def __init__(self, source):
        self.state = source.state()

    def deliver(self, site):
        """The names that it dropped."""
        path = f"/projects/{site.project}/sources/{self.state['cluster']}"
        return site.api.put(path, state=self.state)["dropped"]


def despite_conflict(action, *arguments):
    """A loser may be told so, or be told that there was nothing to do."""
    try:
        action(*arguments)
    except RefusedError as error:
        assert error.code == "conflict", error


def test_a_repeated_or_late_image_changes_nothing(sites):
    source, destination = sites
    first = Image(source)
    source.add("t", range(20, 30))
    skipped = Image(source)
    source.run("delete", "t", "--where", "id < 5")
    last = Image(source)
    assert first.deliver(destination) and last.deliver(destination)
    with unchanged(destination):
        for image in (last, skipped, first):
            assert image.open(destination)["unchanged"]["version"] == 2
    assert destination.ids("t") == list(range(5, 30))


def test_a_late_image_does_not_undo_a_rename(sites):
    source, destination = sites
    old = Image(source)
    old.deliver(destination)
    source.run("rename", "t", "u")
    assert Image(source, "u").open(destination)["missing"] == []
    assert Image(source, "u").deliver(destination)
    with unchanged(destination):
        assert not old.deliver(destination)
    assert destination.names() == ["u"]


@pytest.mark.parametrize("comeback", ["undrop", "create"])
def test_an_old_drop_never_removes_a_newer_table(sites, comeback):
    source, destination = sites
    before_u = State(source)
    replicate(source, destination)
    source.run("drop", "t")
    dropped = State(source)
    assert dropped.deliver(destination) == [f"{source.project}.t"]
    if comeback == "undrop":
        source.run("undrop", "t")
    else:
        source.add("t", [99])
    source.add("u", [1])
    # With no later state, only the tables' own events show that they are newer.
    assert Image(source).deliver(destination) and Image(source, "u").deliver(destination)
    with unchanged(destination):
        assert dropped.deliver(destination) == before_u.deliver(destination) == []
    assert_equal(source, destination)


@pytest.mark.parametrize("vacuumed", [False, True])
@pytest.mark.parametrize("had_it", [False, True])
def test_an_old_append_never_revives_a_dropped_table(sites, had_it, vacuumed):
    source, destination = sites
    early, first = State(source), Image(source)
    if had_it:
        assert first.deliver(destination)
    source.add("t", range(20, 30))
    appended = Image(source)
    source.run("drop", "t")
    if vacuumed:
        source.run("vacuum", "--retain", 0)
    assert len(State(source).deliver(destination)) == had_it
    if vacuumed:
        destination.run("vacuum", "--retain", 0)
        assert destination.json("ls", "--dropped") == []
    with unchanged(destination):
        early.deliver(destination)  # Nor does this move the mark of the drop back.
        assert not appended.deliver(destination) and not first.deliver(destination)
    assert destination.names() == []


@pytest.mark.parametrize("had_it", [False, True])
@pytest.mark.parametrize("overtaker", ["import", "drop", "drop and vacuum", "promotion"])
def test_an_open_import_cannot_commit_over_what_came_since(sites, overtaker, had_it):
    source, destination = sites
    first = Image(source)
    if had_it:
        first.deliver(destination)
    source.add("t", range(20, 30))
    slow = Image(source)
    commit = slow.send(destination, slow.open(destination))
    if overtaker == "import":
        source.add("t", range(30, 40))
        assert Image(source).deliver(destination)
    elif overtaker == "promotion":
        first.deliver(destination)
        destination.run("promote", "t")
    else:
        source.run("drop", "t")
        State(source).deliver(destination)
        if overtaker == "drop and vacuum":
            destination.run("vacuum", "--retain", 0)
    with unchanged(destination):
        despite_conflict(commit)
    rows = {"import": [40], "promotion": [20]}.get(overtaker, [])
    assert list(destination.tables().values()) == rows


def test_a_replica_that_is_ahead_of_its_source_says_so(sites):
    """As after the source has been put back to a backup."""
    source, destination = sites
    later = Image(source)
    later.image["event"] += 1000
    later.deliver(destination)
    source.add("t", [20])
    with unchanged(destination):
        error = source.refused("replicate", *destination_flags(destination))
    assert "histories differ" in error
    assert "histories differ" in destination.sources()[0]["fault"]


def test_having_heard_of_events_that_were_lost_holds_no_table_back(sites):
    source, destination = sites
    later = State(source)
    later.state["event"] += 1000
    later.deliver(destination)
    source.add("t", [20])
    replicate(source, destination)
    assert_equal(source, destination)
    assert destination.sources()[0]["event"] == source.last_event()


@pytest.mark.parametrize("purged_first", [True, False])
def test_a_purged_copy_does_not_hide_a_later_one_of_its_lineage(sites, purged_first):
    source, destination = sites
    replicate(source, destination)
    destination.run("promote", "t")  # A promoted table is listed even after it is purged.
    destination.run("drop", "t")
    destination.run("vacuum", "--retain", 0)
    for command in ["demote", "promote"] * 2:  # To a later term than the purged one's.
        source.run(command, "t")
    assert replicate(source, destination)["t"]["parts"] == 1
    purged, live = sorted(destination.state()["tables"], key=lambda table: table["term"])
    assert purged["lineage"] == live["lineage"] and purged["dropped"] and not live["dropped"]
    source.add("t", [20])
    assert replicate(source, destination)["t"]["parts"] == 1
    assert_equal(source, destination)

    # Of the two, only the later says that a new primary has dropped the table.
    source.run("demote", "t")
    destination.run("promote", "t")
    destination.run("drop", "t")
    both = State(destination)
    both.state["tables"].sort(key=lambda table: table["term"], reverse=not purged_first)
    assert len(both.state["tables"]) == 2
    assert both.deliver(source) == [f"{source.project}.t"]


def record_a_history(source):
    """Everything that a replicator could have read, after each change."""
    steps = [
        lambda: source.add("u", range(5)),
        lambda: source.add("t", range(20, 30)),
        lambda: source.run("rename", "t", "v"),
        lambda: source.run("rename", "u", "t"),
        lambda: source.run("rename", "v", "u"),
        lambda: source.run("drop", "t"),
        lambda: source.add("t", range(50, 60), *SHARDED),
        lambda: source.run("drop", "u"),
        lambda: source.run("undrop", "u"),
        lambda: source.add("gone", [1]),
        lambda: source.run("alter", "u", "--add", "note=string"),
        lambda: source.run("drop", "gone"),
    ]
    messages = []
    for step in steps:
        step()
        messages += [State(source), *(Image(source, name) for name in source.names())]
    return messages


@pytest.mark.parametrize("seed", range(2))
def test_a_history_in_any_order_never_goes_back(sites, seed):
    source, destination = sites
    messages, chance, newest = record_a_history(source), random.Random(seed), {}
    for message in chance.sample(messages, len(messages)):
        despite_conflict(message.deliver, destination)
        for table in destination.state()["tables"]:
            assert table["event"] >= newest.get(table["lineage"], 0)
            newest[table["lineage"]] = table["event"]
    assert newest
    replicate(source, destination)
    assert_equal(source, destination)
    with unchanged(destination):
        for message in chance.sample(messages, len(messages)):
            assert not message.deliver(destination)


def test_a_run_of_changes_is_one_commit_of_the_missing_parts(sites):
    source, destination = sites

    def assert_sends_what_is_missing(had):
        new = [size for part, size in source.part_sizes("t").items() if part not in had]
        sent = replicate(source, destination)["t"]
        assert (sent["parts"], sent["bytes"]) == (len(new), sum(new))
        assert sent["event"] == source.get("t", "/image")["image"]["event"]
        assert_equal(source, destination)
        return len(new)

    source.run("compact", "t")
    assert assert_sends_what_is_missing({}) == 2  # The first key's runs.
    had = source.part_sizes("t")
    source.add("t", range(100, 200))
    source.add("t", [20])
    source.run("delete", "t", "--where", "id >= 100 or id = 3")
    source.run("meta", "set", "t", "--description", "orders")
    assert assert_sends_what_is_missing(had) == 2
    source.run("alter", "t", "--rename", "a=b", "--add", "note=string")
    assert assert_sends_what_is_missing(source.part_sizes("t")) == 0
    assert destination.changes("t") == ["create", "import", "import"]
    assert_local(destination, "t")
    with unchanged(destination):
        assert replicate(source, destination) == {}


def test_a_replica_follows_each_change_of_a_sorted_table(sites):
    source, destination = sites
    steps = [
        (1, lambda: None),
        (1, lambda: source.add("t", range(20, 60))),
        (2, lambda: source.run("compact", "t")),
        (1, lambda: source.run("delete", "t", "--where", "id = 30")),
        (1, lambda: source.add("t", [60])),
        (2, lambda: source.run("compact", "t")),
        (2, lambda: source.run("rollback", "t", 1)),
    ]
    for number, (parts, step) in enumerate(steps):
        step()
        source.run("vacuum", "t")  # It removes the files that a compaction has replaced.
        assert replicate(source, destination)["t"]["parts"] == parts, number
        assert_equal(source, destination)
        assert_local(destination, "t")
    assert destination.ids("t") == list(range(20))


def test_one_round_follows_a_swap_of_names_and_sends_nothing(sites):
    source, destination = sites
    source.add("u", range(5))
    replicate(source, destination)
    for old, new in [("t", "aside"), ("u", "t"), ("aside", "u")]:
        source.run("rename", old, new)
    assert {line["parts"] for line in replicate(source, destination).values()} == {0}
    assert destination.ids("t") == list(range(5))
    assert_equal(source, destination)


def test_it_catches_up_after_the_source_has_forgotten_its_history(sites):
    source, destination = sites
    source.add("gone", [1])
    source.add("reborn", [1])
    replicate(source, destination)
    source.add("t", range(30, 40), "--overwrite")
    source.run("drop", "gone")
    source.run("drop", "reborn")
    source.add("reborn", [2])
    source.add("new", [3])
    source.run("vacuum", "--retain", 0)
    assert source.json("ls", "--dropped") == [] and "create" not in source.changes("t")
    replicate(source, destination)
    assert destination.names() == ["new", "reborn", "t"]
    assert_equal(source, destination)


def test_exports_and_replicas_follow_a_change_of_shape(sites, tmp_path):
    source, destination = sites
    changes = [
        lambda: publish(source, "t", "id,price\n2,x\n", "--overwrite"),
        lambda: publish(source, "t", "id,price\na,x\n", "--overwrite", "--types", "id=string"),
        lambda: source.run("rollback", "t", 1),
    ]
    replicate(source, destination)
    since = ()
    for number, change in enumerate(changes):
        change()
        since = ("--since", source.json("export", "t", tmp_path / str(number), *since)["event"])
        source.run("import", "copy", tmp_path / str(number))
        assert source.scan("copy").sort_by("id") == source.scan("t").sort_by("id")
        replicate(source, destination)
        assert_equal(source, destination)
