"""A cluster with 100,000 users beside one with ten."""

import hmac
import json
import re
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import NoNodeError

from bench.results import Result, Samples, at_most, ratio, under
from bench.timing import Contender, expect_equal, in_milliseconds, progress, race
from bench.workspace import Settings, Workspace, open_workspace

FEW, MANY = "10 users", "100,000 users"
COUNTS = {FEW: 10, MANY: 100_000}
BATCH = 10_000
NODES = 3
PASSWORD = "a long enough password"
ZOOKEEPER_LIMIT_KIB = 1024


class Site:
    """One of the two clusters."""

    def __init__(self, workspace: Workspace, count: int) -> None:
        self.workspace = workspace
        self._admin = workspace.token_file.read_text().strip()
        self._connection = HTTPConnection(workspace.urls()[0].partition("://")[2])
        self.tokens: list[Any] = []
        self.added: list[Any] = []
        names, start = [f"person{number}" for number in range(count)], time.perf_counter()
        for first in range(0, count, BATCH):
            self.tokens += self.call("POST", "/user-batches", names=names[first : first + BATCH])
        self.filling_s = time.perf_counter() - start
        self.call("PUT", "/users/person0/password", password=PASSWORD)
        self.close()

    def close(self) -> None:
        """The next call connects again. A node closes a connection that has been idle."""
        self._connection.close()

    def call(self, method: str, path: str, token: str = "", **fields: object) -> Any:
        headers = {"Authorization": f"Bearer {token or self._admin}"}
        self._connection.request(
            method, "/v1" + path, json.dumps(fields) if fields else "", headers
        )
        reply = self._connection.getresponse()
        content = json.load(reply)
        expect_equal(f"the status of {path}, with {content}"[:400], reply.status, 200)
        return content

    def ask(self, number: int) -> bool:
        token = self.tokens[number * 7919 % len(self.tokens)]
        return bool(self.call("GET", "/me", token["secret"])["name"] == token["user"])

    def add_user(self, number: int) -> bool:
        self.added.append(self.call("POST", "/users", name=f"newcomer{number}"))
        return bool(self.added[-1]["user"] == f"newcomer{number}")

    def revoke(self, _: int) -> bool:
        return "ended_tokens" in self.call("DELETE", f"/tokens/{self.added.pop()['id']}")

    def sign_in(self, _: int) -> bool:
        return "secret" in self.call("POST", "/sign-in", user="person0", password=PASSWORD)

    def node_mib(self) -> list[float]:
        pids = self.workspace.node_pids().values()
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return [int(kib) / 1024 for kib in re.findall(r"VmRSS:\s*(\d+) kB", statuses)]

    def largest_record_kib(self) -> float:
        home = self.workspace.home
        secret = (home / "secret").read_bytes().strip()
        password = hmac.new(secret, b"zookeeper", "sha256").hexdigest()
        address = tomllib.loads((home / "node1/node.toml").read_text())["zookeeper"]
        with closing(KazooClient(address, auth_data=[("digest", f"hh:{password}")])) as client:
            client.start()
            try:
                return _largest_record(client, "/hungry-hippos") / 1024
            finally:
                client.stop()


def _largest_record(zookeeper: Any, path: str) -> int:
    try:
        children, record = zookeeper.get_children(path, include_data=True)
    except NoNodeError:
        return 0
    below = (_largest_record(zookeeper, f"{path}/{child}") for child in children)
    return max([int(record.dataLength), *below])


def _timed(
    sites: dict[str, Site], what: str, work: Callable[[Site, int], bool], runs: int, limit: float
) -> Result:
    def contender(name: str, site: Site) -> Contender:
        return Contender(name, lambda n: work(site, n), lambda ok: expect_equal(what, ok, True))

    times = in_milliseconds(race([contender(*each) for each in sites.items()], runs))
    target = at_most(limit, f"{what}, time with {MANY} against {FEW}", ratio(times, MANY, FEW))
    return Result(what, "ms", times, [target], baseline=FEW)


def _starts(sites: dict[str, Site], runs: int) -> Samples:
    def contender(name: str, workspace: Workspace) -> Contender:
        def stop(_: object) -> None:
            workspace.hh("node", "stop", f"node{NODES}")

        stop(None)
        return Contender(name, lambda _: workspace.hh("node", "start", f"node{NODES}"), stop)

    return race([contender(name, site.workspace) for name, site in sites.items()], runs)


def measure(settings: Settings) -> Iterator[Result]:
    with ExitStack() as stack:
        sites = {}
        for name, count in COUNTS.items():
            progress(f"adding {name}")
            workspace = stack.enter_context(open_workspace(NODES))
            sites[name] = stack.enter_context(closing(Site(workspace, count)))
        runs = settings.runs or 21
        yield _timed(sites, "a request with a token", Site.ask, 50 * runs, 1.5)
        yield _timed(sites, "adding a user", Site.add_user, runs, 3)
        yield _timed(sites, "revoking a token", Site.revoke, runs, 3)
        yield _timed(sites, "a sign-in with a password", Site.sign_in, runs, 1.5)

        memory = {name: site.node_mib() for name, site in sites.items()}
        target = under(512, f"a node's memory with {MANY}", max(memory[MANY]), " MiB")
        filling = f"adding {MANY} took {sites[MANY].filling_s:.1f} s"
        yield Result("a node's resident memory", "MiB", memory, [target], [filling], FEW)
        records = {name: [site.largest_record_kib()] for name, site in sites.items()}
        target = under(ZOOKEEPER_LIMIT_KIB / 2, f"a record with {MANY}", records[MANY][0], " KiB")
        yield Result("the largest ZooKeeper record", "KiB", records, [target], baseline=FEW)
        yield Result("a node's start", "s", _starts(sites, settings.runs or 5), baseline=FEW)
