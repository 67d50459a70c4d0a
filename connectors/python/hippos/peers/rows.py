"""A peer's stream of rows. It ends without an error only if it was whole, and as described."""

import json
import time
from collections.abc import Generator
from http.client import HTTPResponse

import pyarrow as pa

from hippos.peers.fetch import Deadline, Peer, PeerFault, get, quoted

MAX_BATCH_BYTES = 256 << 20
MAX_TABLE_BYTES = 1 << 40
BATCH_TIMEOUT_S = 300.0
TABLE_TIMEOUT_S = 24 * 3600.0


class _Body:
    """A reply as a file for pyarrow, which would take the end of a file for that of the stream."""

    closed = False

    def __init__(self, reply: HTTPResponse) -> None:
        self._reply = reply

    def read(self, size: int) -> bytes:
        if not 0 <= size <= MAX_BATCH_BYTES:
            raise PeerFault(f"sent a batch of more than {MAX_BATCH_BYTES >> 20} MiB, or no Arrow")
        data = self._reply.read(size)
        if len(data) < size:
            raise PeerFault("broke off before the last row; try again")
        return data

    def close(self) -> None:
        self.closed = True


def _reported(error: bytes) -> PeerFault:
    try:
        return PeerFault(f"broke off: {quoted(json.loads(error)['message'])}")
    except (ValueError, LookupError, TypeError, RecursionError):
        return PeerFault("broke off with an error")


def _batches(reply: HTTPResponse, schema: pa.Schema) -> Generator[pa.RecordBatch, None, None]:
    try:
        reader = pa.ipc.open_stream(pa.PythonFile(_Body(reply), mode="r"))
        if not reader.schema.equals(schema):
            raise PeerFault("sent other columns than it had described")
        for batch, metadata in reader.iter_batches_with_custom_metadata():
            if metadata and b"hh.error" in metadata:
                raise _reported(metadata[b"hh.error"])
            batch.validate(full=True)  # Reading does not check offsets, which slicing follows.
            if batch.nbytes > MAX_BATCH_BYTES:
                raise PeerFault(f"sent a batch of more than {MAX_BATCH_BYTES >> 20} MiB")
            yield batch
    except pa.ArrowException as error:
        raise PeerFault(f"sent rows that are not valid Arrow: {quoted(error)}") from None


def read_rows(
    peer: Peer, path: str, schema: pa.Schema, expected_rows: int
) -> Generator[pa.RecordBatch, None, None]:
    deadline, end = Deadline(BATCH_TIMEOUT_S), time.monotonic() + TABLE_TIMEOUT_S
    rows = size = 0
    with get(peer, path, deadline) as reply:
        for batch in _batches(reply, schema):
            rows, size = rows + batch.num_rows, size + batch.nbytes
            if rows > expected_rows:
                raise PeerFault(f"sent more than the {expected_rows:,} rows that it had described")
            if size > MAX_TABLE_BYTES:
                raise PeerFault(f"sent more than {MAX_TABLE_BYTES >> 40} TiB, an import's limit")
            if batch.num_rows:
                yield batch
                deadline.restart(min(BATCH_TIMEOUT_S, end - time.monotonic()))
    if rows < expected_rows:
        raise PeerFault(f"sent {rows:,} of the {expected_rows:,} rows that it had described")
