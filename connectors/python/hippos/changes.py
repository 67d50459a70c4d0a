"""Sends a change to one node, once, and says what it did."""

import math
import re
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any, TypeVar

from hippos.errors import CommitUnknown, Invalid
from hippos.nodes import Body, Json, Nodes, Unreachable
from hippos.plan import table_path

Duration = timedelta | str | int  # Text is like "30d", and a number is seconds.

_UNIT_S = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

_Record = TypeVar("_Record", bound=Any)


@dataclass(frozen=True)
class Changed:
    """`rows` is the table's. If there was nothing to do, no version was made."""

    table: str
    version: int
    rows: int
    changed: bool
    rows_added: int
    rows_removed: int
    parts_added: int
    parts_removed: int


@dataclass(frozen=True)
class Commit:
    """The change that made a version. `name`, `rows` and `bytes` are the table's after it.

    `user` is None for the nodes' own upkeep, and `id` is that of a publish which had one.
    """

    version: int
    time: datetime
    change: str
    name: str
    rows: int
    bytes: int
    rows_added: int
    rows_removed: int
    parts_added: int
    parts_removed: int
    user: str | None = None
    id: str | None = None


def record(kind: type[_Record], reply: Json, **converted: object) -> _Record:
    """Leaves out the fields that later nodes may add."""
    known = {field.name: reply[field.name] for field in fields(kind) if field.name in reply}
    made: _Record = kind(**known | converted)
    return made


def seconds(name: str, duration: Duration | None) -> int | None:
    if duration is None:
        return None
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return math.ceil(duration.total_seconds())
    written = re.fullmatch(r"([0-9]+)([smhdw]?)", str(duration))
    # As text, "30" could as well mean days.
    if written and (written[2] or not isinstance(duration, str) or duration == "0"):
        return int(written[1]) * _UNIT_S[written[2]]
    raise Invalid(
        f"{name} takes a timedelta, whole seconds, or text such as '30d' with the unit s, m, h, d "
        f"or w, and not {duration!r}"
    )


def count_deleted(nodes: Nodes, table: str, request: Json) -> Json:
    """A delete's dry run. It may take as long, but a lost reply leaves nothing in doubt."""
    path = f"{table_path(table)}/delete/dry-run"
    reply: Json = nodes.call_patiently(nodes.find_live(), "POST", path, request)
    return reply


def send_once(nodes: Nodes, method: str, path: str, body: Body, remedy: str) -> Json:
    """`remedy` says what to do if the reply is lost."""
    url = nodes.find_live()
    try:
        reply: Json = nodes.call_patiently(url, method, path, body)
    except Unreachable as error:
        raise CommitUnknown(
            f"the reply was lost ({error}), so the change may or may not have been made; {remedy}"
        ) from error
    return reply
