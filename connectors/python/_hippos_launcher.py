"""The `hh` and `hh-actor-node` that pip installs. Each becomes the program of that name.

This is outside the package, since importing that would slow every command.
"""

import os
import sys


def _become(name: str) -> None:
    # Not pathlib, which takes longer to import than all else here.
    program = f"{__file__.rpartition('/')[0]}/hippos/bin/{name}"
    if not os.access(program, os.F_OK):
        # Only the client is installed, and this must not hide a program further on the path.
        own = os.path.realpath(sys.argv[0])
        others = (each for each in os.get_exec_path() if os.path.realpath(f"{each}/{name}") != own)
        os.environ["PATH"], program = os.pathsep.join(others), name
    os.environ["HH_PYTHON"] = os.environ.get("HH_PYTHON") or sys.executable
    try:
        os.execvp(program, [name, *sys.argv[1:]])
    except FileNotFoundError:
        sys.exit(f"{name}: only the client is installed here; install it without -Dprograms=false")


def hh() -> None:
    _become("hh")


def node() -> None:
    _become("hh-actor-node")
