"""The runner's pipes to its node. Reports go out as lines of JSON:

    {"output": text}      what the work printed
    {"cpu_seconds": N}    its total so far
    {"serving": URL}      a notebook server answers there
    {"ended": {"exit_status", "cpu_seconds", "fault", "idle"}}

After the order, the node writes an empty line each second, and `stop` to end the work.
"""

import json
import os
import select
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

SILENCE_S = 30  # A node that is frozen for this long has lost its runs to the others.
PIECE_CHARACTERS = 8192  # JSON may take six bytes for each, and a line has at most 64 KiB.


def abandon() -> NoReturn:
    """The sandbox, and anything else that the runner started, dies with this process."""
    os._exit(1)


class NodeLink:
    """Any thread may report."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unread = b""

    def read_line(self) -> bytes:
        while b"\n" not in self._unread:
            if not select.select([0], [], [], SILENCE_S)[0] or not (more := os.read(0, 1 << 16)):
                abandon()
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    def listen(self, stop: Callable[[], None]) -> NoReturn:
        while True:
            if self.read_line() == b"stop":
                stop()

    def report(self, **message: object) -> None:
        line = json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n"
        with self._lock:
            try:
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()
            except OSError:
                abandon()

    def output(self, text: str) -> None:
        for start in range(0, len(text), PIECE_CHARACTERS):
            self.report(output=text[start : start + PIECE_CHARACTERS])

    def end(
        self, exit_status: int, cpu_seconds: float = 0, fault: str = "", idle: bool = False
    ) -> NoReturn:
        ending = {"exit_status": exit_status, "cpu_seconds": cpu_seconds, "fault": fault}
        self.report(ended=ending | {"idle": idle})
        os._exit(0)  # Without waiting for the threads.
