"""A root file system with only Python and Java, and a user who is shut in it with no network.

HH_INSTALL_SYSTEM names the release of Debian, or another root file system in .cache/systems.
"""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from installed import NOBODY, User, run

from harness import ROOT

SYSTEM = ROOT / ".cache/systems" / os.environ.get("HH_INSTALL_SYSTEM", "bookworm")
HOME = Path("/home/user")
VENV = HOME / "venv"


def make_system():
    """From the mirror that this machine's apt uses."""
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        pytest.skip("apt knows no mirror of Debian")
    draft = SYSTEM.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.parent.mkdir(parents=True, exist_ok=True)
    options = ["--variant=essential", "--include=python3-venv,default-jre-headless"]
    run("mmdebstrap", *options, "--dpkgopt=force-unsafe-io", SYSTEM.name, draft, mirrors[0])
    (draft / "etc/hosts").write_text("127.0.0.1 localhost\n")
    draft.rename(SYSTEM)


class ShutInUser(User):
    """Its `home` is HOME inside."""

    def __init__(self, home, holder_pid):
        super().__init__(home, VENV / "bin")
        variables = self.options["env"] | {"HOME": HOME}
        self.options = {}
        self.prefix = ["nsenter", f"--target={holder_pid}", "--mount", "--net", "--uts"]
        self.prefix += [f"--setuid={NOBODY}", f"--setgid={NOBODY}", "/usr/bin/env", "-i"]
        self.prefix += [f"--chdir={HOME}", *(f"{key}={value}" for key, value in variables.items())]


def skip_unless_permitted():
    command = ["bwrap", "--unshare-net", "--bind", "/", "/", "true"]
    if os.geteuid() != 0 or subprocess.run(command).returncode != 0:
        pytest.skip("a fresh system needs root, with the right to make namespaces")


@contextmanager
def user_of_fresh_system(place, lent):
    """The system is read-only, but for folders in `place`. Each of `lent` is seen in /opt."""
    if not SYSTEM.exists():
        make_system()
    # Not a chroot or a covered /proc, with which the kernel would refuse the jobs' namespaces.
    command = ["bwrap", "--unshare-net", "--unshare-uts", "--hostname", "localhost"]
    command += ["--ro-bind", SYSTEM, "/", "--bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys"]
    command += ["--dev", "/dev", "--chmod", "1777", "/dev/shm", "--tmpfs", "/opt"]
    for name, mode in [("home", 0o755), ("tmp", 0o1777)]:
        (place / name).mkdir()
        (place / name).chmod(mode)
        command += ["--bind", place / name, f"/{name}"]
    for folder in lent:
        command += ["--ro-bind", folder, f"/opt/{folder.name}"]
    command += ["/bin/sh", "-c", "echo $$; read nothing"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        yield ShutInUser(place / HOME.relative_to("/"), int(holder.stdout.readline()))
