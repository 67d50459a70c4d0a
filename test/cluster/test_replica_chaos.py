"""Random changes are replicated while the replicator and nodes of both clusters are killed.

HH_REPLICA_SEEDS=FIRST:COUNT chooses the seeds. A seed decides the choices of changes and faults,
and the machine decides how they interleave.
"""

import collections
import itertools
import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import kill
from replicas import Follower, assert_equal_when_sorted, new_sites, two_clusters

FIRST, COUNT = map(int, os.environ.get("HH_REPLICA_SEEDS", "1:1").split(":"))
ROUNDS, MOST_ROUNDS = 3, 10
NAMES = ["t1", "t2", "t3", "t4", "t5"]
KINDS = [
    *("create", "append", "overwrite", "replace", "delete", "alter_columns", "alter_settings"),
    *("rename", "swap", "drop", "undrop", "recreate", "rollback", "compact", "reshard"),
    *("annotate", "vacuum"),
]


class NotDoneError(Exception):
    """A node was down, or there was no table to make the change to."""


class Changes:
    """A method for each of KINDS. Every table starts with an id, a skewed number and a day."""

    def __init__(self, site, nodes, seed):
        self.site, self.nodes, self.random = site, nodes, random.Random(f"{seed}/changes")
        self.ids, self.done = itertools.count(), collections.Counter()

    def hh(self, *arguments, **options):
        result = self.site.run(*arguments, status=None, **options)
        assert result.returncode in (0, 1), f"hh {arguments}: {result.stderr}"
        print("hh", *arguments, result.stderr if result.returncode else "")
        if result.returncode:
            raise NotDoneError
        return result.stdout

    def ask(self, *arguments):
        return json.loads(self.hh(*arguments, "--json"))

    def listed(self, *flags):
        return [table["name"].split(".")[1] for table in self.ask("ls", *flags)]

    def one_of(self, choices):
        if not choices:
            raise NotDoneError
        return self.random.choice(choices)

    def table(self):
        return self.one_of(self.listed())

    def free_name(self, names=NAMES):
        return self.one_of(sorted(set(names) - set(self.listed())))

    def columns(self, table):
        return [column["name"] for column in self.ask("describe", table)["columns"]]

    def layout(self, columns):
        keys = self.random.sample(columns[:3], self.random.choice([1, 2, 2]))
        return [
            *("--shard-by", ",".join(keys), "--buckets", self.random.choice([2, 4])),
            *("--sharding", self.random.choice(["hash", "frequency"])),
            *("--replicas", self.random.randint(2, self.nodes)),
        ]

    def publish(self, table, columns, *flags, day=None):
        lines = [columns]
        for _ in range(self.random.randrange(1, 200)):
            skewed = self.random.choice(["", 1, 1, 1, self.random.randrange(40)])
            spare = [self.random.randrange(9) for _ in columns[3:]]
            lines.append([next(self.ids), skewed, day or self.random.randint(1, 5), *spare])
        text = "".join(",".join(map(str, line)) + "\n" for line in lines)
        self.hh("publish", table, "-", *flags, stdin=text.encode())

    def create(self, name=None):
        columns = ["id", "a", "day", "x"]
        layout = self.layout(columns) if self.random.random() < 0.8 else []
        self.publish(name or self.free_name(), columns, "--types", "a=int32", *layout)

    def append(self, *flags, day=None):
        table = self.table()
        self.publish(table, self.columns(table), *flags, day=day)

    def overwrite(self):
        self.append("--overwrite")

    def replace(self):
        day = self.random.randint(1, 5)
        self.append("--replace-where", f"day = {day}", day=day)

    def delete(self):
        where = self.random.choice(["day = 2", "day > 3", f"id < {next(self.ids) // 2}", "true"])
        self.hh("delete", self.table(), "--where", where)

    def alter_columns(self):
        table = self.table()
        _, skewed, _, *spare = self.columns(table)
        new = f"c{next(self.ids)}"
        choices = [("--add", f"{new}=int32"), ("--rename", f"{skewed}={new}")]
        choices += [("--widen", f"{skewed}=int64"), *(("--drop", name) for name in spare)]
        self.hh("alter", table, *self.random.choice(choices))

    def alter_settings(self):
        flags = ["--retention", self.random.choice(["0s", "1h", "30d"])]
        flags += ["--auto-compact", self.random.choice(["on", "off"])]
        flags += self.random.choice([["--sort-by", "day"], ["--no-sort"]])
        self.hh("alter", self.table(), *flags)

    def rename(self):
        self.hh("rename", self.table(), self.free_name())

    def swap(self):
        one, aside = self.table(), self.free_name()
        other = self.one_of([name for name in self.listed() if name != one])
        for old, new in [(one, aside), (other, one), (aside, other)]:
            self.hh("rename", old, new)

    def drop(self):
        tables = self.listed()
        self.hh("drop", self.one_of(tables if len(tables) > 2 else []))

    def undrop(self):
        self.hh("undrop", self.free_name(self.listed("--dropped")))

    def recreate(self):
        table = self.table()
        self.hh("drop", table)
        self.create(table)

    def rollback(self):
        table = self.table()
        self.hh("rollback", table, self.one_of(self.ask("history", table)[:-1])["version"])

    def compact(self):
        self.hh("compact", self.table(), *self.random.choice([[], ["--all"], ["--sort-by", "id"]]))

    def reshard(self):
        table = self.table()
        self.hh("reshard", table, *self.layout(self.columns(table)))

    def annotate(self):
        table, n = self.table(), next(self.ids)
        where = self.random.choice([[], ["--column", self.random.choice(self.columns(table))]])
        what = [["--description", f"é {n}", "--tags", f"t{n},pii"], ["--data", f'{{"n": {n}}}']]
        self.hh("meta", "set", table, *where, *self.random.choice([*what, ["--clear"]]))

    def vacuum(self):
        self.hh("vacuum", *self.random.choice([[], [self.table()]]), "--retain", 0)

    def make(self, kind):
        try:
            getattr(self, kind)()
        except NotDoneError:
            return
        self.done[kind] += 1

    def go_on_until(self, finished):
        """Every kind comes once before any comes again."""
        while not finished():
            for kind in self.random.sample(KINDS, len(KINDS)):
                self.make(kind)
                time.sleep(self.random.choice([0, 0, 0.1]))  # Or most changes would collapse.


def kill_a_node_of_each(sites, chance):
    for site in chance.sample(sites, len(sites)):
        time.sleep(chance.random())
        kill(site.pid(chance.choice(list(site.cluster.nodes()))))
        time.sleep(chance.random())
        site.cluster.run("up")


def kill_again_and_again(follower, chance, stop):
    kills = 0
    while not stop.wait(chance.choice([0.1, 0.3, 1.5]) * chance.random()):
        follower.kill_and_start()
        kills += 1
    return kills


def run_round(changes, follower, seed):
    sites, stop = [follower.source, follower.destination], threading.Event()
    with ThreadPoolExecutor(3) as pool:
        sorts = pool.submit(sort_again_and_again, follower.destination, stop)
        nodes = pool.submit(kill_a_node_of_each, sites, random.Random(f"{seed}/nodes"))
        kills = pool.submit(kill_again_and_again, follower, random.Random(f"{seed}/kills"), stop)
        try:
            changes.go_on_until(nodes.done)
        finally:
            stop.set()
        nodes.result()
        sorts.result()
        return kills.result()


def sort_again_and_again(site, stop):
    """Replication may drop or rename any table meanwhile, and nodes die."""
    while not stop.wait(0.3):
        for table in json.loads(site.run("ls", "--json", status=None).stdout or "[]"):
            site.run("compact", table["name"], status=None)


def assert_replicated(source, destination, nodes):
    destination.cluster.run("status", "--wait", 60)
    for table, role in destination.roles().items():
        assert role == "replica"
        assert destination.get(table)["replicas"] == min(source.get(table)["replicas"], nodes)
    assert_equal_when_sorted(source, destination)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_the_destination_ends_equal_to_the_source(tmp_path, seed):
    sizes = (3, 2) if seed % 2 else (2, 3)
    with two_clusters(tmp_path, sizes, "session-timeout-ms = 2000\n", upkeep_s=1) as clusters:
        source, destination = new_sites(clusters)
        changes, kills = Changes(source, sizes[0], seed), 0
        for _ in range(3):
            changes.create()
        with Follower(source, destination) as follower:
            for number in range(1, MOST_ROUNDS + 1):
                kills += run_round(changes, follower, f"{seed}/{number}")
                follower.catch_up()
                assert_replicated(source, destination, sizes[1])
                destination.run("vacuum", "--retain", 0)  # It forgets the dropped replicas.
                if number >= ROUNDS and set(changes.done) == set(KINDS):
                    break
        print(f"{number} rounds, {kills} replicators killed: {dict(changes.done)}")
        assert set(changes.done) == set(KINDS)
        assert kills and destination.names()
        assert_equal_when_sorted(source, destination)
        assert destination.cluster.json("fsck")["healthy"]
