"""An earlier release's real programs, and clusters that they run."""

import copy
import subprocess
from contextlib import contextmanager

import pytest

from harness import HH, ROOT, Cluster

OLD = "0.1.0"
NO_HISTORY = 3  # The exit status of scripts/build-release.


def built(version):
    """The folder with its programs and its Python package."""
    command = [ROOT / "scripts/build-release", version]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == NO_HISTORY:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr[-5000:]
    return ROOT / ".cache/releases" / version


@contextmanager
def old_cluster(release, home, nodes, settings):
    """Gives the cluster as that release's `hh` sees it, and as today's does."""
    old, new = Cluster(home), Cluster(home)
    old.program = release / "apps/hh/hh"
    assert old.run("--version").stdout != subprocess.check_output([HH, "--version"])
    for number in range(1, nodes + 1):
        (home / f"node{number}").mkdir(parents=True)
        (home / f"node{number}/node.toml").write_text(settings)
    try:
        old.run("up", "--nodes", nodes)
        yield old, new
    finally:
        new.run("down", status=None)


def with_env(cluster, **variables):
    changed = copy.copy(cluster)
    changed.env = cluster.env | variables
    return changed


def through(cluster, node):
    """That node then gets every request first, and so coordinates the change."""
    return with_env(cluster, HH_URL=f"http://{cluster.settings(node)['http-listen']}")


def restart(cluster, node, status=0):
    """As the release that this `hh` belongs to."""
    cluster.run("node", "stop", node)
    return cluster.run("node", "start", node, status=status)
