"""The job runner by itself, with a test in its node's place."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import HH

NOBODY = 65534


def processes_with(word, parent=None):
    """Those of the whole machine that have it on their command line."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if word.encode() in (folder / "cmdline").read_bytes():
                state, its_parent, *_ = (folder / "stat").read_text().rpartition(") ")[2].split()
                if state != "Z" and parent in (None, int(its_parent)):
                    found.append(int(folder.name))
    return found


class Runner:
    def __init__(self, process):
        self.process = process
        self.reports = []

    @property
    def output(self):
        return "".join(report.get("output", "") for report in self.reports)

    def tell(self, line):
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def read_until(self, condition):
        while not condition():
            line = self.process.stdout.readline()
            assert line, f"the runner has gone, after {self.reports}"
            assert len(line) <= 1 << 16
            self.reports.append(json.loads(line))
            if "cpu_seconds" in self.reports[-1]:  # A sign of life, as a node gives each second.
                with suppress(BrokenPipeError):
                    os.write(self.process.stdin.fileno(), b"\n")

    def wait_for(self, text):
        self.read_until(lambda: text in self.output)

    def first(self, kind):
        self.read_until(lambda: any(kind in report for report in self.reports[-1:]))
        return self.reports[-1][kind]

    def end(self):
        return self.first("ended")

    def succeed(self):
        """Gives what it printed."""
        ended = self.end()
        assert (ended["exit_status"], ended["fault"]) == (0, ""), self.output
        return self.output


@contextmanager
def started(folder, script, *, python=sys.executable, uid=None, env=None, **order):
    (folder / "work").mkdir(parents=True)
    (folder / "work/main.py").write_text(textwrap.dedent(script))
    as_user = {"user": uid, "group": uid, "extra_groups": []} if uid else {}
    for path in [folder, *folder.rglob("*")] if uid else ():
        os.chown(path, uid, uid)
    order = {"folder": str(folder), "work": str(folder / "work"), "file": "main.py"} | order
    with subprocess.Popen(
        [python, "-P", "-m", "hippos.jobs"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | (env or {}),
        cwd="/",
        **as_user,
    ) as process:
        runner = Runner(process)
        try:
            runner.tell(json.dumps({"hh": str(HH)} | order, default=str))
            yield runner
        finally:
            process.kill()
