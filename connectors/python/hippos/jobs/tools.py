"""JupyterLab and PySpark. Where the runner's Python lacks one, pip installs it on first use."""

import fcntl
import hashlib
import importlib.util
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path

from hippos.jobs.order import Fault, Order
from hippos.jobs.sandbox import find_bubblewrap
from hippos.jobs.work import GIVEN, Work

Say = Callable[[str], None]  # Writes to the run's log.

PINS = Path(__file__).parent  # Has PACKAGE.txt for each.


def run_outside(command: Sequence[str | Path], keep_open: Sequence[int] = ()) -> str | None:
    """Unconfined, but it and its children end with the runner. Gives its last words if it fails."""
    tied = ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
    result = subprocess.run(
        [find_bubblewrap(), *tied, "--chdir", "/", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=keep_open,
        errors="replace",
    )
    return " ".join(result.stdout.strip().splitlines()[-2:]) if result.returncode else None


def install(pins: Path, tools_dir: Path, say: Say) -> Path:
    """Gives the folder with the packages. It has its name only once it is whole."""
    digest = hashlib.sha256(pins.read_bytes() + sysconfig.get_config_var("SOABI").encode())
    folder = tools_dir / f"{pins.stem}-{digest.hexdigest()[:12]}"
    if folder.is_dir():
        return folder
    say(f"installing {pins.stem} on this node, which is needed only once\n")
    tools_dir.mkdir(parents=True, exist_ok=True)
    with (tools_dir / f"{pins.stem}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return folder
        draft = tools_dir / f"{pins.stem}.draft"
        shutil.rmtree(draft, ignore_errors=True)  # Of a run that was cut short.
        draft.mkdir()
        pip = ["env", f"TMPDIR={draft}", sys.executable, "-P", "-m", "pip", "install", "--quiet"]
        pip += ["--no-input", "--no-cache-dir", "--disable-pip-version-check"]
        pip += ["--target", str(draft / "packages"), "--requirement", str(pins)]
        # With the lock in its hands too, a pip that is being killed cannot spoil the next one's.
        failure = run_outside(pip, [lock.fileno()])
        if failure is None:
            run_outside(["sync", "--file-system", draft])
            (draft / "packages").rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    if failure is not None:
        raise Fault(f"pip cannot install {pins.stem}: {failure}")
    return folder


def folder_of(package: str) -> Path | None:
    """If this Python has it."""
    importlib.invalidate_caches()
    found = importlib.util.find_spec(package)
    return Path(found.origin).parent if found and found.origin else None


def add(package: str, order: Order, work: Work, say: Say) -> Path:
    """Lets the work import a package that this Python lacks. Gives the place where it is put."""
    try:
        folder = install(PINS / f"{package}.txt", Path(order.tools_dir).absolute(), say)
    except OSError as error:
        raise Fault(f"cannot install {package}: {error}; check the node's job-tools-dir") from None
    place = GIVEN / "tools" / package
    work.tools[place] = folder
    work.add_to_path("PYTHONPATH", place)
    return place
