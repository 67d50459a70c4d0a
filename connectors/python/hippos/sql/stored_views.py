"""A project's views. They are the rows of an ordinary table in it, so they are replicated, backed
up and recovered like any others, and only a data owner can change them."""

import json
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from hippos.acting import fold
from hippos.database import Database
from hippos.errors import Conflict, Invalid, NotFound
from hippos.nodes import Nodes
from hippos.plan import describe_table
from hippos.sql.kinds import ViewChange

VIEWS_TABLE = "_hh_views"
REPLICAS = 2
MAX_QUERY_BYTES = 64 << 10
MAX_NAME_BYTES = 255
MAX_TRIES = 20  # While others change the project's views.


class View(NamedTuple):
    name: str
    query: str
    columns: str  # JSON: names and DuckDB's types, as they were when the view was made.


Views = dict[str, View]  # By folded name.


def check_view(change: ViewChange) -> None:
    name = change.name
    odd = any(each == "." or unicodedata.category(each).startswith("C") for each in name)
    if odd or not 0 < len(name.encode()) <= MAX_NAME_BYTES or fold(name) == VIEWS_TABLE:
        raise Invalid(
            f"{name!r} cannot name a view: a name has 1 to {MAX_NAME_BYTES} bytes, with no dot or "
            "control character"
        )
    if len((change.query or "").encode()) > MAX_QUERY_BYTES:
        raise Invalid(f"a view's query is over the limit of {MAX_QUERY_BYTES >> 10} KiB")


def with_changes(views: Views, project: str, changes: Sequence[ViewChange]) -> Views:
    views = dict(views)
    for change in changes:
        key = fold(change.name)
        if fold(change.project) != fold(project):
            continue
        if change.query is None:
            if views.pop(key, None) is None and not change.if_possible:
                raise NotFound(f"there is no view {project}.{change.name}")
        elif key not in views or change.replaces:
            views[key] = View(change.name, change.query, json.dumps(change.columns))
        elif not change.if_possible:
            raise Invalid(f"the view {project}.{change.name} exists; write CREATE OR REPLACE VIEW")
    return views


class StoredViews:
    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._last_read: tuple[tuple[str, int], Views] = ("", 0), {}

    def of(self, project: str) -> Views:
        return self._read(project)[1]

    def commit(self, changes: Sequence[ViewChange]) -> None:
        """All at once. They are of one project, since a connection acts in one."""
        import pyarrow as pa

        project = changes[0].project
        for tries_left in reversed(range(MAX_TRIES)):
            version, before = self._read(project)
            views = with_changes(before, project, changes)
            if views == before:
                return
            schema = pa.schema([(field, pa.string()) for field in View._fields])
            rows = pa.Table.from_pylist([view._asdict() for view in views.values()], schema)
            replicas = min(REPLICAS, len(self._nodes.call("GET", "/v1/cluster")["nodes"]))
            try:
                Database(self._nodes).publish(
                    f"{project}.{VIEWS_TABLE}",
                    rows,
                    replicas=replicas,
                    overwrite=True,
                    if_version=version,
                )
                return
            except Conflict:
                if not tries_left:
                    raise

    def _read(self, project: str) -> tuple[int, Views]:
        name = f"{project}.{VIEWS_TABLE}"
        try:
            table = describe_table(self._nodes, name)
        except NotFound:
            return 0, {}
        if (key := (table["id"], table["version"])) != self._last_read[0]:
            stored = Database(self._nodes).table(name, version=table["version"])
            rows = stored.scan(columns=list(View._fields)).to_arrow().to_pylist()
            self._last_read = key, {fold(row["name"]): View(**row) for row in rows}
        return table["version"], self._last_read[1]
