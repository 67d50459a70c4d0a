"""Publishers and a reader that keep a real cluster busy, and report to the checker."""

import collections
import re
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa

from checker import Checker
from harness import assert_placed, wait_until


class Traffic:
    def __init__(self, cluster):
        self.cluster, self.checker = cluster, Checker(size=200)
        self.stop = threading.Event()
        self.counts = collections.Counter()
        self.running = []

    def count(self, what, result):
        if result.returncode:
            assert result.stderr, f"{what}: exit status {result.returncode}, and no message"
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
        files = {
            part["id"]: {"wanted": [copy["node"] for copy in part["copies"]], "held": {}}
            for part in self.cluster.json("parts", "t")
        }
        # A node collects what was never committed within seconds of having proof.
        wait_until(lambda: self.cluster.stored_parts() <= set(files), "leftovers are gone", 90)
        for path in self.cluster.files():
            node = path.relative_to(self.cluster.home).parts[0]
            files[path.stem]["held"][node] = zlib.crc32(path.read_bytes())
        self.checker.check_end(healthy, files)
        ids = assert_placed(self.cluster, "t")["id"].to_pylist()
        self.checker.check_read(ids, self.checker.required())


@contextmanager
def checked_traffic(cluster, pause_s=0.3):
    """Runs for the length of the block, whose faults must have ended by then."""
    traffic = Traffic(cluster)
    traffic.publish(0, "--shard-by", "a,b", "--buckets", 2)
    assert traffic.checker.acknowledged
    # After a minute's run, the parts that compaction replaces would be taken for leftovers.
    cluster.run("alter", "t", "--auto-compact", "off")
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
