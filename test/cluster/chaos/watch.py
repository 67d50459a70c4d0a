"""Looks at the nodes from outside, for errors that are always bugs, and for leaks."""

import collections
import os
import re
import subprocess
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from chaos.faults import FILLS
from chaos.workload import layout
from routes import metrics


def usage_of(cluster, name):
    process = Path(f"/proc/{cluster.pid(name)}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (process / "status").read_text()))
    disk = subprocess.run(["du", "-sm", cluster.home / name / "data"], capture_output=True)
    return collections.Counter(
        {
            "MiB of memory": int(status["VmRSS"]) >> 10,
            "threads": int(status["Threads"]),
            "open files": len(list((process / "fd").iterdir())),
            "MiB of disk": int(disk.stdout.split()[0]),
        }
    )


def listed(counts):
    return ", ".join(f"{count} {what}" for what, count in counts.items())


class Watch:
    def __init__(self, *clusters):
        self.clusters, self.read_up_to = clusters, collections.Counter()
        self.peak, self.oldest_node = collections.Counter(), {}

    def assert_no_internal_errors_logged(self):
        """By inode, since a long log is renamed when its node starts."""
        for cluster in self.clusters:
            for path in cluster.home.glob("node*/node.log*"):
                with path.open("rb") as log:
                    inode = os.fstat(log.fileno()).st_ino
                    log.seek(self.read_up_to[path.parent, inode])
                    for line in log:
                        assert b'"code":"internal"' not in line, f"{path}: {line}"
                        self.read_up_to[path.parent, inode] += len(line) * line.endswith(b"\n")

    def look_at(self, cluster, node):
        usage = usage_of(cluster, node["name"])
        self.peak |= usage
        if cluster is self.clusters[0] and node["name"] == FILLS:
            self.oldest_node = usage
        # A node whose writes are refused logs nothing, but still counts.
        for sample, count in metrics(node["url"], cluster.token).items():
            is_a_bug = sample == "hh_actor_restarts_total" or "internal" in sample[1:]
            assert not (is_a_bug and count), f"{node['name']} of {cluster.home}: {sample}"

    def look(self):
        self.assert_no_internal_errors_logged()
        for cluster in self.clusters:
            for node in layout(cluster):
                # It has left the cluster, or has yet to join it again.
                with suppress(OSError, HTTPException, KeyError, ValueError):
                    self.look_at(cluster, node)

    def summary(self):
        yield f"the most that any node had: {listed(self.peak)}"
        yield f"the node that is never killed has: {listed(self.oldest_node)}"
