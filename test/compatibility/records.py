"""What each release left in releases/VERSION, and clusters started from it.

data/home.tar.xz     a stopped cluster's HH_HOME
data/kafka.tar.xz    its folder `kafka`, if it had a broker
data/exports.tar.xz  exports of some of its tables, and backups
data/rows.tar.xz     TABLE/VERSION.arrow: the rows that each retained version must have
data/facts.json      all else that must hold; scenario.py explains it
interface/           the schemas, and the names that programs use
"""

import json
import select
import socket
import tarfile
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from harness import Cluster

RELEASES_FOLDER = Path(__file__).resolve().parent / "releases"
# A node with upkeep would vacuum a record's versions once they are a week old.
NO_UPKEEP = "upkeep-interval-s = 0\n"


class Release:
    def __init__(self, folder):
        self.version = folder.name
        self.data = folder / "data"
        self.interface = folder / "interface"

    def __repr__(self):
        return self.version

    @cached_property
    def facts(self):
        """It has none of the kinds that came with later releases."""
        return defaultdict(list, json.loads((self.data / "facts.json").read_text()))

    @cached_property
    def _rows(self):
        with tarfile.open(self.data / "rows.tar.xz") as archive:
            return {
                entry.name: pa.ipc.open_file(archive.extractfile(entry).read()).read_all()
                for entry in archive
                if entry.isfile()
            }

    def rows(self, table, version=None):
        version = version or self.facts["tables"][table][-1]["version"]
        return self._rows[f"{table}/{version}.arrow"]

    def unpack(self, name, folder):
        with tarfile.open(self.data / f"{name}.tar.xz") as archive:
            # Python 3.11.2, as in Debian 12, has no `filter` argument.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
        return folder

    @contextmanager
    def stopped_cluster(self, home):
        """Whatever the caller starts of it is stopped at the end."""
        cluster = Cluster(self.unpack("home", home))
        with recorded_ports_taken(home):
            try:
                yield cluster
            finally:
                cluster.run("down", status=None)


def add_broker(cluster):
    """On a busy machine it may take longer to start than one `hh up` waits."""
    if cluster.run("up", "--kafka", status=None).returncode:
        cluster.run("up")


def recorded_ports(home):
    layout = json.loads((home / "cluster.json").read_text())
    servers = [layout, *layout["nodes"]]
    return [port for server in servers for key, port in server.items() if key.endswith("port")]


@contextmanager
def recorded_ports_taken(home):
    """Makes `hh` choose other ports, and shows that nothing calls the old ones."""
    with ExitStack() as stack:
        listeners = []
        for port in recorded_ports(home):
            with suppress(OSError):  # Taken already.
                listeners.append(stack.enter_context(socket.create_server(("127.0.0.1", port))))
        yield
        called, _, _ = select.select(listeners, [], [], 0)
        assert not called, "a recorded port was contacted"


def _in_order(folder):
    return [int(number) for number in folder.name.split(".")]


RELEASES = [Release(folder) for folder in sorted(RELEASES_FOLDER.glob("*.*.*"), key=_in_order)]
