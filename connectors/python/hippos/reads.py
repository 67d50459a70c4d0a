"""Remembers which reads some rows came from, so that publishing them cannot undo a later commit.

A publish learns of a read in one of two ways. What a read returns is marked with it, by identity.
And a read that is opened or advanced while a publish pulls from its source is noted, but only on
that thread: what other threads read has nothing to do with the publish.
"""

import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from hippos import forks
from hippos.acting import fold
from hippos.nodes import Nodes

_Rows = TypeVar("_Rows")


@dataclass(frozen=True)
class Read:
    cluster: str
    table_id: str
    table: str  # As the nodes spell it.
    version: int  # The latest when the read was opened, even if it reads an earlier one.


@dataclass(frozen=True)
class Stream:
    """An open sql_stream(). `position` changes when it has been read to its end."""

    reads: Collection[Read]
    position: Callable[[], object]
    process: forks.Process = field(default_factory=forks.this_process)


_marks: dict[int, tuple[weakref.ref[object], Collection[Read]]] = {}
_noted: ContextVar[set[Read] | None] = ContextVar("hippos_noted", default=None)
_streams: ContextVar[tuple[Stream, ...]] = ContextVar("hippos_streams", default=())


def mark(rows: _Rows, reads: Collection[Read]) -> _Rows:
    """Frames cannot be hashed, and whatever is stored in them would be copied to their files."""
    key, marks = id(rows), _marks
    marks[key] = weakref.ref(rows, lambda _: marks.pop(key, None)), reads
    return rows


def marked(rows: object) -> Collection[Read] | None:
    reference, reads = _marks.get(id(rows), (None, None))
    return reads if reference and reference() is rows else None


def note(reads: Iterable[Read]) -> None:
    if (noted := _noted.get()) is not None:
        noted.update(reads)


@contextmanager
def noting() -> Iterator[set[Read]]:
    noted: set[Read] = set()
    before = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(before)


@contextmanager
def streaming(stream: Stream) -> Iterator[None]:
    _streams.set((*_streams.get(), stream))
    try:
        yield
    finally:  # In generators, blocks may end in any order.
        _streams.set(tuple(other for other in _streams.get() if other is not stream))


def pulled(source: Iterable[_Rows]) -> Iterator[_Rows]:
    """For an iterator of the caller's, which may fetch from a stream unseen, or even fork."""
    process = forks.this_process()
    items = iter(source)
    while True:
        positions = [(each, each.position()) for each in _streams.get() if each.process == process]
        item = list(islice(items, 1))
        if forks.this_process() != process:
            raise forks.inherited("this publish", "end the child instead of returning to it")
        for stream, position in positions:
            if stream.position() != position:
                note(stream.reads)
        if not item:
            return
        yield item.pop()


def base(reads: Iterable[Read], nodes: Nodes, table_id: str | None, table: str) -> Read | None:
    """The oldest read of a table: by id, as it may have been renamed, or by name, as it may have
    been made again."""
    alike = [read for read in reads if read.table_id == table_id or fold(read.table) == fold(table)]
    here = [read for read in alike if read.cluster == nodes.cluster_id()]
    return min(here, key=lambda read: (read.table_id == table_id, read.version), default=None)
