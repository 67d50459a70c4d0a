"""Ends unfinished scans before Python exits.

A finalising interpreter kills any thread that wants its lock. If that thread is inside Arrow's
C++, as our readers and other libraries' read-ahead threads are, the process aborts.
"""

import atexit
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from hippos.forks import PerProcess
from hippos.nodes import Cancelled

STOP_TIMEOUT_S = 5.0
RELEASE_S = 0.1  # Another library's thread gives no sign of having let go of a stream.

_Item = TypeVar("_Item")

_stops = PerProcess[dict[object, Callable[[], None]]](dict)
_threads = PerProcess[set[threading.Thread]](set)


@contextmanager
def stopped_at_exit(stop: Callable[[], None]) -> Iterator[None]:
    key, stops = object(), _stops.get()
    stops[key] = stop
    try:
        yield
    finally:
        del stops[key]


def start_reader(read: Callable[[], None]) -> None:
    """A daemon, because Python waits for other threads before anything could stop them."""

    def run() -> None:
        try:
            read()
        finally:
            _threads.get().discard(thread)

    thread = threading.Thread(target=run, name="hippos-scan", daemon=True)
    _threads.get().add(thread)
    thread.start()


def for_foreign_threads(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    busy = threading.Lock()
    stopped = threading.Event()

    def stop() -> None:
        stopped.set()
        if busy.acquire(timeout=STOP_TIMEOUT_S):
            busy.release()

    with closing(items), stopped_at_exit(stop):
        while True:
            with busy:
                if stopped.is_set():
                    raise Cancelled("Python is exiting")
                item = next(items, None)
            if item is None:
                return
            yield item


@atexit.register
def _stop_all() -> None:
    stops = list(_stops.get().values())
    for stop in reversed(stops):  # Inner ones first: they are what the outer ones wait for.
        stop()
    deadline = time.monotonic() + STOP_TIMEOUT_S
    for thread in list(_threads.get()):
        if thread.is_alive():
            thread.join(deadline - time.monotonic())
    if stops:
        time.sleep(RELEASE_S)
