"""Keeps vacuum from removing the versions that are being read, by /v1/holds."""

import threading
import weakref
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from typing import Any, Self

from hippos import errors, forks
from hippos.nodes import Cancelled, Nodes, Unreachable

PAUSE_S = 0.5  # After no node has taken the hold.
MAX_LINE_BYTES = 4096


class _Keeper:
    """Keeps one request open on some node, and moves it when that node fails."""

    def __init__(self, nodes: Nodes, table_id: str, version: int) -> None:
        self._nodes = nodes.scope()
        self._request = {"table_id": table_id, "version": version}
        self._stopped = threading.Event()
        self._open = ExitStack()

    def start(self) -> None:
        reply = self._take(resume=False)
        threading.Thread(target=self._keep, args=[reply], name="hippos-hold", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._nodes.cancel()

    def _take(self, resume: bool) -> HTTPResponse | None:
        """None if no node can: a read without a hold is never wrong, so it may go on."""
        body = self._request | {"resume": resume}
        for url in self._nodes.in_order([*self._nodes.address.urls, *self._nodes.members]):
            try:
                return self._open.enter_context(self._nodes.request(url, "POST", "/v1/holds", body))
            except errors.Error as error:
                if isinstance(error, errors.Terminal):
                    raise
        return None

    def _keep(self, reply: HTTPResponse | None) -> None:
        with suppress(Cancelled, errors.Refused):  # If the version is gone, the read will say so.
            while True:
                if reply is None:
                    self._stopped.wait(PAUSE_S)
                else:
                    with suppress(Unreachable), self._open:
                        while reply.readline(MAX_LINE_BYTES):
                            pass
                reply = self._take(resume=True)


class _Share:
    """Its keeper stops when the last reference to it goes."""

    def __init__(self, keeper: _Keeper) -> None:
        self.stop = weakref.finalize(self, forks.only_here(keeper.stop))


_Shares = weakref.WeakValueDictionary[tuple[str, int], _Share]


class Hold:
    """Lasts until it is released or collected. A copy in another process holds nothing."""

    def __init__(self, share: _Share | None = None) -> None:
        self._share = share

    def __reduce__(self) -> tuple[Any, ...]:
        return Hold, ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def is_held(self) -> bool:
        return self._share is not None

    def release(self) -> None:
        self._share = None


class Holds:
    """Thread-safe. Reads of one version share a connection, as a program may open thousands."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._shares: forks.PerProcess[_Shares] = forks.PerProcess(weakref.WeakValueDictionary)

    def take(self, table_id: str, version: int) -> Hold:
        """Raises NotFound if the version has expired."""
        shares = self._shares.get()
        share = shares.get((table_id, version))
        if share is None or not share.stop.alive:
            keeper = _Keeper(self._nodes, table_id, version)
            share = _Share(keeper)
            try:
                keeper.start()
            except BaseException:
                share.stop()
                raise
            shares[table_id, version] = share
        return Hold(share)

    def close(self) -> None:
        for reference in self._shares.get().valuerefs():
            if share := reference():
                share.stop()
