"""Publishers and a reader that keep a real cluster busy, and report to the checker."""

import collections
import random
import re
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa

from checker import Checker
from harness import assert_placed, wait_until


class Traffic:
    def __init__(self, cluster, padding):
        self.cluster, self.checker, self.padding = cluster, Checker(size=200), padding
        self.stop = threading.Event()
        self.counts = collections.Counter()
        self.running = []

    def count(self, what, result):
        if result.returncode:
            assert result.stderr, f"{what}: exit status {result.returncode}, and no message"
            what += f" failed: {cause_of(result.stderr)}"
        self.counts[what] += 1

    def csv(self, batch):
        noise = random.Random(batch).randbytes
        rows = "".join(
            f"{i},{i * 7 % 101},b{i % 53},x{noise(self.padding // 2).hex()}\n"
            for i in self.checker.ids(batch)
        )
        return f"id,a,b,pad\n{rows}".encode()

    def publish(self, batch, *flags):
        self.checker.tried.add(batch)
        arguments = ["publish", "t", "-", "--id", batch, *flags]
        result = self.cluster.run(*arguments, stdin=self.csv(batch), status=None)
        self.count("publishes", result)
        if result.returncode == 0:
            self.checker.acknowledged.add(batch)

    def keep_publishing(self, batch, pause_s):
        while not self.stop.wait(pause_s):
            self.publish(batch)
            if batch % 3 == 0:  # A retry, whether or not it was needed.
                self.publish(batch)
            batch += 2

    def read(self, key):
        required = self.checker.required()
        arguments = ["scan", "t", "--by", key, "--columns", "id", "--format", "arrow"]
        result = self.cluster.run(*arguments, status=None)
        self.count("reads", result)
        if result.returncode == 0:
            ids = pa.ipc.open_stream(result.stdout).read_all()["id"].to_pylist()
            self.checker.check_read(ids, required)

    def keep_reading(self, pause_s):
        while not self.stop.wait(pause_s):
            self.read("a")
            self.read("b")

    def wait_for_progress(self):
        """Until publishes and reads that began after this call have succeeded."""
        goal = self.counts + collections.Counter(publishes=4, reads=2)

        def reached():
            for client in self.running:
                assert not client.done(), client.exception()
            return all(self.counts[what] >= goal[what] for what in ("publishes", "reads"))

        wait_until(reached, "publishes and reads succeed", 120)

    def check_end(self):
        self.cluster.run("status", "--wait", 100)
        healthy = self.cluster.json("fsck", "--repair", status=None)["healthy"]
        self.checker.check_end(healthy, stored_files(self.cluster, "t"))
        ids = assert_placed(self.cluster, "t")["id"].to_pylist()
        self.checker.check_read(ids, self.checker.required())


def cause_of(message):
    """Without the names and numbers that differ each time, so that failures can be counted."""
    cause = "ZooKeeper" if "ZooKeeper" in message else message.strip().splitlines()[-1]
    return re.sub(r"[0-9a-f]{16,}|[0-9]+", "N", cause)


def stored_files(cluster, table, tidy=lambda: None):
    """For Checker.check_end, once the disks have no other files of the table than its parts."""
    pattern = f"node*/data/tables/{cluster.json('describe', table)['id']}/**/*.parquet"
    files = {
        part["id"]: {"wanted": [copy["node"] for copy in part["copies"]], "held": {}}
        for part in cluster.json("parts", table)
    }

    def has_no_leftovers():
        tidy()
        return {path.stem for path in cluster.files(pattern)} <= set(files)

    # A node collects what was never committed within seconds of having proof.
    wait_until(has_no_leftovers, f"the leftovers of {table} are gone", 90)
    for path in cluster.files(pattern):
        node = path.relative_to(cluster.home).parts[0]
        files[path.stem]["held"][node] = zlib.crc32(path.read_bytes())
    return files


@contextmanager
def checked_traffic(cluster, pause_s=0.3):
    """Runs for the length of the block, whose faults must have ended by then."""
    traffic = Traffic(cluster, padding=0)
    traffic.publish(0, "--shard-by", "a,b", "--buckets", 4)
    assert traffic.checker.acknowledged
    with ThreadPoolExecutor() as pool:
        traffic.running += [pool.submit(traffic.keep_publishing, n, pause_s) for n in (1, 2)]
        traffic.running.append(pool.submit(traffic.keep_reading, pause_s))
        try:
            yield traffic
            traffic.wait_for_progress()
        finally:
            traffic.stop.set()
        for client in traffic.running:
            client.result()
    print(*(f"{count} {what}" for what, count in traffic.counts.items()), sep="\n")
    traffic.check_end()
