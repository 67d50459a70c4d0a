"""Holds a job to its limits by watching it. So it can pass one for a moment before it is ended."""

import time

from hippos.jobs.order import Fault, Order
from hippos.jobs.sandbox import writable_folders
from hippos.jobs.usage import MAX_PROCESSES, MAX_THREADS, Processes, bytes_on_disk

DISK_INTERVAL_S = 1.0
DISK_REST = 10  # A job with many files is measured in at most a tenth of the time.


def _in_words(size: int) -> str:
    return f"{size >> 30} GiB" if size % (1 << 30) == 0 else f"{size / (1 << 20):g} MiB"


class Limits:
    """Each check raises a Fault if a limit is passed."""

    def __init__(self, order: Order, processes: Processes) -> None:
        self._order, self._processes = order, processes
        self._folders = list(writable_folders(order).values())
        self._bytes_in_memory_files = 0

    def check_processes(self) -> None:
        count = self._processes.count()
        if count.processes > MAX_PROCESSES:
            raise Fault(f"it had more than {MAX_PROCESSES} processes")
        if count.threads > MAX_THREADS:
            raise Fault(f"it had more than {MAX_THREADS} threads")
        limit = self._order.memory_bytes
        if self._processes.exceed_memory(limit - self._bytes_in_memory_files):
            raise Fault(f"it used more than {_in_words(limit)} of memory, the node's job-memory")

    def _check_disk(self, used: int) -> None:
        if used > (limit := self._order.disk_bytes):
            raise Fault(f"it used more than {_in_words(limit)} of disk, the node's job-disk")

    def watch_disk(self) -> None:
        """Takes a thread, because a walk may be long."""
        disk = self._order.folder.stat().st_dev
        rest_s = DISK_INTERVAL_S
        while True:
            time.sleep(rest_s)
            start = time.thread_time()
            nameless = self._processes.nameless_files()
            on_disk = sum(512 * file.st_blocks for file in nameless if file.st_dev == disk)
            self._bytes_in_memory_files = sum(512 * file.st_blocks for file in nameless) - on_disk
            self._check_disk(on_disk + bytes_on_disk(self._folders))
            rest_s = max(DISK_INTERVAL_S, DISK_REST * (time.thread_time() - start))

    def check_what_is_left(self) -> None:
        self._check_disk(bytes_on_disk(self._folders, unlock=True))
