"""Carries connections across the sandbox's wall, with a thread for each."""

import select
import selectors
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from hippos.jobs.network import Address

MAX_CONNECTIONS = 1024  # At once. Any more are reset.
CONNECT_TIMEOUT_S = 5
CHUNK_BYTES = 1 << 18

Handler = Callable[[socket.socket], None]

_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class _Flow:
    """One direction of a connection."""

    def __init__(self, source: socket.socket, sink: socket.socket) -> None:
        self.source, self.sink = source, sink
        self.is_over = False
        self.unsent = memoryview(b"")

    def advance(self) -> bool:
        """False if it must wait."""
        try:
            if not self.unsent:
                self.unsent = memoryview(self.source.recv(CHUNK_BYTES))
            if self.unsent:
                self.unsent = self.unsent[self.sink.send(self.unsent) :]
            else:
                self.is_over = True
                # A TLS socket's own shutdown() would go on without TLS.
                socket.socket.shutdown(self.sink, socket.SHUT_WR)
        except _NOT_YET:
            return False
        return True


def join(one: socket.socket, other: socket.socket) -> None:
    """Until both have finished. Raises OSError if either breaks."""
    for end in (one, other):
        end.setblocking(False)
        if end.family != socket.AF_UNIX:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            end.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    flows = [_Flow(one, other), _Flow(other, one)]
    while flows := [flow for flow in flows if not flow.is_over]:
        if sum(flow.advance() for flow in flows):
            continue
        wanted: dict[socket.socket, int] = {}
        for flow in flows:
            end, event = (
                (flow.sink, select.POLLOUT) if flow.unsent else (flow.source, select.POLLIN)
            )
            wanted[end] = wanted.get(end, 0) | event
        poll = select.poll()
        for end, events in wanted.items():
            poll.register(end, events)
        poll.poll()


def _reset(connection: socket.socket) -> None:
    """Closing it then tells the other end of a failure, not of an orderly end."""
    with suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def to_address(address: Address) -> Handler:
    def handle(connection: socket.socket) -> None:
        with socket.create_connection(address, CONNECT_TIMEOUT_S) as onward:
            try:
                join(connection, onward)
            except OSError:
                _reset(onward)
                raise

    return handle


def serve(handlers: Mapping[socket.socket, Handler]) -> None:
    """Accepts on each listener for as long as the runner lives."""
    room = threading.Semaphore(MAX_CONNECTIONS)

    def handle(handler: Handler, connection: socket.socket) -> None:
        with connection:
            try:
                handler(connection)
            except OSError:
                _reset(connection)
            finally:
                room.release()

    selector = selectors.DefaultSelector()
    for listener, handler in handlers.items():
        listener.setblocking(False)
        selector.register(listener, selectors.EVENT_READ, (listener, handler))
    while True:
        for key, _ in selector.select():
            listener, handler = key.data
            try:
                connection, _ = listener.accept()
            except OSError:
                time.sleep(0.01)  # It may be out of descriptors.
                continue
            if room.acquire(blocking=False):
                threading.Thread(target=handle, args=(handler, connection), daemon=True).start()
            else:
                _reset(connection)
                connection.close()
