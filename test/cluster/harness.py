"""Real clusters for tests, driven through the built `hh`, and checks made from their files."""

import collections
import glob
import itertools
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import hippos

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("HH_BUILD", "build")
HH = BUILD / "apps/hh/hh"
NODE = BUILD / "apps/node/hh-actor-node"
TIMEOUT_S = 120
NO_UPKEEP = "upkeep-interval-s = 0\n"
# Each of pytest's workers has its own ports, or one could take a port of another's stopped node.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
HH_PORTS = os.environ.get("HH_PORTS", f"{10_000 + 5000 * WORKER}-{14_999 + 5000 * WORKER}")
# Above those that `hh up` and the kernel choose from, which could take one before it is used.
PORTS = itertools.cycle(random.sample(range(61_000 + 1000 * WORKER, 62_000 + 1000 * WORKER), 1000))


def wait_until(condition, what, timeout_s=30):
    start = time.monotonic()
    while not condition():
        waited_s = time.monotonic() - start
        assert waited_s < timeout_s, f"gave up waiting until {what}"
        time.sleep(0.005 if waited_s < 2 else 0.05)  # A condition may run `hh`, and take a core.


def is_running(pid):
    """Until its last thread has ended, since that holds its ports and locks."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return "\nState:\tZ" not in status or "\nThreads:\t1\n" not in status


def stats_of(result):
    return json.loads(result.stderr.splitlines()[-1])


class Cluster:
    def __init__(self, home):
        self.home = home
        self.program = HH
        self.prefix = []  # Goes before `hh`, to run it under another program.
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("HH_")}
        self.env |= {"HH_HOME": str(home), "HH_PYTHON": sys.executable, "HH_PORTS": HH_PORTS}

    def run(self, *arguments, status=0, stdin=b"", env=None):
        """`status=None` accepts any. stdout is bytes and stderr is text."""
        result = subprocess.run(
            [*self.prefix, self.program, *map(str, arguments)],
            input=stdin,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=TIMEOUT_S,
        )
        result.stderr = result.stderr.decode(errors="replace")
        assert status in (None, result.returncode), f"hh {arguments}: {result.stderr}"
        return result

    @contextmanager
    def start(self, *arguments, program=HH):
        pipe = subprocess.PIPE
        command = [program, *map(str, arguments)]
        with subprocess.Popen(command, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe) as child:
            try:
                yield child
            finally:
                child.kill()

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def scan(self, table, *flags):
        return self.scan_with_stats(table, *flags)[0]

    def scan_with_stats(self, table, *flags):
        result = self.run("scan", table, *flags, "--format", "arrow", "--stats")
        return pa.ipc.open_stream(result.stdout).read_all(), stats_of(result)

    def sql(self, query):
        lines = self.run("sql", query, "--format", "jsonl").stdout.splitlines()
        return [tuple(json.loads(line).values()) for line in lines]

    def tables(self):
        return {table["name"]: table["rows"] for table in self.json("ls")}

    def nodes(self):
        return {node["name"]: node for node in self.json("status")["nodes"]}

    def wait_for_saved_rings(self):
        """A node saves the ring once a second, and recovery waits only for the nodes in that."""
        names = list(self.nodes())
        rings = [self.home / name / "data/ring" for name in names]
        wait_until(
            lambda: all(name.encode() in ring.read_bytes() for ring in rings for name in names),
            "every node has saved the whole ring",
        )

    def files(self, pattern="node*/data/**/*.parquet"):
        """Unlike Path.glob, this bears with folders that nodes remove meanwhile."""
        found = glob.glob(pattern, root_dir=self.home, recursive=True)  # noqa: PTH207
        return {self.home / name for name in found}

    def stored_parts(self):
        return {path.stem for path in self.files()}

    def log(self, name):
        lines = (self.home / name / "node.log").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def pid(self, name):
        return int((self.home / name / "process").read_text().split()[0])

    def settings(self, name):
        return tomllib.loads((self.home / name / "node.toml").read_text())

    @property
    def token(self):
        return (self.home / "token").read_text().strip()

    def connect(self, **options):
        home = os.environ["HH_HOME"]
        os.environ["HH_HOME"] = str(self.home)
        try:
            return hippos.connect(**options)
        finally:
            os.environ["HH_HOME"] = home

    def kill(self, *names, how=signal.SIGKILL):
        nodes = self.nodes()
        for name in names:
            kill(nodes[name]["pid"], how)

    def add_node_without_upkeep(self):
        """`hh node add` gives a node the default settings."""
        name = self.json("node", "add")["name"]
        self.run("node", "stop", name)
        config = self.home / name / "node.toml"
        config.write_text(NO_UPKEEP + config.read_text())
        self.run("node", "start", name)

    @contextmanager
    def without(self, *names):
        """Kills nodes for the length of the block."""
        try:
            self.kill(*names)
            yield
        finally:
            self.run("up")


def kill(pid, how=signal.SIGKILL):
    os.kill(pid, how)
    wait_until(lambda: not is_running(pid), f"process {pid} ends")


@contextmanager
def running_cluster(home, nodes=4, settings="", tls=False, kafka=False, zones=0):
    """Background compaction makes versions when it likes, so it is off unless `settings` say."""
    cluster = Cluster(home)
    if "upkeep-interval-s" not in settings:
        settings += NO_UPKEEP
    for number in range(1, nodes + 1):
        (home / f"node{number}").mkdir(parents=True, exist_ok=True)
        zone = f'zone = "zone{number % zones + 1}"\n' if zones else ""
        (home / f"node{number}/node.toml").write_text(settings + zone)
    try:
        cluster.run("up", "--nodes", nodes, *["--tls"] * tls, *["--kafka"] * kafka)
        yield cluster
    finally:
        cluster.run("down", status=None)


def is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_ports(count):
    return list(itertools.islice(filter(is_free, PORTS), count))


def succeeds(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


@contextmanager
def small_disk(folder, size):
    """Mounts a file system of its own there. Gives False where that is not allowed."""
    folder.mkdir(parents=True)
    mounted = succeeds("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder)
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full_disk(folder):
    """Takes every free block of a small_disk() for the length of the block."""
    ballast = folder / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(1 << 20)):
                pass
        yield
    finally:
        ballast.unlink()


def flip_bit(path, offset):
    """In place, as a disk would. A negative offset counts from the end."""
    with path.open("r+b") as file:
        offset = file.seek(offset, os.SEEK_END if offset < 0 else os.SEEK_SET)
        [byte] = os.pread(file.fileno(), 1, offset)
        os.pwrite(file.fileno(), bytes([byte ^ 1]), offset)


def write_rows(path, count, first=0, padding=0):
    """A CSV whose `id` counts up from `first`. `a` to `d` are keys of several types."""
    duckdb.connect().sql(f"""
        select i as id, (hash(i) % 1000)::bigint as a, 'item ' || hash(i + 1) % 300 as b,
               date '2024-01-01' + (hash(i + 2) % 90)::int as c,
               nullif(hash(i + 3) % 50, 0)::bigint as d, 'é' || repeat('x', {padding}) || i as note
        from range({first}, {first + count}) t(i)""").to_csv(str(path), header=True)
    return path


def assert_ids(rows, count):
    """Every row of write_rows(count) is there, once."""
    assert rows.num_rows == count
    assert rows["id"].sort().to_pylist() == list(range(count))


def assert_placed(cluster, table):
    """Checks the files on disk against what the nodes say of them, and returns the table's rows.

    Each row has its copies on distinct nodes, and each run is sorted and on its bucket's owner.
    """
    description = cluster.json("describe", table)
    keys = {key["column"]: key for key in description["keys"]}
    on_disk = collections.defaultdict(list)
    for path in cluster.files():
        on_disk[path.name].append(path)
    buckets = collections.defaultdict(set)
    layouts = collections.defaultdict(list)
    marked = collections.Counter()
    rows_on = collections.defaultdict(set)
    for part in cluster.json("parts", table):
        found = on_disk[Path(part["copies"][0]["path"]).name]
        holders = {path.relative_to(cluster.home).parts[0]: path for path in found}
        assert holders == {copy["node"]: Path(copy["path"]) for copy in part["copies"]}
        has_one_holder = part["layout"] != "fresh" and len(keys) > 1
        assert len(found) == len(holders) == (1 if has_one_holder else description["replicas"])
        assert len({path.stat().st_ino for path in found}) == len(found)
        [data] = {path.read_bytes() for path in found}
        rows = pq.read_table(found[0], page_checksum_verification=True, partitioning=None)
        assert (rows.num_rows, len(data)) == (part["rows"], part["bytes"])
        rows = rows.drop_columns(list({"_hh_source"} & set(rows.column_names)))
        layouts[part["key"] or part["layout"]].append(rows)
        marked[part["key"] or part["layout"]] += part["marked_rows"]
        for (name, key), bucket in zip(keys.items(), part["cell"], strict=True):
            for value in rows[name].unique().to_pylist() if bucket is not None else ():
                buckets[name, repr(value)].add(bucket)
            if name == part["key"]:
                assert key["owners"][bucket] in holders
                assert pc.sort_indices(rows[name]).to_pylist() == list(range(rows.num_rows))
        for node in holders if has_one_holder else ():
            for cell in set(
                zip(*(map(repr, rows[name].to_pylist()) for name in keys), strict=True)
            ):
                rows_on[cell].add(node)
    assert all(len(each) == 1 for each in buckets.values()), "a value is in two buckets"
    assert all(len(nodes) >= description["replicas"] for nodes in rows_on.values())
    for name, key in keys.items():
        stored = sum(rows.num_rows for rows in layouts["fresh"] + layouts[name])
        assert stored - marked["fresh"] - marked[name] == sum(key["rows"]) == description["rows"]
    everything = pa.concat_tables(layouts["fresh"] + layouts[next(iter(keys), "sorted")])
    if marked.total():  # Only the nodes know which of the files' rows are deleted.
        in_files, everything = everything.to_pylist(), cluster.scan(table)
        found = collections.Counter(map(repr, everything.to_pylist()))
        assert found <= collections.Counter(map(repr, in_files))
    assert everything.num_rows == description["rows"]
    return everything
