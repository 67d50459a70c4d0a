"""HTTP to a cluster's nodes: kept connections, timeouts and the choice of the next node."""

import copy
import json
import math
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from http.client import HTTPException, HTTPResponse
from typing import Any, Self
from urllib.parse import parse_qs, quote

from hippos import errors
from hippos.acting import Acting
from hippos.address import Address, is_https, normal_url
from hippos.connection import HUNG_UP, Connection, Peer, Upload
from hippos.forks import PerProcess
from hippos.tls import client_context, handshake_fault

Json = dict[str, Any]
Body = Json | memoryview | Upload | None  # A memoryview is an Arrow IPC stream.
Decode = Callable[[HTTPResponse], Any]

SUSPICION_S = 10.0  # A node that could not be reached is tried last for this long.
MAX_IDLE_CONNECTIONS = 8  # For each node.
MAX_ERROR_BYTES = 1 << 20
# A node of 0.1.0 would carry a request out as if it had no such field.
IGNORED_BY_OLD_NODES = ("if_version", "primary_key", "based_on", "removals")


class Unreachable(errors.Unavailable):
    """One connection failed, which says less than an error that a node sent."""


class Untrusted(Unreachable):
    """A TLS handshake failed for a reason that the message explains. Nothing was sent."""


class Cancelled(errors.Terminal):
    """Ends a thread whose result nobody waits for any more."""


def given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


class Nodes:
    """Thread-safe. After a fork, or when unpickled, it makes connections of its own."""

    def __init__(self, address: Address, timeout_s: float) -> None:
        self.address = address
        self.acting = Acting(address.project)
        self._tls = PerProcess(partial(client_context, address.ca_file))
        if address.uses_tls:
            self._tls.get()  # So that connect() reports a bad CA file.
        self._cluster_id: str | None = None
        self.members: list[str] = []  # Every node's URL, as the last plan gave them.
        self._timeout_s = timeout_s
        # Reentrant, because the garbage collector may close an abandoned scan at any point.
        self._lock = PerProcess(threading.RLock)
        self._idle: PerProcess[dict[str, list[Connection]]] = PerProcess(dict)
        self._failed_at: PerProcess[dict[str, float]] = PerProcess(dict)
        self._in_use: PerProcess[set[Connection]] = PerProcess(set)
        self._cancelled = False

    def close(self) -> None:
        with self._lock.get():
            while idle := self._idle.get():
                for connection in idle.popitem()[1]:
                    connection.close()

    def scope(self) -> Self:
        """Shares the kept connections, but its cancel() cuts only its own requests."""
        scope = copy.copy(self)
        scope._in_use = PerProcess(set)
        return scope

    @contextmanager
    def cancellable(self) -> Iterator[Self]:
        """For other threads' requests. Leaving the block cuts them, which stops the nodes too."""
        scope = self.scope()
        try:
            yield scope
        finally:
            scope.cancel()

    def cancel(self) -> None:
        with self._lock.get():
            self._cancelled = True
            for connection in self._in_use.get():
                connection.cut()

    def is_suspect(self, url: str) -> bool:
        return time.monotonic() - self._failed_at.get().get(url, -math.inf) < SUSPICION_S

    def in_order(self, preferred: Iterable[str] = ()) -> list[str]:
        urls = dict.fromkeys([*map(normal_url, preferred), *self.address.urls])
        return sorted(urls, key=self.is_suspect)

    def call(
        self, method: str, path: str, body: Json | None = None, decode: Decode = json.load
    ) -> Any:
        """Asks each node in turn, so the request must be safe to repeat."""
        return self._first_answer(method, path, body, decode)[1]

    def call_on_table(
        self,
        method: str,
        path: str,
        body: Json | None,
        acts_in: Callable[[Json], str],
        decode: Decode = json.load,
    ) -> Json:
        """As call, and settles the acting project on the one that `acts_in` finds in the reply."""
        was_open = self.acting.project is None
        reply: Json = self.call(method, path, body, decode)
        if was_open and not self.acting.settle(acts_in(reply)):
            # Another thread chose first.
            return self.call_on_table(method, path, body, acts_in, decode)
        return reply

    def cluster_id(self) -> str:
        if self._cluster_id is None:
            self._cluster_id = str(self.call("GET", "/v1/cluster")["id"])
        return self._cluster_id

    def find_live(self) -> str:
        """The URL of a node that has just answered, for a request that cannot be repeated."""
        return self._first_answer("GET", "/v1/cluster", None)[0]

    def _first_answer(
        self, method: str, path: str, body: Json | None, decode: Decode = json.load
    ) -> tuple[str, Any]:
        failover = Failover(self.in_order())
        while True:
            try:
                with self.request(failover.url, method, path, body) as reply:
                    return failover.url, decode(reply)
            except errors.Error as error:
                failover.move_on(error)

    @contextmanager
    def patient(self) -> Iterator[Self]:
        """For work of any length: it waits for as long as the node answers probes."""
        patient = copy.copy(self)
        patient._timeout_s, patient._idle = math.inf, PerProcess(dict)
        try:
            yield patient
        finally:
            patient.close()

    def call_patiently(self, url: str, method: str, path: str, body: Body = None) -> Any:
        with self.patient() as patient:
            return patient.call_once(url, method, path, body)

    def call_once(self, url: str, method: str, path: str, body: Body = None) -> Any:
        """Asks one node, and never sends the request twice."""
        with self.request(url, method, path, body, repeatable=False) as reply:
            return json.load(reply)

    @contextmanager
    def request(
        self, url: str, method: str, path: str, body: Body = None, *, repeatable: bool = True
    ) -> Iterator[HTTPResponse]:
        """Yields a successful reply. A broken connection raises Unreachable, also in the block."""
        self._refuse_old_node(url, path, body)
        connection = None
        reusable = False
        try:
            connection, reply = self._send(url, method, path, body, repeatable)
            if reply.status != 200:
                raise _error_in(reply, url)
            yield reply
            reusable = not reply.read(1) and not reply.will_close
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            if self._cancelled:
                raise Cancelled from None
            self._failed_at.get()[url] = time.monotonic()
            if fault := handshake_fault(error, self.address.ca_file):
                raise Untrusted(f"{url}: {fault}") from error
            raise Unreachable(f"{url}: {str(error) or type(error).__name__}") from error
        finally:
            if connection:
                self._release(url, connection, reusable)

    def _refuse_old_node(self, url: str, path: str, body: Body) -> None:
        fields = body if isinstance(body, dict) else parse_qs(path.partition("?")[2])
        if field := next((name for name in IGNORED_BY_OLD_NODES if name in fields), None):
            with self.request(url, "GET", "/v1/cluster") as reply:
                about = json.load(reply)
            if "release" not in about:
                raise errors.Unavailable(
                    f"{field} must wait until every node has been upgraded, "
                    f"and {about['node']} has not"
                )

    def _send(
        self, url: str, method: str, path: str, body: Body, repeatable: bool
    ) -> tuple[Connection, HTTPResponse]:
        headers = {"Authorization": f"Bearer {self.address.token}"}
        if project := self.acting.project:
            headers["X-HH-Project"] = quote(project, safe="")
        payload: bytes | memoryview | Upload
        if isinstance(body, memoryview):
            payload, headers["Content-Type"] = body, "application/vnd.apache.arrow.stream"
        elif isinstance(body, Upload):
            payload, headers["Content-Type"] = body, "application/octet-stream"
        else:
            payload = b"" if body is None else json.dumps(body).encode()
            headers["Content-Type"] = "application/json"
        while True:
            if self._cancelled:
                raise Cancelled
            kept = self._take_idle(url)
            connection = kept or Connection(Peer(url, self._tls_for(url)), self._timeout_s)
            try:
                with self._lock.get():
                    if self._cancelled:
                        raise Cancelled
                    self._in_use.get().add(connection)
                return connection, connection.send(method, path, payload, headers)
            except BaseException as error:
                self._release(url, connection, reusable=False)
                # A node may have closed a kept connection just now.
                if not (repeatable and kept and isinstance(error, HUNG_UP)):
                    raise

    def _tls_for(self, url: str) -> ssl.SSLContext | None:
        if is_https(url):
            return self._tls.get()
        if self.address.uses_tls:
            raise errors.Invalid(
                f"the cluster names {url}, but a client that starts with https:// never goes on "
                "without TLS; give every node a certificate"
            )
        return None

    def _take_idle(self, url: str) -> Connection | None:
        with self._lock.get():
            while idle := self._idle.get().get(url):
                connection = idle.pop()
                if not connection.is_stale():
                    return connection
                connection.close()
        return None

    def _release(self, url: str, connection: Connection, reusable: bool) -> None:
        with self._lock.get():
            self._in_use.get().discard(connection)
            idle = self._idle.get().setdefault(url, [])
            if reusable and not self._cancelled and len(idle) < MAX_IDLE_CONNECTIONS:
                connection.idle_since = time.monotonic()
                idle.append(connection)
            else:
                connection.close()


class Failover:
    """Walks through the nodes that can serve one request."""

    def __init__(self, urls: list[str]) -> None:
        self._urls = urls
        self._index = 0
        self._failures: list[errors.Error] = []

    @property
    def url(self) -> str:
        return self._urls[self._index % len(self._urls)]

    def made_progress(self) -> None:
        """Gives every node another chance: a long read can outlast several restarts."""
        self._failures.clear()

    def move_on(self, error: errors.Error) -> None:
        """Raises if no other node is worth trying."""
        if isinstance(error, errors.Terminal):
            raise error
        self._failures.append(error)
        self._index += 1
        if len(self._failures) < len(self._urls):
            return
        for failure in self._failures:
            if not isinstance(failure, Unreachable):
                raise failure
        for failure in self._failures:
            if isinstance(failure, Untrusted):
                raise failure
        causes = "; ".join(map(str, self._failures))
        stopped = (isinstance(each.__cause__, ConnectionRefusedError) for each in self._failures)
        if len(self._failures) > 1 and all(stopped):
            causes = f"nothing listens at {self.url}, nor at the others"
        remedy = "see `hh status`, or start a local cluster with `hh up`"
        if isinstance(error.__cause__, ConnectionResetError) and not is_https(self.url):
            remedy = "see `hh status`, and write https:// if the nodes have TLS"
        raise errors.Unavailable(f"no node answers ({causes}); {remedy}")


def _error_in(reply: HTTPResponse, url: str) -> errors.Error:
    try:
        return errors.from_reply(json.loads(reply.read(MAX_ERROR_BYTES))["error"])
    except (ValueError, KeyError, TypeError):
        return Unreachable(f"{url}: HTTP {reply.status}, and not in a node's words")
