"""What all workloads share: the ways to a node, and the record of what succeeded and failed.

An operation that fails because of a fault has an unknown outcome: it may have taken effect, or may
do so later. Any other failure, such as a refusal of a good token, ends the test.
"""

import collections
import copy
import json
import random
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPException

import psycopg

import hippos
from routes import RefusedError
from traffic import cause_of

PROJECT = "shop"
STALL_S = 600
CODES_OF_FAULTS = ("unavailable", "busy", "io", "corrupt", "cancelled", "conflict")
# The same codes as PostgreSQL's clients see them. A lost connection has no state.
STATES_OF_FAULTS = (None, "58000", "53000", "XX001", "57014", "40001")


class FaultError(Exception):
    """An operation has failed, and has been counted."""


def comes_from_a_fault(error):
    if "has expired" in str(error) and "version" in str(error):
        return True  # A hold ends with its node, and the retention is short.
    if isinstance(error, RefusedError):
        return error.code in CODES_OF_FAULTS
    if isinstance(error, psycopg.Error):
        return isinstance(error, psycopg.DatabaseError) and error.sqlstate in STATES_OF_FAULTS
    if isinstance(error, hippos.Error):
        wrong = hippos.Invalid | hippos.NotFound | hippos.Forbidden | hippos.Unauthenticated
        return not isinstance(error, wrong)
    return isinstance(error, OSError | HTTPException)


def layout(cluster):
    """The nodes' names and ports, which unlike `hh status` need no node to answer."""
    saved = json.loads((cluster.home / "cluster.json").read_text())
    return [node | {"url": url} for node, url in zip(saved["nodes"], saved["urls"], strict=True)]


class Record:
    """Counts outcomes, and writes faults and failures to a file, to be read beside the logs."""

    def __init__(self, path):
        self.path, self.lock = path, threading.Lock()
        self.successes, self.failures = collections.Counter(), collections.Counter()
        self.stop = threading.Event()

    def note(self, text):
        with self.lock, self.path.open("a") as file:
            print(time.strftime("%FT%T", time.gmtime()), text, file=file)

    def succeeded(self, what):
        with self.lock:
            self.successes[what] += 1

    def failed(self, what, message):
        self.note(f"{what} failed: {message.strip()}")
        with self.lock:
            self.failures[what, cause_of(message)[:130]] += 1

    def summary(self, with_causes):
        with self.lock:
            successes, failures = self.successes.copy(), self.failures.most_common()
        for what in sorted({*successes, *(what for (what, _), _ in failures)}):
            causes = [(cause, count) for (of, cause), count in failures if of == what]
            yield f"{what}: {successes[what]} succeeded, {sum(n for _, n in causes)} failed"
            if with_causes:
                yield from (f"    {count} {cause}" for cause, count in causes)


class Workload:
    """Its step() runs again and again on a thread of its own, and asserts what it reads."""

    operations = ()  # Each must keep succeeding.
    pause_s = 1

    def __init__(self, site, record):
        self.site, self.record, self.chance = site, record, random.Random()
        self.api = site.api  # Making it asks the cluster, which a fault could prevent.

    def step(self):
        raise NotImplementedError

    def check_end(self):
        """When the cluster has healed and all steps have ended. By default, a step must succeed."""
        self.step()

    def keep_going(self, slowness):
        try:
            while not self.record.stop.is_set():
                pause_s = min(self.pause_s, 2)  # Or a rare step could fail for minutes on end.
                with suppress(FaultError):
                    self.step()
                    pause_s = self.pause_s
                self.record.stop.wait(pause_s * slowness * self.chance.uniform(0.5, 1.5))
        finally:
            self.record.stop.set()

    @contextmanager
    def trying(self, what, is_excused=comes_from_a_fault):
        """Counts the block's outcome. Raises FaultError if a fault can explain its failure."""
        try:
            yield
        except Exception as error:
            if not is_excused(error):
                raise
            self.record.failed(what, " ".join(str(error).split()) or type(error).__name__)
            raise FaultError(what) from error
        self.record.succeeded(what)

    def count(self, what, result):
        """The outcome of a command."""
        assert result.returncode in (0, 1), f"{what}: status {result.returncode}: {result.stderr}"
        if result.returncode:
            assert result.stderr, f"{what} failed with no message"
            self.record.failed(what, result.stderr)
        else:
            self.record.succeeded(what)

    def hh(self, what, *arguments):
        result = self.site.run(*arguments, status=None)
        self.count(what, result)
        if result.returncode:
            raise FaultError(f"{what}: {result.stderr}")
        return result.stdout

    def any_node(self):
        return self.chance.choice(layout(self.site))

    def connect(self, user=None):
        """Begins with another node each time, also with those that have just joined."""
        user = user or self.site
        urls = [node["url"] for node in layout(user)]
        self.chance.shuffle(urls)
        ca_file = self.site.home / "tls/ca.pem"
        return hippos.connect(urls, token=user.token, project=PROJECT, ca_file=ca_file)

    def send(self, method, path, token=None, url=None, **fields):
        api = copy.copy(self.api)
        api.token = token or self.site.token
        body = json.dumps(fields) if fields else b""
        return api.send(method, path, body, url or self.any_node()["url"])


class Progress:
    """Notices an operation that has stopped succeeding."""

    def __init__(self, record, workloads):
        self.record = record
        self.last = {what: (0, time.monotonic()) for w in workloads for what in w.operations}

    def lacking(self, goal):
        """The operations with fewer successes than `goal` gives for them."""
        for what, (count, since) in self.last.items():
            if self.record.successes[what] > count:
                self.last[what] = self.record.successes[what], time.monotonic()
            else:
                assert time.monotonic() - since < STALL_S, f"no {what} for {STALL_S} s"
        return [what for what in self.last if self.record.successes[what] < goal(what)]
