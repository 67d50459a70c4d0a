"""The course of one run: prepare the work, start it confined, watch it, and report its end."""

import codecs
import math
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from hippos.jobs import relay
from hippos.jobs.limits import Limits
from hippos.jobs.node_link import NodeLink
from hippos.jobs.notebook import IDLE_STATUS, Front, notebook_work
from hippos.jobs.order import Fault, Order
from hippos.jobs.sandbox import Sandbox
from hippos.jobs.spark import spark_work
from hippos.jobs.usage import Processes
from hippos.jobs.work import Work, script_work

WATCH_INTERVAL_S = 0.2
REPORT_INTERVAL_S = 1.0
PIPE_BYTES = 1 << 16
MAX_OUTPUT_BYTES = 65 << 20  # A little more than the node keeps, so that it notes the cut.
KILLED = 128 + signal.SIGKILL


def in_words(error: Exception) -> str:
    return str(error) if isinstance(error, Fault) else f"the runner failed: {error!r}"


class Run:
    def __init__(self, order: Order, node: NodeLink) -> None:
        self._order, self._node = order, node
        self._has_begun = False  # Until then there is nothing to stop gently.
        self._is_stopping = False
        self._faults: list[str] = []

    def perform(self) -> NoReturn:
        self._in_background(lambda: self._node.listen(self._stop))
        front = Front(self._order) if self._order.kind == "notebook" else None
        if front:
            work = notebook_work(self._order, front.base_path, self._node.output)
        elif self._order.kind == "spark":
            work = spark_work(self._order, self._node.output)
        else:
            work = script_work(self._order)

        self._has_begun = True
        sandbox = Sandbox(self._order, work)
        processes = Processes(sandbox.proc)
        limits = Limits(self._order, processes)
        ways_out = {port: relay.to_address(to) for port, to in sandbox.listeners.items()}
        self._in_background(lambda: relay.serve(ways_out))
        self._in_background(limits.watch_disk)
        copier = self._in_background(lambda: self._copy_output(sandbox.output, work.secrets))
        if front:
            self._in_background(lambda: front.serve(lambda url: self._node.report(serving=url)))

        self._noting_faults(lambda: self._watch(sandbox, work, processes, limits))
        code, cpu_seconds = sandbox.finish()
        copier.join()
        self._noting_faults(limits.check_what_is_left)
        self._end(code, round(max(cpu_seconds, processes.cpu_seconds), 3))

    def _stop(self) -> None:
        if not self._has_begun:
            self._node.end(128 + signal.SIGTERM)
        self._is_stopping = True

    def _noting_faults(self, step: Callable[[], object]) -> None:
        try:
            step()
        except Exception as error:
            self._faults.append(in_words(error))

    def _in_background(self, step: Callable[[], object]) -> threading.Thread:
        thread = threading.Thread(target=self._noting_faults, args=[step], daemon=True)
        thread.start()
        return thread

    def _watch(self, sandbox: Sandbox, work: Work, processes: Processes, limits: Limits) -> None:
        deadline, next_report = math.inf, time.monotonic() + REPORT_INTERVAL_S
        while not sandbox.has_ended(WATCH_INTERVAL_S):
            limits.check_processes()
            now = time.monotonic()
            if self._faults or now > deadline:
                return
            if self._is_stopping and deadline == math.inf:
                sandbox.ask_to_stop()
                deadline = now + work.stop_grace_s
            if now >= next_report:
                self._node.report(cpu_seconds=processes.cpu_seconds)
                next_report = now + REPORT_INTERVAL_S

    def _copy_output(self, pipe: int, secrets: list[str]) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        copied = 0
        while data := os.read(pipe, PIPE_BYTES):
            if copied < MAX_OUTPUT_BYTES:
                for secret in filter(None, secrets):
                    data = data.replace(secret.encode(), b"[secret]")
                self._node.output(decoder.decode(data))
                copied += len(data)
        self._node.output(decoder.decode(b"", final=True))

    def _end(self, code: int | None, cpu_seconds: float) -> NoReturn:
        if self._order.kind == "notebook" and code == IDLE_STATUS and not self._faults:
            self._node.end(0, cpu_seconds, idle=True)
        if code is None:
            self._faults.append("its sandbox ended before it did")
        elif code < 0 and not self._is_stopping:
            self._faults.append(f"it was ended by signal {-code} ({signal.strsignal(-code)})")
        status = KILLED if code is None else code if code >= 0 else 128 - code
        self._node.end(status, cpu_seconds, self._faults[0] if self._faults else "")
