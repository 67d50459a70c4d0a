"""What to run in a sandbox, and the part of that which all kinds of run share."""

import os
import site
import sys
from dataclasses import dataclass, field
from pathlib import Path

from hippos.jobs import mounts
from hippos.jobs.order import Order

# Places in the sandbox.
WORK = Path("/job")
HOME = Path("/home/job")
GIVEN = Path("/run/hippos")  # Read-only.
CA_FILE = GIVEN / "ca.pem"

STOP_GRACE_S = 5.0


@dataclass
class Work:
    command: list[str]
    environment: dict[str, str]
    allowed: list[Path]  # The machine's, seen under their own paths.
    files: dict[Path, str] = field(default_factory=dict)  # Made for this run.
    tools: dict[Path, Path] = field(default_factory=dict)  # The machine's folder for each place.
    secrets: list[str] = field(default_factory=list)  # Kept out of the log, which members can read.
    # On a stop, whether every process gets SIGTERM or only the first, and how long they then have.
    stop_all: bool = True
    stop_grace_s: float = STOP_GRACE_S

    def add_to_path(self, variable: str, folder: Path) -> None:
        earlier = self.environment.get(variable)
        self.environment[variable] = os.pathsep.join(filter(None, [earlier, str(folder)]))


def script_work(order: Order) -> Work:
    """Runs the order's file with this Python, in which `hippos` and `hh` act in its project."""
    cores = str(order.cores)
    environment = {
        "HOME": str(HOME),
        "USER": "job",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "PATH": f"{GIVEN}/bin:{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "PYTHONUNBUFFERED": "1",
        "OMP_NUM_THREADS": cores,
        "POLARS_MAX_THREADS": cores,
        "HH_PYTHON": sys.executable,
        "HH_URL": ",".join(order.urls),
        "HH_TOKEN": order.token,
        "HH_PROJECT": order.project,
        "HH_SQL_URL": order.sql_url,
        "HH_JOB": order.job,
        "HH_RUN": str(order.run),
    }
    command = [sys.executable, str(WORK / order.file), *order.arguments]
    work = Work(command, environment, mounts.needed_by_every_job(order.hh), secrets=[order.token])
    # The job's Python finds its own site folders by itself.
    for folder in dict.fromkeys([mounts.PACKAGE.parent, *mounts.package_folders()]):
        if folder not in map(Path, site.getsitepackages()):
            work.add_to_path("PYTHONPATH", folder)
    if order.ca_file:
        work.files[CA_FILE] = Path(order.ca_file).read_text()
        environment["HH_CA_FILE"] = str(CA_FILE)
    return work
