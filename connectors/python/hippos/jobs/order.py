"""What the node asks the runner to do. It is the first line of stdin, as JSON."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar

Record = TypeVar("Record", "Order", "NotebookOrder")


class Fault(Exception):
    """Why a run cannot go on, in words for its history."""


@dataclass(frozen=True)
class NotebookOrder:
    host: str = "127.0.0.1"  # To listen on.
    advertise: str = "127.0.0.1"  # For the URL.
    secret: str = field(default="", repr=False)
    idle_s: float = 0
    cert_file: str = ""
    key_file: str = ""


@dataclass(frozen=True)
class Order:
    folder: Path  # Scratch space, which the node removes.
    work: Path  # Within it, with the job's files.
    kind: Literal["python", "spark", "notebook"] = "python"
    file: str = ""
    with_files: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    main_class: str = ""
    project: str = ""
    user: str = ""
    job: str = ""
    run: int = 0
    token: str = field(default="", repr=False)
    urls: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)  # As host:port; all that the job may reach.
    sql_url: str = ""
    ca_file: str = ""
    hh: str = ""
    hidden: list[str] = field(default_factory=list)
    memory_bytes: int = 4 << 30
    disk_bytes: int = 16 << 30
    cores: int = 1
    network: Literal["cluster", "host"] = "cluster"
    spark_master: str = ""
    tools_dir: str = ""
    notebook: NotebookOrder = NotebookOrder()


def _record(kind: type[Record], given: dict[str, Any]) -> Record:
    known = {each.name for each in fields(kind)}
    return kind(**{name: given[name] for name in known if given.get(name) is not None})


def parse_order(line: bytes) -> Order:
    given = json.loads(line)
    converted = {
        "folder": Path(given["folder"]).absolute(),
        "work": Path(given["work"]).absolute(),
        "with_files": given.get("with"),
        "notebook": _record(NotebookOrder, given.get("notebook") or {}),
    }
    return _record(Order, given | converted)
