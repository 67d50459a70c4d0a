"""The privileges with which the runner prepares a sandbox, and the user that the job then has.

Under an ordinary user, the runner enters a user namespace, where it may make mounts and networks.
Under root it may already. But bubblewrap would then leave the job the owner of all root's files,
so the job becomes a user that owns nothing.
"""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

# From linux/sched.h and linux/mount.h.
_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000

FIRST_JOB_ID = 0x7000_0000  # Above the ranges that systemd gives to users and containers.
NOBODY = 65534
STAGE = Path("/tmp")  # Bubblewrap needs it to exist too.

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, what: str) -> None:
    if result != 0:
        raise OSError(f"cannot {what}: {os.strerror(ctypes.get_errno())}")


def _mount(source: str, place: Path, kind: bytes | None, flags: int) -> None:
    result = _libc.mount(source.encode(), bytes(place), kind, ctypes.c_ulong(flags), None)
    _check(result, f"mount {place}")


def gain_privileges() -> None:
    """Only a process with one thread can."""
    user, group = os.geteuid(), os.getegid()
    if user != 0:
        _check(_libc.unshare(_NEW_USERS), "make a user namespace")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def job_id() -> int | None:
    """The job's user and group on the machine. None if they stay the node's."""
    if os.geteuid() != 0:
        return None
    own = FIRST_JOB_ID + os.getpid()
    ranges = [
        map(int, line.split()) for line in Path("/proc/self/uid_map").read_text().splitlines()
    ]
    # A container may have only the first 65,536.
    return own if any(first <= own < first + count for first, _, count in ranges) else NOBODY


def leave_network() -> None:
    """For this thread, and the processes that it starts."""
    _check(_libc.unshare(_NEW_NETWORK), "make a network namespace")


def stage(sources: Sequence[Path]) -> list[Path]:
    """Gives each a path that any user can follow, for this thread and the processes it starts.

    Bubblewrap runs as the job's user, who may not enter the data folder, or root's home.
    """
    _check(_libc.unshare(_NEW_MOUNTS), "make a mount namespace")
    _mount("none", Path("/"), None, _RECURSIVE | _SLAVE)  # Or the machine would see what follows.
    opened = [os.open(source, os.O_PATH) for source in sources]
    are_folders = [source.is_dir() for source in sources]
    _mount("stage", STAGE, b"tmpfs", 0)
    places = [STAGE / str(number) for number in range(len(sources))]
    for descriptor, is_folder, place in zip(opened, are_folders, places, strict=True):
        if is_folder:
            place.mkdir()
        else:
            place.touch()
        _mount(f"/proc/self/fd/{descriptor}", place, None, _BIND | _RECURSIVE)
        os.close(descriptor)
    return places
