"""One HTTP connection to a node, which tells a slow node from a frozen one."""

import io
import select
import socket
import ssl
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from itertools import chain
from typing import Any

from hippos import forks

CONNECT_TIMEOUT_S = 5.0
QUIET_S = 1.0  # After this much silence, the node is probed.
PROBE_TIMEOUT_S = 3.0
MAX_IDLE_S = 20.0  # A node closes a connection that has been idle for 30 s.

ONE_PIECE_BYTES = 1 << 16
# The other end has closed or reset the connection.
HUNG_UP = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


@dataclass(frozen=True)
class Peer:
    url: str
    tls: ssl.SSLContext | None

    def undialled(self, timeout_s: float) -> HTTPConnection:
        host = self.url.partition("://")[2]
        if self.tls:
            return HTTPSConnection(host, timeout=timeout_s, context=self.tls)
        return HTTPConnection(host, timeout=timeout_s)


@dataclass(frozen=True)
class Upload:
    """A body of plain bytes, which need not be in memory all at once."""

    size: int
    pieces: Callable[[], Iterator[bytes]]  # From the start, each time that it is called.

    def __len__(self) -> int:
        return self.size


def _answers_probe(peer: Peer, timeout_s: float) -> bool:
    probe = peer.undialled(timeout_s)
    try:
        probe.request("OPTIONS", "*")
        probe.getresponse().close()
        return True
    except (OSError, HTTPException):
        return False
    finally:
        probe.close()


def _patiently(transfer: Callable[[Any], int], buffer: Any, peer: Peer, timeout_s: float) -> int:
    """Waits for a socket's send or receive while the node shows that it is alive."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            return transfer(buffer)
        except TimeoutError:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"silent for {timeout_s:g} s") from None
            if not _answers_probe(peer, min(PROBE_TIMEOUT_S, left)):
                raise TimeoutError("silent, and ignores a second connection") from None


class _PatientReader(io.RawIOBase):
    def __init__(self, sock: socket.socket, peer: Peer, timeout_s: float) -> None:
        self._socket = sock
        self._peer = peer
        self._timeout_s = timeout_s
        # http.client closes the socket before a last reply is read. This keeps it open.
        self._hold = sock.makefile("rb", buffering=0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return _patiently(self._socket.recv_into, buffer, self._peer, self._timeout_s)

    def close(self) -> None:
        self._hold.close()
        super().close()


class Connection:
    def __init__(self, peer: Peer, timeout_s: float) -> None:
        class Reply(HTTPResponse):
            def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
                super().__init__(sock, *arguments, **options)
                self.fp.close()
                self.fp = io.BufferedReader(_PatientReader(sock, peer, timeout_s))

        self._peer = peer
        self._timeout_s = timeout_s
        self._http = peer.undialled(min(CONNECT_TIMEOUT_S, timeout_s))
        self._http.response_class = Reply
        self._unsent: list[bytes] = []
        self._http.send = self._unsent.append  # type: ignore[method-assign, assignment]
        self._http.connect()
        self._socket: socket.socket = self._http.sock
        self._socket.settimeout(min(QUIET_S, timeout_s))
        forks.withhold_from_children(self._socket)
        self.idle_since = time.monotonic()

    def is_stale(self) -> bool:
        """Whether the node has closed this idle connection, or soon will."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return time.monotonic() - self.idle_since > MAX_IDLE_S or bool(poll.poll(0))

    def send(
        self, method: str, path: str, body: bytes | memoryview | Upload, headers: dict[str, str]
    ) -> HTTPResponse:
        self._http.request(method, path, None, headers | {"Content-Length": str(len(body))})
        head = self._unsent.pop()
        pieces: Iterable[bytes | memoryview]
        if isinstance(body, Upload):
            pieces = chain([head], body.pieces())
        else:  # A small request in one piece wakes the node only once.
            pieces = [head + body] if len(body) < ONE_PIECE_BYTES else [head, body]
        with suppress(*HUNG_UP):  # An early reply may say why.
            for piece in pieces:
                rest = memoryview(piece)
                while rest:
                    rest = rest[_patiently(self._socket.send, rest, self._peer, self._timeout_s) :]
        return self._http.getresponse()

    def cut(self) -> None:
        """From any thread: ends the request at both ends."""
        with suppress(OSError):
            # Closing must reset it: if the reader first empties its buffer, a node that was
            # waiting for room would hear of none, and go on waiting.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self._shut_down()

    def close(self) -> None:
        with suppress(OSError):  # A traceback that holds the reply would keep the socket open.
            self._shut_down()
        self._http.close()

    def _shut_down(self) -> None:
        # A TLS socket's own shutdown() first drops its TLS, so another thread could send in clear.
        socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
