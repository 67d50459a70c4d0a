"""One open transaction: its heartbeat, and the attempts that carry its rows."""

import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Self

from hippos import errors, forks
from hippos.address import normal_url
from hippos.nodes import Body, Json, Nodes, Unreachable
from hippos.publish.columns import Matcher
from hippos.publish.pieces import Piece, serialise

HEARTBEAT_S = 10.0
MAX_REQUESTS_IN_FLIGHT = 6
MAX_REQUEST_BYTES = 16 << 20
MAX_REQUESTS_A_PIECE = 256


class Setback(Exception):
    """A failure in the cluster that another try may avoid. The input's own are never this."""

    def __init__(self, error: errors.Error) -> None:
        self.error = error


class AttemptLost(Setback):
    pass


class TransactionLost(Setback):
    pass


def _is_final(error: errors.Error) -> bool:
    return isinstance(error, errors.Invalid | errors.Unauthenticated | errors.Forbidden)


class Transaction:
    """Leaving the `with` block aborts it, unless it was committed."""

    def __init__(self, nodes: Nodes, opened: Json) -> None:
        self._nodes = nodes
        self._url = normal_url(opened["url"])
        self._path = f"/v1/transactions/{opened['transaction']}"
        self._ended = threading.Event()
        self._committed = False
        self._process = forks.this_process()

    def __enter__(self) -> Self:
        threading.Thread(target=self._beat, name="hippos-heartbeat", daemon=True).start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if forks.this_process() != self._process:
            return
        self._ended.set()
        unreachable = isinstance(error, TransactionLost) and isinstance(error.error, Unreachable)
        if not self._committed and not unreachable:
            with suppress(errors.Error):  # Then it expires.
                self._nodes.call_once(self._url, "DELETE", self._path)

    def _beat(self) -> None:
        while not self._ended.wait(HEARTBEAT_S):
            with suppress(errors.Error):  # The next step finds out what went wrong.
                self._nodes.call_once(self._url, "POST", f"{self._path}/heartbeat", {})

    def _ask(
        self, method: str, step: str, body: Body, lost: type[Setback], slow: bool = False
    ) -> Any:
        call = self._nodes.call_patiently if slow else self._nodes.call_once
        try:
            return call(self._url, method, f"{self._path}/{step}", body)
        except errors.Error as error:
            if _is_final(error):
                raise
            raise (TransactionLost if isinstance(error, Unreachable) else lost)(error) from None

    def send_slice(
        self, number: int, pieces: Iterator[Piece], matcher: Matcher
    ) -> tuple[Any, list[int]]:
        """Makes one attempt, and returns it with the rows of each piece that it took."""
        started = self._ask("POST", "attempts", {"slice": number}, TransactionLost)
        attempt = started["attempt"]
        try:
            sent = self._send_pieces(attempt, started["urls"], pieces, matcher)
            self._ask("POST", f"attempts/{attempt}/finish", {"rows": sum(sent)}, AttemptLost)
        except AttemptLost:
            with suppress(AttemptLost, errors.Error):
                self._ask("DELETE", f"attempts/{attempt}", None, AttemptLost)
            raise
        return attempt, sent

    def _send_pieces(
        self, attempt: str, urls: list[str], pieces: Iterator[Piece], matcher: Matcher
    ) -> list[int]:
        urls = [normal_url(url) for url in urls]
        urls = [url for url in urls if not self._nodes.is_suspect(url)] or urls
        sent: list[int] = []
        flying: set[Future[None]] = set()

        def land(most_left: int) -> None:
            while True:
                timeout = None if len(flying) > most_left else 0
                for done in wait(flying, timeout, FIRST_COMPLETED).done:
                    flying.remove(done)
                    done.result()
                if len(flying) <= most_left:
                    return

        pool = ThreadPoolExecutor(MAX_REQUESTS_IN_FLIGHT, "hippos-publish")
        try:
            with self._nodes.cancellable() as nodes:
                for piece in pieces:
                    land(MAX_REQUESTS_IN_FLIGHT - 1)
                    url = urls[len(sent) % len(urls)]
                    flying.add(
                        pool.submit(_send_piece, nodes, url, attempt, len(sent), piece, matcher)
                    )
                    sent.append(piece.rows)
                land(0)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return sent

    def commit(self, body: Json, slow: bool) -> Json:
        """A commit is `slow`, and may take any time, if it has to search the table."""
        reply: Json = self._ask("POST", "commit", body, TransactionLost, slow)
        self._committed = True
        return reply


def _bodies(rows: Any) -> Iterator[memoryview]:
    """Nearly always one; a table's types can be wider than the input's."""
    body = serialise(rows)
    if len(body) <= MAX_REQUEST_BYTES:
        yield body
    elif rows.num_rows == 1:
        raise errors.Invalid(f"a row takes {len(body):,} bytes, over the limit of 16 MiB")
    else:
        yield from _bodies(rows.slice(0, rows.num_rows // 2))
        yield from _bodies(rows.slice(rows.num_rows // 2))


def _send_piece(
    nodes: Nodes, url: str, attempt: str, number: int, piece: Piece, matcher: Matcher
) -> None:
    bodies = _bodies(matcher.convert(piece.load()))
    for place, body in enumerate(bodies, 1 + number * MAX_REQUESTS_A_PIECE):
        try:
            nodes.call_once(url, "POST", f"/v1/attempts/{attempt}/rows?piece={place}", body)
        except errors.Error as error:
            if _is_final(error):
                raise
            raise AttemptLost(error) from None
