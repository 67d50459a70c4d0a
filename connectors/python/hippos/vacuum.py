"""Removes what only expired versions needed, and fails unless every copy has gone."""

from dataclasses import dataclass

from hippos.acting import project_of
from hippos.changes import Duration, record, seconds, send_once
from hippos.errors import Unavailable
from hippos.nodes import Json, Nodes, given

MAX_PATHS_SHOWN = 10  # For each node.


@dataclass(frozen=True)
class Leftover:
    """Where expired data may still be. `paths` are within the node's data folder."""

    node: str
    reason: str
    paths: list[str]


@dataclass(frozen=True)
class Vacuumed:
    """What a vacuum did to one table. `bytes_freed` counts every copy."""

    table: str
    dropped: bool
    oldest_version: int
    versions_expired: int
    parts_removed: int
    bytes_freed: int
    left: list[Leftover]


class VacuumIncomplete(Unavailable):
    """Some copies of expired data may remain. The `left` of each of `tables` lists them all."""

    tables: list[Vacuumed]


def _vacuumed(table: Json) -> Vacuumed:
    return record(Vacuumed, table, left=[record(Leftover, left) for left in table["left"]])


def _lines(table: str, left: Leftover) -> list[str]:
    paths = left.paths[:MAX_PATHS_SHOWN]
    if len(paths) < len(left.paths):
        paths.append(f"and {len(left.paths) - len(paths):,} more")
    return [f"{table} on {left.node}: {left.reason}", *(f"  {path}" for path in paths)]


def vacuum(
    nodes: Nodes, table: str | None, retain: Duration | None, dry_run: bool
) -> list[Vacuumed]:
    request = given(table=table, retain_s=seconds("retain", retain), dry_run=dry_run)
    reply = send_once(nodes, "POST", "/v1/vacuum", request, "vacuum again")
    tables = [_vacuumed(each) for each in reply["tables"]]
    if table:
        nodes.acting.settle(project_of(tables[0].table if tables else table))
    if reply["complete"] or dry_run:
        return tables
    lines = ["expired data may remain; vacuum again when these causes have passed:"]
    lines += [line for each in tables for left in each.left for line in _lines(each.table, left)]
    incomplete = VacuumIncomplete("\n".join(lines))
    incomplete.tables = tables
    raise incomplete
