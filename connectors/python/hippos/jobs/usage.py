"""Measures what a job uses, from its own /proc and its folders. Control groups would be exact, but
a node often may not write to them."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hippos.jobs.order import Fault

MAX_PROCESSES = 512
MAX_THREADS = 8192
MAX_DEPTH = 100  # Of folders.
LEAST_FILE_BYTES = 4096  # So that empty files count too.

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_RESIDENT = (b"RssAnon:", b"RssShmem:", b"VmSwap:")
_OWN_SHARE = (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:")


@dataclass(frozen=True)
class Count:
    processes: int
    threads: int


class Processes:
    """Any of them may end while it is read."""

    def __init__(self, proc: int) -> None:
        self._proc = Path(f"/proc/self/fd/{proc}")
        self._own_ticks: dict[tuple[int, bytes], int] = {}  # By process and starting time.
        self._ticks_of_the_gone = 0
        self.cpu_seconds = 0.0

    def _ids(self) -> list[int]:
        """Parents first, so that a child which is reaped meanwhile is not counted twice."""
        return sorted(int(entry.name) for entry in self._proc.iterdir() if entry.name.isdecimal())

    def _read(self, name: str) -> bytes:
        try:
            return (self._proc / name).read_bytes()
        except OSError:
            return b""

    def count(self) -> Count:
        """Also brings cpu_seconds up to date."""
        own_ticks, reaped_ticks, threads = {}, 0, 0
        for pid in self._ids():
            # See proc_pid_stat(5). These begin with its third field.
            if fields := self._read(f"{pid}/stat").rpartition(b") ")[2].split():
                own_ticks[pid, fields[19]] = int(fields[11]) + int(fields[12])
                reaped_ticks += int(fields[13]) + int(fields[14])
                threads += int(fields[17])
        gone = self._own_ticks.keys() - own_ticks.keys()
        self._ticks_of_the_gone += sum(self._own_ticks[each] for each in gone)
        self._own_ticks = own_ticks
        # The kernel forgets the time of a child whose parent ignores SIGCHLD.
        ticks = sum(own_ticks.values()) + max(reaped_ticks, self._ticks_of_the_gone)
        self.cpu_seconds = max(self.cpu_seconds, ticks / _TICKS_A_SECOND)
        return Count(len(own_ticks), threads)

    def _bytes(self, name: str, labels: tuple[bytes, ...]) -> int:
        lines = self._read(name).splitlines()
        return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(labels))

    def exceed_memory(self, limit: int) -> bool:
        resident = {pid: self._bytes(f"{pid}/status", _RESIDENT) for pid in self._ids()}
        if sum(resident.values()) <= limit:
            return False
        # That counted the pages which forks share once for each. This does not, but is slow.
        return limit < sum(
            self._bytes(f"{pid}/smaps_rollup", _OWN_SHARE)
            or self._bytes(f"{pid}/status", _RESIDENT)
            for pid in resident
        )

    def nameless_files(self) -> list[os.stat_result]:
        """Those that are open, but in no folder."""
        found = {}
        for pid in self._ids():
            with suppress(OSError):
                for descriptor in (self._proc / f"{pid}/fd").iterdir():
                    with suppress(OSError):
                        file = descriptor.stat()
                        if file.st_nlink == 0 and stat.S_ISREG(file.st_mode):
                            found[file.st_dev, file.st_ino] = file
        return list(found.values())


def _walk(folder: int, depth: int, unlock: bool) -> Iterator[os.stat_result]:
    """By descriptors, since the job may put a link in a folder's place at any moment."""
    if depth > MAX_DEPTH:
        raise Fault(f"it made folders more than {MAX_DEPTH} deep")
    if unlock:
        os.fchmod(folder, 0o700)
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                yield entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    yield from _enter(entry.name, folder, depth + 1, unlock)


def _enter(name: str, parent: int | None, depth: int, unlock: bool) -> Iterator[os.stat_result]:
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield from _walk(folder, depth, unlock)
    finally:
        os.close(folder)


def bytes_on_disk(folders: Iterable[Path], *, unlock: bool = False) -> int:
    """`unlock` also makes every folder writable, so that the node can remove it."""
    files = (file for folder in folders for file in _enter(str(folder), None, 0, unlock))
    return sum(
        max(LEAST_FILE_BYTES, 512 * file.st_blocks // (file.st_nlink or 1)) for file in files
    )
