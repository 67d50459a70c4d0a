"""Keeps a worker from the node's files, in case a query gets past guard.py and DuckDB's own checks.

It uses Linux's Landlock, which needs no privilege. A kernel without it leaves only those two.
"""

import ctypes
import os
import resource
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hippos.nodes import Json

NICENESS = 10  # So that storage gets the cores first.

# From linux/landlock.h. These rights are those of its first version.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1
_WRITE_FILE, _READ_FILE, _READ_FOLDER, _EVERY_RIGHT = 1 << 1, 1 << 2, 1 << 3, (1 << 13) - 1
_NO_NEW_PRIVILEGES = 38

_SYSTEM = [
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share", "/sys"),
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/dev/urandom"),
    *("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/localtime"),
    *("/etc/ld.so.cache", "/etc/ssl/openssl.cnf", "/etc/pki/tls/openssl.cnf"),
    "/etc/crypto-policies",
]


def confine(settings: Json) -> None:
    os.nice(NICENESS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # If memory runs out, this goes before the node.
        Path("/proc/self/oom_score_adj").write_text("1000")
    for name in [name for name in os.environ if name.startswith("HH_")]:
        del os.environ[name]
    os.chdir(settings["folder"])
    libraries = [*sys.path, f"{sys.base_prefix}/lib", *_SYSTEM]
    only_these_files([*libraries, settings["ca_file"]], [settings["folder"], settings["copies"]])


def only_these_files(to_read: Iterable[str], to_change: Iterable[str]) -> bool:
    """For this thread, and those that it starts. False if the kernel cannot do it."""
    libc = ctypes.CDLL(None, use_errno=True)
    ruleset = libc.syscall(_CREATE_RULESET, struct.pack("Q", _EVERY_RIGHT), ctypes.c_size_t(8), 0)
    if ruleset < 0:
        return False

    def check(result: int) -> None:
        if result != 0:
            raise OSError(ctypes.get_errno(), "cannot confine the SQL worker")

    allowed = [(path, _READ_FILE | _READ_FOLDER) for path in to_read if path]
    allowed += [(path, _EVERY_RIGHT) for path in to_change]
    for path, rights in [*allowed, ("/dev/null", _READ_FILE | _WRITE_FILE)]:
        with suppress(FileNotFoundError, PermissionError, NotADirectoryError):
            place = os.open(path, os.O_PATH)  # Left open, or /proc/self could become another inode.
            rule = struct.pack(
                "=Qi", rights if Path(path).is_dir() else rights & ~_READ_FOLDER, place
            )
            check(libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0))
    check(libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    check(libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)
    return True
