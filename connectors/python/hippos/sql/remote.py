"""Has a node run a statement of `hh sql`, by /v1/sql."""

import json
from typing import BinaryIO

import duckdb

from hippos import errors
from hippos.nodes import Failover, Json, Nodes, Unreachable
from hippos.ranges import COPY_BYTES
from hippos.sql.guard import outside_functions
from hippos.sql.kinds import TableChange, ViewChange, classify
from hippos.sql.syntax import objects, parse, table_references


def belongs_on_a_node(query: str) -> bool:
    """A node has nothing to add to a query without tables, and cannot see the caller's files, or
    show DuckDB's settings."""
    statement = classify(query)
    if isinstance(statement, ViewChange | TableChange):
        return True
    tree = parse(duckdb.default_connection(), statement.text)
    references = table_references(tree)
    names_files = outside_functions(tree) or any("." in each.table for each in references)
    asks_settings = any(node.get("function_name") == "current_setting" for node in objects(tree))
    return not (names_files or asks_settings) and not all(each.optional for each in references)


def run_on_node(nodes: Nodes, query: str, form: str, out: BinaryIO) -> Json:
    """Returns the result's summary."""
    schema = nodes.address.project or "default"
    request = {"query": query, "format": form, "terminal": out.isatty(), "schema": schema}
    # After a lost reply, a change may have been committed.
    repeatable = not isinstance(classify(query), TableChange)
    failover = Failover(nodes.in_order() if repeatable else [nodes.find_live()])
    has_written = False
    with nodes.patient() as patient:
        while True:
            try:
                with patient.request(
                    failover.url, "POST", "/v1/sql", request, repeatable=repeatable
                ) as reply:
                    summary: Json = json.loads(reply.headers["X-HH-Result"])
                    while piece := reply.read(COPY_BYTES):
                        has_written = True
                        _write(piece, out)
                break
            except _OutputFault as fault:
                raise fault.cause from None
            except errors.Error as error:
                if not repeatable and isinstance(error, Unreachable):
                    raise errors.Unavailable(
                        f"{error}; the statement was committed whole or not at all, as the table's "
                        "history shows"
                    ) from error
                if has_written:
                    raise
                failover.move_on(error)
    if summary["project"]:
        nodes.acting.settle(summary["project"])
    return summary


class _OutputFault(Exception):
    """Carries an OSError out of a request, which would blame the node for it."""

    def __init__(self, cause: OSError) -> None:
        self.cause = cause


def _write(piece: bytes, out: BinaryIO) -> None:
    try:
        out.write(piece)
    except OSError as error:
        raise _OutputFault(error) from None
