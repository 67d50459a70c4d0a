"""The faults. One happens at a time, and has ended before the next begins."""

import collections
import os
import random
import resource
import signal
from contextlib import suppress
from pathlib import Path

from chaos.workload import layout
from harness import full_disk, is_running, kill, wait_until

DECAYS = "node1"  # Only its disk does, so some copy of each row is always good.
FILLS = "node2"  # It is never killed, so that a leak has time to show.


def with_descendants(pid):
    yield pid
    with suppress(FileNotFoundError, ProcessLookupError):
        for path in list(Path(f"/proc/{pid}/task").iterdir()):
            with suppress(FileNotFoundError, ProcessLookupError):
                for child in (path / "children").read_text().split():
                    yield from with_descendants(int(child))


def has_left(cluster, name):
    return (cluster.home / name / "data/removed").exists()


class Faults:
    def __init__(self, follower, record, can_fill_disk, seed):
        self.cluster, self.replica = follower.source.cluster, follower.destination.cluster
        self.follower, self.record, self.chance = follower, record, random.Random(seed)
        self.leaving, self.killed, self.done = set(), set(), collections.Counter()
        self.kinds = [self.kill_node, self.freeze_node, self.kill_zookeeper, self.kill_broker]
        self.kinds += [self.refuse_writes, self.flip_bits, self.resize]
        self.kinds += [self.kill_replicator, self.kill_node_of_replica]
        self.kinds += [self.fill_disk] * bool(can_fill_disk)

    def members(self):
        return [node["name"] for node in layout(self.cluster) if node["name"] not in self.leaving]

    def any_member(self, *spared):
        name = self.chance.choice([name for name in self.members() if name not in spared])
        self.record.note(f"  it is {name}")
        return name

    def pause(self):
        self.record.stop.wait(self.chance.choice([0.2, 1, 3, 7]))

    def kill(self, cluster, name):
        self.assert_none_has_died()
        self.killed.add(cluster.pid(name))
        kill(cluster.pid(name))
        self.pause()
        self.assert_none_has_died()
        self.start_again(cluster)
        self.killed.clear()

    def start_again(self, cluster):
        """On a busy machine, a server can take longer to start than `hh up` waits."""
        for _ in range(4):
            result = cluster.run("up", status=None)
            if "is not ready after" not in result.stderr:
                break
            self.record.failed("hh up", result.stderr)
        assert result.returncode == 0, result.stderr

    def assert_none_has_died(self):
        for cluster in (self.cluster, self.replica):
            for name in [node["name"] for node in layout(cluster)]:
                pid = cluster.pid(name)
                if not is_running(pid) and pid not in self.killed:
                    assert name in self.leaving and has_left(cluster, name), f"{name} has died"
        self.follower.assert_running()

    def kill_node(self):
        self.kill(self.cluster, self.any_member(FILLS))

    def kill_zookeeper(self):
        self.kill(self.cluster, "zookeeper")

    def kill_broker(self):
        self.kill(self.cluster, "kafka")

    def kill_node_of_replica(self):
        self.kill(self.replica, self.chance.choice(layout(self.replica))["name"])

    def kill_replicator(self):
        self.follower.kill_and_start()

    def freeze_node(self):
        pid = self.cluster.pid(self.any_member())
        os.kill(pid, signal.SIGSTOP)
        try:
            self.pause()
        finally:
            os.kill(pid, signal.SIGCONT)

    def refuse_writes(self):
        pid = self.cluster.pid(self.any_member())
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
        self.pause()
        for each in with_descendants(pid):  # Those that began meanwhile have inherited the limit.
            with suppress(ProcessLookupError, PermissionError):
                soft, hard = resource.prlimit(each, resource.RLIMIT_FSIZE)
                if soft == 0:
                    resource.prlimit(each, resource.RLIMIT_FSIZE, (hard, hard))

    def fill_disk(self):
        with full_disk(self.cluster.home / FILLS / "data"):
            self.pause()

    def flip_bits(self):
        files = sorted(self.cluster.files(f"{DECAYS}/data/tables/**/*.parquet"))
        for path in self.chance.sample(files, min(10, len(files))):
            with suppress(FileNotFoundError, ValueError, IndexError), path.open("r+b") as file:
                offset = self.chance.randrange(path.stat().st_size)
                flipped = os.pread(file.fileno(), 1, offset)[0] ^ 1 << self.chance.randrange(8)
                os.pwrite(file.fileno(), bytes([flipped]), offset)

    def resize(self):
        if len(self.members()) <= 4:
            if (added := self.cluster.run("node", "add", status=None)).returncode:
                self.record.failed("hh node add", added.stderr)
                self.assert_none_has_died()
                self.start_again(self.cluster)
            return
        name = self.any_member(DECAYS, FILLS)
        self.leaving.add(name)

        def is_leaving():
            removed = self.cluster.run("node", "remove", name, status=None).returncode == 0
            return removed or has_left(self.cluster, name)

        wait_until(is_leaving, f"{name} is leaving", 120)

    def one_by_one(self, rest_s):
        """Makes a fault for each item. Every kind comes once before any comes again."""
        while True:
            for fault in self.chance.sample(self.kinds, len(self.kinds)):
                self.record.note(f"fault: {fault.__name__}")
                fault()
                self.record.note("  it has ended")
                self.done[fault.__name__] += 1
                self.record.stop.wait(self.chance.random() * rest_s)
                self.assert_none_has_died()
                yield

    def all_have_come(self):
        return len(self.done) == len(self.kinds)
