"""Publishers and readers go on under random faults. HH_CHAOS_SECONDS and HH_CHAOS_SEED vary it."""

import collections
import os
import random
import re
import resource
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pytest

from checker import Checker
from harness import assert_placed, kill, running_cluster

SETTINGS = "session-timeout-ms = 4000\nrepair-grace-s = 1\nscrub-interval-s = 60\n"
SEED = int(os.environ.get("HH_CHAOS_SEED", "1"))
SECONDS = int(os.environ.get("HH_CHAOS_SECONDS", "30"))
STAYS = "node1"  # Only its disk decays, so some copy of each part is always good.


class Faults:
    """Each method is one fault, which has ended when it returns."""

    def __init__(self, cluster):
        self.cluster, self.chance = cluster, random.Random(SEED)

    def pid(self, name=None):
        name = name or self.chance.choice(self.members())
        return int((self.cluster.home / name / "process").read_text().split()[0])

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
            self.cluster.run("node", "remove", self.chance.choice(members[1:]))

    def run(self, seconds):
        """Every kind comes once before any comes again."""
        kinds = [self.kill_node, self.freeze_node, self.kill_zookeeper, self.refuse_writes]
        kinds += [self.flip_bits, self.resize]
        deadline, done = time.monotonic() + seconds, collections.Counter()
        while time.monotonic() < deadline:
            for fault in self.chance.sample(kinds, len(kinds)):
                fault()
                done[fault.__name__] += 1
                self.cluster.run("up")
                time.sleep(self.chance.random())
        return done


class Clients:
    def __init__(self, cluster):
        self.cluster, self.checker = cluster, Checker(size=200)
        self.stop = threading.Event()
        self.seen = set()
        self.counts = collections.Counter()

    def count(self, what, result):
        if result.returncode:
            cause = "ZooKeeper" if "ZooKeeper" in result.stderr else result.stderr.splitlines()[-1]
            what += f" failed: {re.sub(r'[0-9a-f]{16,}|[0-9]+', 'N', cause)}"
        self.counts[what] += 1

    def publish(self, batch, *flags):
        self.checker.tried.add(batch)
        rows = "".join(f"{i},{i * 7 % 101},b{i % 53}\n" for i in self.checker.ids(batch))
        arguments = ["publish", "t", "-", "--id", batch, *flags]
        result = self.cluster.run(*arguments, stdin=f"id,a,b\n{rows}".encode(), status=None)
        self.count("publishes", result)
        if result.returncode == 0:
            self.checker.acknowledged.add(batch)

    def keep_publishing(self, batch):
        while not self.stop.wait(0.3):
            self.publish(batch)
            if batch % 3 == 0:  # A retry, whether or not it was needed.
                self.publish(batch)
            batch += 2

    def read(self, key):
        required = self.checker.acknowledged | self.seen
        arguments = ["scan", "t", "--by", key, "--columns", "id", "--format", "arrow"]
        result = self.cluster.run(*arguments, status=None)
        self.count("reads", result)
        if result.returncode == 0:
            ids = pa.ipc.open_stream(result.stdout).read_all()["id"].to_pylist()
            self.seen = self.checker.check_read(ids, required)

    def keep_reading(self):
        while not self.stop.wait(0.3):
            self.read("a")
            self.read("b")


def test_nothing_is_lost_or_doubled(tmp_path):
    with running_cluster(tmp_path / "home", settings=SETTINGS) as cluster:
        clients = Clients(cluster)
        clients.publish(0, "--shard-by", "a,b", "--buckets", 2)
        with ThreadPoolExecutor() as pool:
            running = [pool.submit(clients.keep_publishing, first) for first in (1, 2)]
            running.append(pool.submit(clients.keep_reading))
            try:
                faults = Faults(cluster).run(SECONDS)
            finally:
                clients.stop.set()
            for client in running:
                client.result()
        print(*(f"{n} {what}" for what, n in (faults + clients.counts).items()), sep="\n")
        assert clients.counts["reads"] > 2 and len(clients.checker.acknowledged) > 2

        cluster.run("status", "--wait", 100)
        cluster.run("fsck", "--repair")
        ids = assert_placed(cluster, "t")["id"].to_pylist()
        clients.checker.check_read(ids, clients.checker.acknowledged | clients.seen)


@pytest.mark.parametrize(
    ("ids", "complaint"),
    [([0, 1, 0, 1], "twice"), ([0, 1, 2], "in part"), ([0, 1, 4, 5], "no one"), ([2, 3], "lost")],
)
def test_the_checker_catches_each_fault(ids, complaint):
    with pytest.raises(AssertionError, match=complaint):
        Checker(size=2, tried={0, 1}).check_read(ids, required={0})
