"""Process 1 of a sandbox. It starts the work, and reaps every process so that its CPU time counts.

Its argument is a socket to the runner. That brings the command as a line of JSON, then a byte if
the work should stop. Once the socket closes, everything is killed. It sends back the sandbox's
/proc, and at the end the work's exit code.

It is run as a file, and imports little, because every job waits for it.
"""

import ctypes
import json
import os
import resource
import select
import signal
import socket
import sys
from contextlib import suppress

NICENESS = 10  # So that storage gets the cores first.
_SET_DUMPABLE = 4
EVERYONE = -1


def _limit(kind: int, value: int) -> None:
    most = resource.getrlimit(kind)[1]
    value = value if most == resource.RLIM_INFINITY else min(value, most)
    resource.setrlimit(kind, (value, value))


def _wait_for(work: int, control: socket.socket, stop_all: bool) -> int:
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    poll = select.poll()
    poll.register(control, select.POLLIN)
    poll.register(woken, select.POLLIN)
    while True:
        child, status = os.waitpid(EVERYONE, os.WNOHANG)
        if child == work:
            return os.waitstatus_to_exitcode(status)
        for descriptor, _ in poll.poll(0 if child else None):
            if descriptor == woken:
                os.read(woken, 4096)
            elif control.recv(1):
                os.kill(EVERYONE if stop_all else work, signal.SIGTERM)
            else:
                poll.unregister(control)
                os.kill(EVERYONE, signal.SIGKILL)


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    control.set_inheritable(False)
    with control.makefile("rb") as lines:
        given = json.loads(lines.readline())
    os.nice(NICENESS)
    with suppress(OSError):  # If memory runs out, jobs go before the node.
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, given["file_bytes"])
    _limit(resource.RLIMIT_NPROC, given["threads"])
    # With these two, the work can neither trace nor signal this process.
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    socket.send_fds(control, [b"+"], [os.open("/proc", os.O_RDONLY)])
    command, ignored = given["command"], (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        work = os.posix_spawn(command[0], command, given["environment"], setsigdef=ignored)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot start {command[0]}: {error}")
    code = _wait_for(work, control, given["stop_all"])
    # The kernel would kill the rest too, but drop their CPU time.
    with suppress(ProcessLookupError):
        os.kill(EVERYONE, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    control.sendall(b"%d" % code)


if __name__ == "__main__":
    main()
