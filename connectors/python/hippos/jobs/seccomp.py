"""Refuses the system calls that namespaces do not keep apart, or that hold memory unseen."""

import errno
import platform
import socket
import struct

from hippos.jobs.order import Fault

_MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # From linux/audit.h.
# Each call's number on those machines.
_SOCKET = (41, 198)
_REFUSED = {
    # A job inherits the keyring of the node's session.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Memory that belongs to no process.
    "shmget": (29, 194),
    "msgget": (68, 186),
    # Ways into the kernel that no job needs. The last would also get round this filter.
    "syslog": (103, 116),
    "perf_event_open": (298, 241),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
_X32_CALLS = 0x4000_0000

# From linux/filter.h and linux/seccomp.h.
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL = 0x7FFF_0000, 0x0005_0000


def _step(code: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_so, skip_if_not, value)


def call_filter() -> bytes:
    """A classic BPF program."""
    machine = platform.machine()
    if machine not in _MACHINES:
        raise Fault(f"jobs can be confined on {' and '.join(_MACHINES)}, but this is {machine}")
    column = list(_MACHINES).index(machine)
    refuse = _step(_RETURN, _FAIL | errno.ENOSYS)
    steps = [_step(_LOAD, _MACHINE), _step(_IF_EQUAL, _MACHINES[machine], skip_if_so=1), refuse]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, skip_if_not=1), refuse]
    for numbers in _REFUSED.values():
        steps += [_step(_IF_EQUAL, numbers[column], skip_if_not=1), refuse]
    # A virtual machine's sockets to its host belong to no network namespace.
    steps += [_step(_IF_EQUAL, _SOCKET[column], skip_if_not=3), _step(_LOAD, _FIRST_ARGUMENT)]
    steps += [_step(_IF_EQUAL, socket.AF_VSOCK, skip_if_not=1), refuse]
    return b"".join([*steps, _step(_RETURN, _ALLOW)])
