"""Places and users for what is installed, and checks that hold for any way of installing."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT

VERSION = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]
NOBODY = 65534
# Debian's, as scripts/setup prefers; another may lie where only its owner can run it.
PYTHON = shutil.which("python3", path=os.defpath) or "python3"


def run(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=3600, **options
    )
    assert result.returncode == 0, f"{command}:\n{result.stdout[-6000:]}\n{result.stderr[-6000:]}"
    return result.stdout


@contextmanager
def public_folder():
    """Unlike pytest's, another user can enter it."""
    with tempfile.TemporaryDirectory(prefix="hh-install-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


class User:
    """Is not root, has only `programs` on its path beside the system's, and a sales.csv."""

    def __init__(self, home, programs):
        self.home = home
        self.prefix = []  # Goes before each command.
        home.mkdir()
        shutil.copy(ROOT / "examples/sales.csv", home)
        environment = {"HOME": str(home), "PATH": f"{programs}:{os.defpath}", "LANG": "C.UTF-8"}
        self.options = {"cwd": home, "env": environment | {"SPARK_LOCAL_IP": "127.0.0.1"}}
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
            self.options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def run(self, *command):
        return run(*self.prefix, *command, **self.options)

    @contextmanager
    def with_sales(self, nodes=2):
        try:
            self.run("hh", "up", "--nodes", nodes)
            self.run("hh", "publish", "sales", "sales.csv", "--shard-by", "customer,product")
            yield self
        finally:
            self.run("hh", "down")

    def node_pids(self):
        return [node["pid"] for node in json.loads(self.run("hh", "status", "--json"))["nodes"]]

    def node_programs(self):
        commands = (Path(f"/proc/{pid}/cmdline").read_text() for pid in self.node_pids())
        return {Path(command.partition("\0")[0]) for command in commands}


def sales():
    return (ROOT / "examples/sales.csv").read_text().splitlines()[1:]


def assert_reads_sales(user):
    """By each key."""
    columns = "day,customer,product,quantity"
    for where, field, value in [("customer = 42", 1, "42"), ("product = 'oil'", 2, "oil")]:
        lines = [line for line in sales() if line.split(",")[field] == value]
        wanted = sorted(line.rsplit(",", 1)[0] for line in lines)
        scanned = user.run("hh", "scan", "sales", "--where", where, "--columns", columns)
        queried = user.run("hh", "sql", f"select {columns} from sales where {where}")
        assert wanted
        assert sorted(scanned.splitlines()[1:]) == sorted(queried.splitlines()[1:]) == wanted
