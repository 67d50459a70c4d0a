"""Turns a plan into private Parquet files that hold its columns' verified bytes, by /v1/ranges.

A node's own file would not do, even on this machine: it can change, move or go once it is verified.
"""

import json
import os
from http.client import HTTPResponse, IncompleteRead
from pathlib import Path

from hippos import errors
from hippos.nodes import Failover, Json, Nodes, Unreachable
from hippos.plan import Partition, Plan, ReadStats, add_cost

MAX_LINE_BYTES = 16 << 20
COPY_BYTES = 256 << 10  # Small enough to stay in the processor's cache between socket and file.


def fetch_partition(
    nodes: Nodes, plan: Plan, partition: Partition, stats: ReadStats, prefix: Path
) -> list[str]:
    """A file for each part, in their order, whose path starts with `prefix`."""
    failover = Failover(nodes.in_order(partition.urls))
    buffer = memoryview(bytearray(COPY_BYTES))
    files: list[str] = []
    while len(files) < len(partition.parts):
        parts = partition.parts[len(files) :]
        try:
            with nodes.request(failover.url, "POST", "/v1/ranges", plan.request(parts)) as reply:
                for part in parts:
                    line = _next_line(reply)
                    if (sent := line.get("part")) != part:
                        raise errors.Corrupt(f"a node was asked for part {part} and sent {sent}")
                    path = f"{prefix}-{len(files)}.parquet"
                    _write_sparse(reply, line["ranges"], path, buffer)
                    files.append(path)
                    failover.made_progress()
                add_cost(stats, _next_line(reply)["end"])
        except errors.Error as error:
            failover.move_on(error)
    return files


def _next_line(reply: HTTPResponse) -> Json:
    text = reply.readline(MAX_LINE_BYTES)
    if not text.endswith(b"\n"):
        raise Unreachable("a stream of parts stopped before its end marker")
    line: Json = json.loads(text)
    if "error" in line:
        raise errors.from_reply(line["error"])
    return line


def _no_room(path: str, cause: OSError) -> errors.Terminal:
    return errors.Terminal(f"cannot write {path}: {cause.strerror}; {errors.MAKE_ROOM}")


def _write_sparse(
    reply: HTTPResponse, ranges: list[list[int]], path: str, buffer: memoryview
) -> None:
    """Puts each range at its offset. The holes between them take no space."""
    try:
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    except OSError as error:
        raise _no_room(path, error) from error
    try:
        for offset, size in ranges:
            end = offset + size
            while offset < end:
                count = reply.readinto(buffer[: end - offset])
                if count == 0:
                    raise IncompleteRead(b"", end - offset)
                try:
                    written = 0
                    while written < count:
                        written += os.pwrite(file, buffer[written:count], offset + written)
                except OSError as error:
                    raise _no_room(path, error) from error
                offset += count
    finally:
        os.close(file)
