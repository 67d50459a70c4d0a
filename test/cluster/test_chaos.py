"""Publishers and readers go on under random faults. HH_CHAOS_SECONDS and HH_CHAOS_SEED vary it."""

import collections
import os
import random
import resource
import signal
import time
from contextlib import suppress

from harness import full_disk, kill, running_cluster, small_disk, wait_until
from traffic import checked_traffic

SETTINGS = """session-timeout-ms = 4000
repair-grace-s = 1
scrub-interval-s = 60
upkeep-interval-s = 1
replaced-grace-s = 1
"""
SEED = int(os.environ.get("HH_CHAOS_SEED", "1"))
SECONDS = int(os.environ.get("HH_CHAOS_SECONDS", "30"))
STAYS = "node1"  # Only its disk decays, so some copy of each row is always good.
FILLS = "node2"


class Faults:
    """Each method is one fault, which has ended when it returns."""

    def __init__(self, cluster, can_fill_disk):
        self.cluster, self.can_fill_disk, self.chance = cluster, can_fill_disk, random.Random(SEED)

    def pid(self, name=None):
        return self.cluster.pid(name or self.chance.choice(self.members()))

    def members(self):
        return [name for name, node in self.cluster.nodes().items() if node["state"] == "up"]

    def pause(self):
        time.sleep(self.chance.choice([0.2, 1, 3, 7]))

    def kill_node(self):
        kill(self.pid())
        self.pause()

    def freeze_node(self):
        pid = self.pid()
        os.kill(pid, signal.SIGSTOP)
        try:
            self.pause()
        finally:
            os.kill(pid, signal.SIGCONT)

    def kill_zookeeper(self):
        kill(self.pid("zookeeper"))
        self.pause()

    def refuse_writes(self):
        pid = self.pid()
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
        self.pause()
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

    def fill_disk(self):
        with full_disk(self.cluster.home / FILLS / "data"):
            self.pause()

    def flip_bits(self):
        files = sorted(self.cluster.files(f"{STAYS}/data/**/*.parquet"))
        for path in self.chance.sample(files, min(3, len(files))):
            with suppress(FileNotFoundError, ValueError), path.open("r+b") as file:
                offset = self.chance.randrange(path.stat().st_size)
                flipped = os.pread(file.fileno(), 1, offset)[0] ^ 1 << self.chance.randrange(8)
                os.pwrite(file.fileno(), bytes([flipped]), offset)

    def resize(self):
        members = self.members()
        if len(members) <= 4:
            self.cluster.run("node", "add")
        else:
            self.cluster.run("node", "remove", self.chance.choice(members[2:]))

    def run(self, seconds):
        """Every kind comes once before any comes again."""
        kinds = [self.kill_node, self.freeze_node, self.kill_zookeeper, self.refuse_writes]
        kinds += [self.flip_bits, self.resize] + [self.fill_disk] * bool(self.can_fill_disk)
        deadline, done = time.monotonic() + seconds, collections.Counter()
        while time.monotonic() < deadline:
            for fault in self.chance.sample(kinds, len(kinds)):
                fault()
                done[fault.__name__] += 1
                self.cluster.run("up")
                time.sleep(self.chance.random())
        return done


def test_nothing_is_lost_or_doubled(tmp_path):
    home = tmp_path / "home"
    with (
        small_disk(home / FILLS / "data", "512m") as mounted,
        running_cluster(home, settings=SETTINGS) as cluster,
        checked_traffic(cluster, compacts=True) as traffic,
    ):
        faults = Faults(cluster, mounted).run(SECONDS)
        print(*(f"{count} {what}" for what, count in faults.items()), sep="\n")

        def has_sorted_more():
            table = cluster.json("describe", "t", status=None)
            return table.get("rows", 0) - table.get("unsorted_rows", 0) > traffic.checker.size

        wait_until(has_sorted_more, "the nodes have sorted rows unasked", 120)
