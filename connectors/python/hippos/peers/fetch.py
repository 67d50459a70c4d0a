"""GET requests to a peer. They carry no token, follow no redirect, and end by a deadline."""

import io
import json
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, Self

from hippos import errors
from hippos.address import is_https, normal_url
from hippos.one_request import Json

CONNECT_TIMEOUT_S = 5.0
MAX_ERROR_BYTES = 1 << 16
MAX_QUOTED_CHARACTERS = 300


class PeerFault(errors.Unavailable):
    """The message goes on from "the peer NAME"."""


class PeerLacks(PeerFault):
    """It has no such public table or version."""


@dataclass(frozen=True)
class Peer:
    name: str
    url: str
    ca: str  # PEM, or empty for the system's CAs.

    @classmethod
    def from_json(cls, peer: Json) -> Self:
        return cls(peer["name"], peer["url"], peer.get("ca") or "")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.restart(seconds)

    def restart(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def left_s(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise TimeoutError
        return left


class _TimedReader(io.RawIOBase):
    """A socket's own timeout starts again with each byte, so a trickle would never end."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self._socket, self._deadline = sock, deadline
        # http.client closes the socket before a last reply is read. This keeps it open.
        self._hold = sock.makefile("rb", buffering=0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._socket.settimeout(self._deadline.left_s())
        return self._socket.recv_into(buffer)

    def close(self) -> None:
        self._hold.close()
        super().close()


def quoted(text: object) -> str:
    """A peer's words, fit for one line of a message of ours."""
    return "".join(c if c.isprintable() else " " for c in str(text)[:MAX_QUOTED_CHARACTERS])


def _connection(peer: Peer, deadline: Deadline) -> HTTPConnection:
    class Reply(HTTPResponse):
        def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
            super().__init__(sock, *arguments, **options)
            self.fp.close()
            self.fp = io.BufferedReader(_TimedReader(sock, deadline))

    try:
        url = normal_url(peer.url)
    except errors.Invalid:
        raise PeerFault("has a URL that is not like https://db1:7421; add it again") from None
    host = url.partition("://")[2]
    connection = HTTPConnection(host, timeout=CONNECT_TIMEOUT_S)
    if is_https(url):
        context = ssl.create_default_context(cadata=peer.ca or None)
        connection = HTTPSConnection(host, timeout=CONNECT_TIMEOUT_S, context=context)
    connection.response_class = Reply
    return connection


def _refusal(reply: HTTPResponse) -> PeerFault:
    """Never with the peer's own code: its "unauthenticated" is not about our caller's token."""
    try:
        error = json.loads(reply.read(MAX_ERROR_BYTES))["error"]
        kind = PeerLacks if error["code"] == "not_found" else PeerFault
        return kind(f"answered: {quoted(error['message'])}")
    except (ValueError, LookupError, TypeError, RecursionError):
        return PeerFault(f"answered with the status {reply.status}; check its URL")


@contextmanager
def get(peer: Peer, path: str, deadline: Deadline) -> Iterator[HTTPResponse]:
    """Yields a successful reply. A broken connection raises PeerFault, also in the block."""
    try:
        with closing(_connection(peer, deadline)) as connection:
            connection.request("GET", path)
            with connection.getresponse() as reply:
                if reply.status != 200:
                    raise _refusal(reply)
                yield reply
    except TimeoutError:
        raise PeerFault("did not answer in time") from None
    except ssl.SSLCertVerificationError as error:
        raise PeerFault(
            f"has a certificate that is not trusted ({error.verify_message}); "
            "check its URL, and give its CA to `hh peer add --ca-file`"
        ) from None
    except (OSError, HTTPException, UnicodeError) as error:
        raise PeerFault(f"cannot be reached, or broke off: {quoted(error)}") from None


def get_json(peer: Peer, path: str, timeout_s: float, max_bytes: int) -> Any:
    with get(peer, path, Deadline(timeout_s)) as reply:
        body = reply.read(max_bytes + 1)
    if len(body) > max_bytes:
        raise PeerFault(f"answered with more than {max_bytes >> 20} MiB")
    try:
        content = json.loads(body)
        # Python also reads NaN and halves of characters, which the node would not.
        json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise PeerFault("did not answer with valid JSON; check its URL") from None
    return content
