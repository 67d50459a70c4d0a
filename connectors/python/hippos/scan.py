"""Reads a plan's rows as Arrow batches from /v1/scan."""

import json
import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from http.client import HTTPResponse, IncompleteRead

import pyarrow as pa

from hippos import errors
from hippos.exit_guard import start_reader, stopped_at_exit
from hippos.nodes import Cancelled, Failover, Json, Nodes, Unreachable, given
from hippos.plan import MAX_CONCURRENT_PARTITIONS, OLD_NODE, Partition, Plan, ReadStats, add_cost

Batches = Generator[pa.RecordBatch, None, None]

MAX_QUEUED_BATCHES = 8


class WrongRowCount(errors.Corrupt, errors.Terminal):
    """The rows already handed on cannot be trusted."""


class _Body:
    """A reply as a file for pyarrow, read from the socket straight into Arrow's memory."""

    closed = False

    def __init__(self, reply: HTTPResponse) -> None:
        self._reply = reply

    def read_buffer(self, size: int) -> pa.Buffer:
        buffer = pa.allocate_buffer(size)
        rest = memoryview(buffer).cast("B")
        while rest:
            count = self._reply.readinto(rest)
            if count == 0:
                raise IncompleteRead(b"", len(rest))
            rest = rest[count:]
        return buffer

    def read(self, size: int) -> bytes:
        return bytes(self.read_buffer(size))

    def close(self) -> None:
        self.closed = True


def _read_stream(reply: HTTPResponse, request: Json, stats: ReadStats) -> Batches:
    """Notes in `request` where any node can go on after the batches that were yielded."""
    rows = 0
    try:
        reader = pa.ipc.open_stream(pa.PythonFile(_Body(reply), mode="r"))
        while True:
            batch, metadata = reader.read_next_batch_with_custom_metadata()
            if b"hh.error" in metadata:
                raise errors.from_reply(json.loads(metadata[b"hh.error"]))
            if b"hh.end" in metadata:
                break
            if batch.num_rows:
                if b"hh.resume" not in metadata:  # Such a node would send the first rows again.
                    raise errors.Error(OLD_NODE)
                request["resume"] = metadata[b"hh.resume"].decode()
                rows += batch.num_rows
                yield batch
        end = json.loads(metadata[b"hh.end"])
        if end["rows"] != rows:
            raise WrongRowCount(f"{end['node']} sent {end['rows']} rows, but {rows} arrived")
        reader.read_all()  # The end-of-stream bytes, so that the connection can be kept.
    except (StopIteration, pa.ArrowInvalid) as error:
        raise Unreachable("a stream of rows stopped before its end marker") from error
    add_cost(stats, end)


def read_partition(
    nodes: Nodes, plan: Plan, partition: Partition, stats: ReadStats, limit: int | None = None
) -> Batches:
    """Yields each row once, even if nodes die on the way."""
    failover = Failover(nodes.in_order(partition.urls))
    request = plan.request(partition.parts) | given(where=plan.where or None, limit=limit)
    while True:
        try:
            with nodes.request(failover.url, "POST", "/v1/scan", request) as reply:
                for batch in _read_stream(reply, request, stats):
                    failover.made_progress()
                    yield batch
            return
        except errors.Error as error:
            failover.move_on(error)


def read_changes(nodes: Nodes, path: str, request: Json) -> Batches:
    """From one node: another need not give the rows in the same order, so none can take over."""
    with (
        nodes.patient() as patient,
        patient.request(nodes.find_live(), "POST", path, request) as reply,
    ):
        yield from _read_stream(reply, {}, ReadStats())


def read_in_order(nodes: Nodes, plan: Plan, stats: ReadStats, limit: int | None = None) -> Batches:
    if found := plan.looked_up:
        if found.rows.num_rows:
            yield found.rows
        add_cost(stats, found.cost)
        return
    for partition in plan.partitions:
        if limit == 0:
            return
        for batch in read_partition(nodes, plan, partition, stats, limit):
            if limit is not None:
                limit -= batch.num_rows
            yield batch


def read_concurrently(nodes: Nodes, plan: Plan, stats: ReadStats) -> Batches:
    """Yields batches as they arrive. When the queue is full, the readers wait."""
    if len(plan.partitions) < 2:
        yield from read_in_order(nodes, plan, stats)
        return
    count = min(len(plan.partitions), MAX_CONCURRENT_PARTITIONS)
    waiting = iter(plan.partitions)
    # Holds batches, and one last item from each reader: its failure, or None.
    arrived: queue.Queue[pa.RecordBatch | Exception | None] = queue.Queue(MAX_QUEUED_BATCHES)
    abandoned = threading.Event()

    def hand_on(item: pa.RecordBatch | Exception | None) -> bool:
        while not abandoned.is_set():
            try:
                arrived.put(item, timeout=0.2)
                return True
            except queue.Full:
                continue
        return False

    def read() -> None:
        try:
            for partition in waiting:
                with closing(read_partition(scope, plan, partition, stats)) as batches:
                    if not all(map(hand_on, batches)):
                        return
        except Exception as error:
            hand_on(error)
        else:
            hand_on(None)

    def stop() -> None:
        abandoned.set()
        scope.cancel()
        with suppress(queue.Full):
            arrived.put_nowait(None)  # Wakes the consumer.

    with nodes.cancellable() as scope, stopped_at_exit(stop):
        try:
            for _ in range(count):
                start_reader(read)
            while count:
                item = arrived.get()
                if abandoned.is_set():
                    raise Cancelled("Python is exiting")
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    count -= 1
                else:
                    yield item
        finally:
            abandoned.set()
