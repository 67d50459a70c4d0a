"""One project on two clusters, and what it means for them to be equal."""

import collections
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

from harness import HH, running_cluster, wait_until
from teams import User, add_user, fresh

SETTINGS = ("columns", "rows", "sort_by", "retention_s", "auto_compact")
SHARDING = ("column", "buckets", "sharding", "encoding", "pin_list")


class Site(User):
    """A project on one cluster, as its owner sees it."""

    def __init__(self, cluster, project, owner=None):
        owner = owner or add_user(cluster)
        super().__init__(cluster, owner.name, owner.token)
        self.cluster, self.project, self.owner = cluster, project, owner
        self.env["HH_PROJECT"] = project
        cluster.run("project", "create", project, "--owner", owner.name)

    def get(self, table, route=""):
        return self.api.send("GET", f"/tables/{self.project}.{table}{route}")

    def state(self):
        return self.api.send("GET", f"/projects/{self.project}/state")

    def sources(self):
        return self.api.send("GET", f"/projects/{self.project}/sources")

    def last_event(self):
        return self.api.last_event()

    def names(self):
        listed = (table["name"].split(".") for table in self.api.send("GET", "/tables"))
        return [name for project, name in listed if project == self.project]

    def roles(self):
        return {name: self.get(name)["role"] for name in self.names()}

    def changes(self, table):
        return [version["change"] for version in self.get(table, "/history")]

    def add(self, table, ids, *flags, **options):
        text = "id,a\n" + "".join(f"{n},{n % 7}\n" for n in ids)
        return self.run("publish", table, "-", *flags, stdin=text.encode(), **options)

    def ids(self, table, *flags):
        return sorted(self.scan(table, *flags)["id"].to_pylist())

    def part_sizes(self, table):
        return {part["id"]: part["bytes"] for part in self.get(table, "/image")["image"]["parts"]}

    def contents(self):
        """All that a replica must share with its primary."""
        return {name: self.contents_of(name) for name in self.names()}

    def contents_of(self, table):
        description, meta = self.get(table), self.get(table, "/meta")
        rows = self.api.post("/scan", **self.api.pinned(f"{self.project}.{table}"))
        return {field: description[field] for field in SETTINGS} | {
            "keys": [{field: key[field] for field in SHARDING} for key in description["keys"]],
            "metadata": meta | {"version": None},
            "parts": set(self.part_sizes(table)),
            "values": sorted(rows.to_pylist(), key=repr),
        }


def destination_flags(destination):
    token_file = destination.home / f"{fresh('replicator')}.token"
    token_file.write_text(destination.token + "\n")
    urls = ",".join(node["url"] for node in destination.nodes().values())
    return ["--to", urls, "--to-token-file", token_file]


def replicate(source, destination, *flags, status=0):
    """One round. Gives what it printed for each table that it changed."""
    command = ["replicate", *destination_flags(destination), "--json", *flags]
    lines = map(json.loads, source.run(*command, status=status).stdout.splitlines())
    return {line["table"].split(".")[1]: line for line in lines}


class Follower:
    """`hh replicate --follow`. What it says goes to the test's own output."""

    def __init__(self, source, destination):
        self.source, self.destination = source, destination
        self.command = [HH, "replicate", *destination_flags(destination), "--follow"]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start(self):
        self.process = subprocess.Popen(self.command, env=self.source.env)

    def assert_running(self):
        assert self.process.poll() is None, "the follower gave up"

    def kill_and_start(self):
        self.assert_running()
        self.__exit__()
        self.start()

    def has_caught_up(self):
        self.assert_running()
        state = self.source.state()
        return any(
            each["cluster"] == state["cluster"] and each["event"] >= state["event"]
            for each in self.destination.sources()
        )

    def catch_up(self):
        wait_until(self.has_caught_up, "the destination has the source's last event", 90)


@contextmanager
def two_clusters(folder, sizes=(3, 2), settings="", upkeep_s=0):
    """With `upkeep_s`, the second compacts and vacuums by itself."""
    upkeep = f"upkeep-interval-s = {upkeep_s}\n"
    with (
        running_cluster(folder / "a", sizes[0], settings + "upkeep-interval-s = 0\n") as first,
        running_cluster(folder / "b", sizes[1], settings + upkeep) as second,
    ):
        yield first, second


def new_sites(clusters):
    project = fresh("project")
    return [Site(cluster, project) for cluster in clusters]


def assert_equal(source, destination):
    assert destination.contents() == source.contents()


def assert_equal_when_sorted(source, destination):
    """The replicas then have files of their own, and each key's owners have all the rows."""
    for table in destination.names():
        destination.run("compact", table)
    expected, found = source.contents(), destination.contents()
    for contents in (*expected.values(), *found.values()):
        del contents["parts"]
    assert found == expected
    for table, contents in expected.items():
        for key in contents["keys"]:
            rows, stats = destination.scan_with_stats(table, "--by", key["column"])
            assert sorted(rows.to_pylist(), key=repr) == contents["values"]
            assert stats["bytes_between_nodes"] == 0


@contextmanager
def unchanged(site):
    """Nothing is committed on that cluster during the block."""
    before = site.last_event(), site.contents(), site.roles()
    yield
    assert (site.last_event(), site.contents(), site.roles()) == before


def values_of(path, column_id):
    """By field id, since a part keeps the names that its columns had when it was written."""
    rows = pq.read_table(path, page_checksum_verification=True, partitioning=None)
    ids = [int(field.metadata[b"PARQUET:field_id"]) for field in rows.schema]
    return rows.column(ids.index(column_id)).to_pylist()


def assert_local(site, table):
    """As harness.assert_placed, for replicas, which may be empty or altered."""
    description = site.get(table)
    column_ids = {column["name"]: column["id"] for column in description["columns"]}
    parts = site.get(table, "/parts")
    copies = [{copy["node"]: Path(copy["path"]) for copy in part["copies"]} for part in parts]
    assert all(part["layout"] == "fresh" for part in parts)
    for paths in copies:
        assert len(paths) == description["replicas"]
        assert all(path.is_relative_to(site.home / node) for node, path in paths.items())
        assert len({path.read_bytes() for path in paths.values()}) == 1
    for index, key in enumerate(description["keys"]):
        buckets, counts = collections.defaultdict(set), collections.Counter()
        for part, paths in zip(parts, copies, strict=True):
            bucket = part["cell"][index]
            values = values_of(min(paths.values()), column_ids[key["column"]])
            counts.update(values)
            if bucket is not None:
                assert key["owners"][bucket] in paths
                for value in values:
                    buckets[value].add(bucket)
        assert all(len(each) == 1 for each in buckets.values()), "a value is in two buckets"
        rows, stats = site.scan_with_stats(table, "--by", key["column"])
        assert rows.num_rows == counts.total() == description["rows"]
        # A part that spans buckets need not be on all their owners.
        if all(
            part["cell"][index] is not None or set(key["owners"]) <= set(paths)
            for part, paths in zip(parts, copies, strict=True)
        ):
            assert stats["bytes_between_nodes"] == 0
        # A lookup reads only the bucket that this cluster hashes the value to.
        for value in [value for value in counts if value is not None][:2]:
            found = site.scan(table, "--where", f"{key['column']} = {value}")
            assert found.num_rows == counts[value]
