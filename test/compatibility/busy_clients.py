"""Clients of any release that keep publishing to tables of one to three keys, and reading them."""

import collections
import itertools
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from old_programs import with_env

from checker import Checker
from harness import wait_until
from traffic import Traffic

# Each of these projects has the table `t`, with these keys.
KEYS = {"one": ["a"], "two": ["a", "b"], "three": ["a", "b", "id"]}
PAUSE_S = 0.15


class PythonTraffic(Traffic):
    """Through a running python_client.py."""

    def __init__(self, process, project):
        super().__init__(None, padding=0)
        self.process, self.project = process, project

    def ask(self, what, *request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        self.counts[f"{what} failed: {answer['error']}" if "error" in answer else what] += 1
        return answer

    def publish(self, batch):
        self.checker.tried.add(batch)
        ids = list(self.checker.ids(batch))
        if "result" in self.ask("publishes", "publish", self.project, batch, ids):
            self.checker.acknowledged.add(batch)

    def read(self, key):
        required = self.checker.required()
        if "result" in (answer := self.ask("reads", "read", self.project, key)):
            self.checker.check_read(answer["result"], required)


class BusyClients(ExitStack):
    """All the clients of one table report to one checker."""

    def __init__(self):
        super().__init__()
        self.checkers = {project: Checker(size=200) for project in KEYS}
        self.batches = itertools.count()
        self.counts = collections.defaultdict(collections.Counter)
        self.clean_rounds = collections.Counter()
        self.running = {}
        self.stop = threading.Event()

    def reporting(self, name, traffic, project):
        traffic.checker, traffic.counts = self.checkers[project], self.counts[name]
        return traffic

    def by_hh(self, name, cluster, project):
        return self.reporting(name, Traffic(with_env(cluster, HH_PROJECT=project), 0), project)

    def add_hh(self, name, cluster):
        self.start(name, {project: self.by_hh(name, cluster, project) for project in KEYS})

    def add_python(self, name, cluster, package):
        """Gives the version of the package that it has loaded."""
        command = [sys.executable, Path(__file__).with_name("python_client.py")]
        env = cluster.env | {"PYTHONPATH": str(package)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = self.enter_context(subprocess.Popen(command, env=env, **pipes))
        version = json.loads(process.stdout.readline())
        self.start(name, {p: self.reporting(name, PythonTraffic(process, p), p) for p in KEYS})
        return version

    def start(self, name, tables):
        pool = self.enter_context(ThreadPoolExecutor(1))
        self.callback(self.stop.set)
        self.running[name] = pool.submit(self.keep_going, name, tables)

    def failures(self, name):
        return {what: count for what, count in self.counts[name].items() if "failed" in what}

    def keep_going(self, name, tables):
        while not self.stop.is_set():
            before = self.failures(name)
            for project, traffic in tables.items():
                batch = next(self.batches)
                traffic.publish(batch)
                if batch not in traffic.checker.acknowledged or batch % 2:  # Needed or not.
                    traffic.publish(batch)
                for key in KEYS[project]:
                    traffic.read(key)
                    self.stop.wait(PAUSE_S)
            self.clean_rounds[name] += self.failures(name) == before

    def wait_for_progress(self, phase):
        """Until each client has, from now on, written every table and read it by every key."""
        # The first of the two may have begun already.
        goal = {name: self.clean_rounds[name] + 2 for name in self.running}

        def reached():
            for client in self.running.values():
                assert not client.done(), client.result()
            return all(self.clean_rounds[name] >= goal[name] for name in goal)

        try:
            wait_until(reached, f"every client has had a round without an error {phase}", 120)
        except AssertionError as error:
            error.add_note(self.report())
            raise

    def finish(self):
        self.stop.set()
        for client in self.running.values():
            client.result()
        print(self.report())

    def report(self):
        return "\n".join(
            f"{name}: {count} {what}"
            for name, counts in list(self.counts.items())
            for what, count in list(counts.items())
        )
