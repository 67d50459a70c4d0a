"""Two network namespaces, with a link that can be cut. The machine's own network is not touched."""

import ctypes
import io
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

from harness import succeeds


def run(*command):
    subprocess.run(command, check=True)


def enter(file):
    libc = ctypes.CDLL(None, use_errno=True)
    assert libc.setns(file.fileno(), 0) == 0, f"setns fails with errno {ctypes.get_errno()}"


@dataclass
class Namespace:
    name: str
    host: str

    def set_link(self, state):
        run("ip", "-n", self.name, "link", "set", "wire", state)

    @contextmanager
    def entered(self):
        """The sockets, threads and processes that this thread makes in the block are here."""
        with (
            Path("/proc/thread-self/ns/net").open() as before,
            Path("/run/netns", self.name).open() as here,
        ):
            enter(here)
            try:
                yield
            finally:
                enter(before)


@contextmanager
def no_new_arrow_threads():
    """Arrow keeps its threads. One made in a namespace could reach no later test's nodes."""
    cpu, waiting = pa.cpu_count(), pa.io_thread_count()
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    pyarrow.csv.read_csv(io.BytesIO(b"a\n1\n"))  # Which starts those two here.
    try:
        yield
    finally:
        pa.set_cpu_count(cpu)
        pa.set_io_thread_count(waiting)


@contextmanager
def linked_namespaces():
    """Gives the mainland and the island. Skips the test where they cannot be made."""
    pair = [Namespace(f"hh-{secrets.token_hex(4)}", f"10.77.0.{number}") for number in (1, 2)]
    with no_new_arrow_threads(), ExitStack() as stack:
        for each in pair:
            if not succeeds("ip", "netns", "add", each.name):
                pytest.skip("this user cannot make network namespaces")
            stack.callback(run, "ip", "netns", "delete", each.name)
        link = ["link", "add", "wire", "type", "veth", "peer", "name", "wire"]
        run("ip", "-n", pair[0].name, *link, "netns", pair[1].name)
        for each in pair:
            run("ip", "-n", each.name, "address", "add", f"{each.host}/24", "dev", "wire")
            run("ip", "-n", each.name, "link", "set", "lo", "up")
            each.set_link("up")
        yield pair
