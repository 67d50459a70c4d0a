"""Cuts the input into pieces of one request each, and keeps them so that any can be sent again."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from hippos import forks
from hippos.errors import MAKE_ROOM, Error, Invalid
from hippos.publish.casts import make_plain, plain_type
from hippos.publish.frames import Source, open_frame
from hippos.publish.nesting import inner_arrays, inner_fields

PIECE_BYTES = 4 << 20
MAX_PIECE_ROWS = 1 << 17
MAX_PIECE_BATCHES = 1024  # Tiny batches take far more memory than their rows.
UNSPOOLED_BYTES = 32 << 20  # A stream this small never touches the disk.


@dataclass(frozen=True)
class Piece:
    rows: int
    bytes: int
    load: Callable[[], pa.RecordBatch]  # With plain types. Any thread may call it.


def serialise(rows: pa.RecordBatch) -> memoryview:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_batch(rows)
    return memoryview(sink.getvalue()).cast("B")


def _lengths(array: pa.Array) -> pa.Array | None:
    """Each value's bytes, if they vary."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        lengths = _lengths(array.dictionary)
        return None if lengths is None else lengths.take(array.indices)
    if pa.types.is_run_end_encoded(kind):
        return _lengths(pc.run_end_decode(array))
    if isinstance(array, pa.ExtensionArray):
        return _lengths(array.storage)
    if kind in (pa.string_view(), pa.binary_view()) and len(array):
        # Arrow has no kernel for this. A view is four words, of which the first is the length.
        count = 4 * len(array)
        buffers = [None, array.buffers()[1]]
        words = pa.Array.from_buffers(pa.int32(), count, buffers, offset=4 * array.offset)
        return pc.list_element(pa.FixedSizeListArray.from_arrays(words, 4), 0)
    varies = kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    return pc.binary_length(array) if varies or pa.types.is_fixed_size_binary(kind) else None


def _weight(array: pa.Array) -> int:
    """About its size once plain. `nbytes` misses what dictionaries and views repeat."""
    if inner_fields(array.type):
        return 8 * len(array) + sum(map(_weight, inner_arrays(array)))
    lengths = _lengths(array)
    varying: int = 0 if lengths is None else max(pc.sum(lengths).as_py() or 0, 0)
    return 8 * len(array) + varying


def _cut(rows: pa.RecordBatch) -> Iterator[tuple[pa.RecordBatch, int]]:
    step = MAX_PIECE_ROWS
    if 0 < rows.num_rows <= step:
        weight = sum(map(_weight, rows.columns))
        if weight <= PIECE_BYTES or rows.num_rows == 1:
            yield rows, weight
            return
        step = -(-rows.num_rows // (weight // PIECE_BYTES + 1))
    for start in range(0, rows.num_rows, step):
        yield from _cut(rows.slice(start, step))


def _plain(rows: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch([make_plain(column) for column in rows.columns], rows.schema.names)


def _join(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    plain = [_plain(rows) for rows in batches]
    return plain[0] if len(plain) == 1 else pa.concat_batches(plain)


class Pieces:
    """Reads the input once, only as far as is asked, and on the caller's thread.

    Streams are spooled even where they could be run again: a relation over a spent reader would
    silently give no rows the second time.
    """

    def __init__(self, frames: Iterator[Any], held: bool) -> None:
        """`held` says that the caller keeps all of the frames alive anyway."""
        first = open_frame(next(frames))
        self.schema: pa.Schema = first.schema
        self.in_memory = held and first.in_memory  # Of the first frame.
        self._held = held
        self._unread = self._read(chain([first], map(open_frame, frames)))
        self._pieces: list[Piece] = []
        self._bytes_in_memory = 0
        self._spool: IO[bytes] | None = None

    def close(self) -> None:
        self._unread = iter(())
        self._pieces.clear()
        if self._spool:
            self._spool.close()

    def starting_at(self, index: int) -> Iterator[Piece]:
        while self.has(index):
            yield self._pieces[index]
            index += 1

    def has(self, index: int) -> bool:
        if index == len(self._pieces) and (piece := next(self._unread, None)):
            self._pieces.append(piece)
        return index < len(self._pieces)

    def _read(self, sources: Iterator[Source]) -> Iterator[Piece]:
        group: list[pa.RecordBatch] = []
        size = 0
        layout = None
        for source in sources:
            free = self._held and source.in_memory
            fields = [(field.name, plain_type(field)) for field in source.schema]
            if not fields:
                raise Invalid("a frame of the input has no columns")
            for rows, weight in chain.from_iterable(map(_cut, source.batches)):
                full = size + weight > PIECE_BYTES or len(group) == MAX_PIECE_BATCHES
                if group and layout and (full or layout != (free, fields)):
                    yield self._keep(group, size, layout[0])
                    group, size = [], 0
                layout = free, fields
                # A stream may reuse its buffers for the next batch, so they are copied.
                group.append(rows if free else pa.concat_batches([_plain(rows)]))
                size += weight
        if group and layout:
            yield self._keep(group, size, layout[0])

    def _keep(self, group: list[pa.RecordBatch], size: int, free: bool) -> Piece:
        count = sum(rows.num_rows for rows in group)
        if free:
            return Piece(count, size, lambda: _join(group))
        rows = _join(group)
        if self._bytes_in_memory + size <= UNSPOOLED_BYTES:
            self._bytes_in_memory += size
            return Piece(count, size, lambda: rows)
        return Piece(count, size, self._write(serialise(rows)))

    def _write(self, data: memoryview) -> Callable[[], pa.RecordBatch]:
        try:
            # Unlinked, so that not even SIGKILL leaves it behind.
            if self._spool is None:
                with forks.postponed:
                    self._spool = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                    forks.withhold_from_children(self._spool)
            spool = self._spool
            offset, size = spool.tell(), len(data)
            while data:
                data = data[spool.write(data) :]
        except OSError as error:
            raise Error(
                f"cannot keep a copy of the stream in {tempfile.gettempdir()}: {error.strerror}; "
                + MAKE_ROOM
            ) from error
        return lambda: pa.ipc.open_stream(os.pread(spool.fileno(), size, offset)).read_next_batch()
