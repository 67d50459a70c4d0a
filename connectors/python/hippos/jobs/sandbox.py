"""Starts work under bubblewrap, in namespaces of its own and with no privileges, and ends it."""

import ctypes
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from hippos.jobs import mounts, namespaces
from hippos.jobs.network import HOST_NAME, Address, Network
from hippos.jobs.order import Fault, Order
from hippos.jobs.seccomp import call_filter
from hippos.jobs.usage import MAX_THREADS
from hippos.jobs.work import GIVEN, HOME, WORK, Work

INIT = mounts.PACKAGE / "jobs/init.py"
OWN_BUBBLEWRAP = mounts.PACKAGE / "bin/bwrap"  # Only the wheel has it.
INNER_ID = 1000
KILL_TIMEOUT_S = 2
ISOLATION = [
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--cap-drop", "ALL", "--uid", str(INNER_ID), "--gid", str(INNER_ID)),
    *("--as-pid-1", "--new-session", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"),
]
ETC = {
    Path("/etc/passwd"): f"job:x:{INNER_ID}:{INNER_ID}::{HOME}:/bin/bash\n",
    Path("/etc/group"): f"job:x:{INNER_ID}:\n",
    Path("/etc/nsswitch.conf"): "passwd: files\ngroup: files\nhosts: files dns\n",
}

# A Python that was built for old systems, as conda's is, has no os.memfd_create or os.pidfd_open.
_libc = ctypes.CDLL(None, use_errno=True)
_CLOSE_ON_EXEC, _PIDFD_OPEN = 1, 434


@cache
def find_bubblewrap() -> Path:
    """The system's, which gets its security fixes, unless it is older than 0.8."""
    if found := shutil.which("bwrap"):
        usage = subprocess.run([found, "--help"], stdin=subprocess.DEVNULL, capture_output=True)
        if b"--disable-userns" in usage.stdout:
            return Path(found)
    if OWN_BUBBLEWRAP.exists():
        return OWN_BUBBLEWRAP
    raise Fault("the node's PATH has no bwrap of version 0.8 or later; install bubblewrap")


def writable_folders(order: Order) -> dict[Path, Path]:
    """The machine's folder for each place. All are on disk, where they can be measured."""
    others = (HOME, Path("/tmp"), Path("/dev/shm"))
    return {WORK: order.work} | {place: order.folder / f"own-{place.name}" for place in others}


def _opened(descriptor: int) -> int:
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _in_memory(data: bytes) -> int:
    descriptor = _opened(_libc.memfd_create(b"bubblewrap", _CLOSE_ON_EXEC))
    os.pwrite(descriptor, data, 0)
    return descriptor


class Sandbox:
    """The work is running once this is made. It cannot outlive the runner."""

    def __init__(self, order: Order, work: Work) -> None:
        self._order, self._work = order, work
        self._owner = namespaces.job_id()
        self.listeners: dict[socket.socket, Address] = {}
        self._control, control = socket.socketpair()
        self.output, output = os.pipe()  # Has the work's stdout and stderr.
        self._make_folders()
        if self._owner:
            os.fchown(output, self._owner, self._owner)  # Or it could not open /dev/stdout.
        # That thread moves to other namespaces. It must stay, or bubblewrap would end with it.
        self._launcher = ThreadPoolExecutor(1)
        try:
            self._process = self._launcher.submit(self._launch, control.fileno(), output).result()
        except OSError as error:
            raise Fault(f"the sandbox cannot start: {error}") from None
        finally:
            control.close()
            os.close(output)
        self._exited = select.poll()
        process = _opened(_libc.syscall(_PIDFD_OPEN, self._process.pid, 0))
        self._exited.register(process, select.POLLIN)
        self.proc = self._start_work()  # A descriptor of its /proc.

    def _make_folders(self) -> None:
        for folder in writable_folders(self._order).values():
            folder.mkdir(exist_ok=True)
            if self._owner:
                for path in [folder, *folder.iterdir()]:
                    os.lchown(path, self._owner, self._owner)

    def _launch(self, control: int, output: int) -> subprocess.Popen[bytes]:
        options = ISOLATION.copy()
        allowed, files = self._work.allowed.copy(), ETC | self._work.files
        if self._order.network == "host":
            allowed += mounts.NAME_SERVICE
        else:
            network = Network(self._order.addresses)
            namespaces.leave_network()
            self.listeners = network.listen()
            files[Path("/etc/hosts")] = network.hosts_file()
            options += ["--hostname", HOST_NAME]
        program, mount_options = self._stage(allowed)
        calls = _in_memory(call_filter())
        options += ["--seccomp", str(calls), *mount_options]
        contents = {place: _in_memory(text.encode()) for place, text in files.items()}
        for place, descriptor in contents.items():
            options += ["--file", str(descriptor), str(place)]
        if self._order.hh:
            options += ["--symlink", self._order.hh, f"{GIVEN}/bin/hh"]
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(WORK)]
        return subprocess.Popen(
            [program, *options, sys.executable, "-I", "-S", INIT, str(control)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[control, calls, *contents.values()],
            cwd="/",
            env={"LANG": "C.UTF-8"},
            user=self._owner,
            group=self._owner,
            extra_groups=[] if self._owner else None,
        )

    def _stage(self, allowed: list[Path]) -> tuple[Path, list[str]]:
        """Gives bubblewrap and its options for mounts, by paths that the job's user can follow."""
        program, packages = find_bubblewrap(), mounts.PACKAGE.parent
        binds = [("--bind", *pair) for pair in writable_folders(self._order).items()]
        binds += [("--ro-bind", *pair) for pair in self._work.tools.items()]
        links = []
        for path in mounts.visible(allowed, self._order.hidden):
            if path.is_symlink():
                links += ["--symlink", str(path.readlink()), str(path)]
            else:
                binds.append(("--ro-bind", path, path))
        *staged, staged_packages = namespaces.stage([*(source for *_, source in binds), packages])
        if program == OWN_BUBBLEWRAP:  # It finds its libraries by a relative path.
            program = staged_packages / program.relative_to(packages)
        options = []
        for (how, place, _), source in zip(binds, staged, strict=True):
            options += [how, str(source), str(place)]
        return program, options + links

    def _start_work(self) -> int:
        """The command goes through the socket, because any user can read a command line."""
        given = {
            "command": self._work.command,
            "environment": self._work.environment,
            "stop_all": self._work.stop_all,
            # These hold between two measurements. They are higher, so that a fault names the cause.
            "file_bytes": self._order.disk_bytes + (1 << 20),
            "threads": MAX_THREADS + 256,
        }
        with suppress(ConnectionError):
            self._control.sendall(json.dumps(given).encode() + b"\n")
            if descriptors := socket.recv_fds(self._control, 1, 1)[1]:
                return descriptors[0]
        self._process.wait()
        said = os.read(self.output, 4096).decode(errors="replace").strip()
        raise Fault(f"the sandbox cannot start: {said}")

    def has_ended(self, within_s: float) -> bool:
        return bool(self._exited.poll(within_s * 1000))

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self._control.send(b"!")

    def finish(self) -> tuple[int | None, float]:
        """Kills what is left. Gives the exit code, if the work had one, and all its CPU seconds."""
        self._control.shutdown(socket.SHUT_WR)
        if not self.has_ended(KILL_TIMEOUT_S):
            os.kill(self._process.pid, signal.SIGKILL)
        used = os.wait4(self._process.pid, 0)[2]
        code = b""
        with suppress(ConnectionError):
            code = self._control.recv(16)
        return int(code) if code else None, used.ru_utime + used.ru_stime
