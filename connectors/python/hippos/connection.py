"""One HTTP connection to a node, which tells a slow node from a frozen one."""

import io
import socket
import time
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any

CONNECT_TIMEOUT_S = 5.0
QUIET_S = 1.0  # After this much silence, the node is probed.
PROBE_TIMEOUT_S = 3.0


def _undialled(url: str, timeout_s: float) -> HTTPConnection:
    scheme, _, host = url.partition("://")
    return (HTTPSConnection if scheme == "https" else HTTPConnection)(host, timeout=timeout_s)


def _answers_probe(url: str, timeout_s: float) -> bool:
    probe = _undialled(url, timeout_s)
    try:
        probe.request("OPTIONS", "*")
        probe.getresponse().close()
        return True
    except (OSError, HTTPException):
        return False
    finally:
        probe.close()


class _PatientReader(io.RawIOBase):
    """Waits for a reply's bytes while the node shows that it is alive."""

    def __init__(self, sock: socket.socket, url: str, timeout_s: float) -> None:
        self._socket = sock
        self._url = url
        self._timeout_s = timeout_s
        # http.client closes the socket before a last reply is read. This keeps it open.
        self._hold = sock.makefile("rb", buffering=0)
        sock.settimeout(min(QUIET_S, timeout_s))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        deadline = time.monotonic() + self._timeout_s
        while True:
            try:
                return self._socket.recv_into(buffer)
            except TimeoutError:
                left = deadline - time.monotonic()
                if left <= 0:
                    raise TimeoutError(f"silent for {self._timeout_s:g} s") from None
                if not _answers_probe(self._url, min(PROBE_TIMEOUT_S, left)):
                    raise TimeoutError("silent, and ignores a second connection") from None

    def close(self) -> None:
        self._hold.close()
        super().close()


class Connection:
    def __init__(self, url: str, timeout_s: float) -> None:
        class Reply(HTTPResponse):
            def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
                super().__init__(sock, *arguments, **options)
                self.fp.close()
                self.fp = io.BufferedReader(_PatientReader(sock, url, timeout_s))

        self._timeout_s = timeout_s
        self._http = _undialled(url, min(CONNECT_TIMEOUT_S, timeout_s))
        self._http.response_class = Reply
        self._http.connect()

    def send(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> HTTPResponse:
        self._http.sock.settimeout(self._timeout_s)
        self._http.request(method, path, body, headers)
        return self._http.getresponse()

    def close(self) -> None:
        self._http.close()
