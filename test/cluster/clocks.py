"""Clusters in which each process has a clock of its own, which can be set while it runs."""

from contextlib import contextmanager
from pathlib import Path

from by_hand import plain_cluster

DAY_S = 86_400


class Clocks:
    def __init__(self, folder, names):
        assert list(Path("/usr/lib").glob("*/faketime")), "this needs Debian's package libfaketime"
        self.files = {name: folder / f"{name}.clock" for name in names}
        self.set_all(0)

    def environment(self, name):
        return {
            "LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1",  # The loader expands $LIB.
            "FAKETIME_TIMESTAMP_FILE": str(self.files[name]),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # With it, Java's timed waits spin.
            "FAKETIME_DISABLE_SHM": "1",  # A killed process would leave that behind.
        }

    def set(self, name, skew_s):
        draft = self.files[name].with_suffix(".new")
        draft.write_text(f"{skew_s:+d}\n")
        draft.replace(self.files[name])

    def set_all(self, skew_s):
        for name in self.files:
            self.set(name, skew_s)

    @contextmanager
    def wrong(self, name, skew_s):
        self.set(name, skew_s)
        try:
            yield
        finally:
            self.set(name, 0)


@contextmanager
def cluster_with_clocks(folder, nodes):
    """Its nodes look for what has expired every second."""
    clocks = Clocks(folder, ["zookeeper0", *(f"node{n}" for n in range(1, nodes + 1))])
    environments = {name: clocks.environment(name) for name in clocks.files}
    with plain_cluster(folder / "home", nodes, environments, upkeep_interval_s=1) as cluster:
        cluster.clocks = clocks
        yield cluster
