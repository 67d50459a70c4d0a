"""HTTP to a cluster's nodes: kept connections, timeouts and the choice of the next node."""

import json
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Any

from hippos import errors
from hippos.address import Address, normal_url
from hippos.connection import Connection

Json = dict[str, Any]

SUSPICION_S = 10.0  # A node that could not be reached is tried last for this long.
MAX_IDLE_CONNECTIONS = 8  # For each node.
MAX_ERROR_BYTES = 1 << 20


class Unreachable(errors.Unavailable):
    """One connection failed, which says less than an error that a node sent."""


class Nodes:
    """Thread-safe."""

    def __init__(self, address: Address, timeout_s: float) -> None:
        self.address = address
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._idle: dict[str, list[Connection]] = {}
        self._failed_at: dict[str, float] = {}

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, {}
        for connections in idle.values():
            for connection in connections:
                connection.close()

    def in_order(self, preferred: Iterable[str] = ()) -> list[str]:
        urls = dict.fromkeys([*map(normal_url, preferred), *self.address.urls])
        since = time.monotonic() - SUSPICION_S
        return sorted(urls, key=lambda url: self._failed_at.get(url, since) > since)

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        """Asks each node in turn, so the request must be safe to repeat."""
        failover = Failover(self.in_order())
        while True:
            try:
                with self.request(failover.url, method, path, body) as reply:
                    return json.load(reply)
            except errors.Error as error:
                failover.move_on(error)

    @contextmanager
    def request(
        self, url: str, method: str, path: str, body: Json | None = None
    ) -> Iterator[HTTPResponse]:
        """Yields a successful reply. A broken connection raises Unreachable, also in the block."""
        connection = None
        try:
            connection, reply = self._send(url, method, path, body)
            if reply.status != 200:
                raise _error_in(reply, url)
            yield reply
            if not reply.read(1) and not reply.will_close and self._keep(url, connection):
                connection = None
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            self._failed_at[url] = time.monotonic()
            raise Unreachable(f"{url}: {str(error) or type(error).__name__}") from error
        finally:
            if connection:
                connection.close()

    def _send(
        self, url: str, method: str, path: str, body: Json | None
    ) -> tuple[Connection, HTTPResponse]:
        payload = None if body is None else json.dumps(body).encode()
        headers = {
            "Authorization": f"Bearer {self.address.token}",
            "Content-Type": "application/json",
        }
        while True:
            with self._lock:
                kept = self._idle[url].pop() if self._idle.get(url) else None
            connection = kept or Connection(url, self._timeout_s)
            try:
                return connection, connection.send(method, path, payload, headers)
            except BaseException as error:
                connection.close()
                # A node may have closed a kept connection long ago.
                if not (kept and isinstance(error, ConnectionError)):
                    raise

    def _keep(self, url: str, connection: Connection) -> bool:
        with self._lock:
            idle = self._idle.setdefault(url, [])
            if len(idle) >= MAX_IDLE_CONNECTIONS:
                return False
            idle.append(connection)
            return True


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
        if not error.try_another_node:
            raise error
        self._failures.append(error)
        self._index += 1
        if len(self._failures) < len(self._urls):
            return
        for failure in self._failures:
            if not isinstance(failure, Unreachable):
                raise failure
        causes = "; ".join(map(str, self._failures))
        raise errors.Unavailable(
            f"no node answers ({causes}); see `hh status`, or start a local cluster with `hh up`"
        )


def _error_in(reply: HTTPResponse, url: str) -> errors.Error:
    try:
        return errors.from_reply(json.loads(reply.read(MAX_ERROR_BYTES))["error"])
    except (ValueError, KeyError, TypeError):
        return Unreachable(f"{url}: HTTP {reply.status}, and not in a node's words")
