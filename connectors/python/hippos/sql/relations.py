"""What we know of the relations that we hand out, and of those that callers derive from them.

They are DuckDB's own objects, which can be neither subclassed nor given attributes. So a query's
reads are written into its plan, as a condition that is always true. Every relation made from it
has that in its plan too, until DuckDB's optimiser removes it.
"""

import json
import os
import re
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from hippos import forks
from hippos.reads import Read
from hippos.sql.syntax import identifier

_TAG = re.compile("hippos_read_([0-9a-f]+)")
_LATENCY = re.compile(r'"latency": *([^,}]+)')
_VIEW = "\tsource"  # No table's name has a control character.

_connections: weakref.WeakSet[DuckDBPyConnection] = weakref.WeakSet()
_streams: dict[object, tuple[DuckDBPyConnection, DuckDBPyRelation]] = {}


def adopt(connection: DuckDBPyConnection) -> None:
    """A relation keeps its connection alive, so this lasts for as long as it is needed."""
    with forks.postponed:
        _connections.add(connection)


def tag(reads: Collection[Read]) -> str:
    """The condition."""
    tags = (f"hippos_read_{json.dumps(astuple(read)).encode().hex()}" for read in reads)
    return f"'{' '.join(tags)}' IS NOT NULL"


def reads_of(relation: DuckDBPyRelation) -> list[Read]:
    """It uses the relation's connection, so call it only when about to run the relation."""
    with forks.postponed:
        connections = list(_connections)
    for connection in connections:
        try:
            connection.register(_VIEW, relation)
        except duckdb.InvalidInputException as error:
            if "another Connection" in str(error):  # This one has not been disturbed.
                continue
            raise
        try:
            connection.execute("SET explain_output = 'all'")
            plans = connection.execute(f"EXPLAIN (FORMAT json) FROM {identifier(_VIEW)}").fetchall()
        finally:
            connection.execute(f"RESET explain_output; DROP VIEW temp.{identifier(_VIEW)}")
        return [Read(*json.loads(bytes.fromhex(text))) for text in _TAG.findall(str(plans))]
    return []


def watch_queries(connection: DuckDBPyConnection) -> Callable[[], object]:
    """The function's value changes when a query ends, as when a reader gives its last rows.

    Of the ways to ask, only the profile does not end a query that is still being read.
    """
    connection.execute(
        "SET enable_profiling = 'no_output'; SET profiling_coverage = 'ALL';"
        """SET custom_profiling_settings = '{"LATENCY": "true"}'"""
    )
    return lambda: _LATENCY.findall(connection.get_profiling_information())


@contextmanager
def closed_to_children(
    connection: DuckDBPyConnection, relation: DuckDBPyRelation
) -> Iterator[None]:
    """For a stream, which needs the parent's threads and files."""
    key = object()
    _streams[key] = connection, relation
    try:
        yield
    finally:
        _streams.pop(key, None)


def _refuse_inherited_streams() -> None:
    """Only in a child that was forked while a stream was open does this alter DuckDB's class."""
    streams = list(_streams.values())
    _streams.clear()
    if not streams:
        return
    forks.leak(streams)
    for connection, _ in streams:
        connection.interrupt()  # It sets a flag in the child's copy, which stops Arrow readers.

    def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(relation: DuckDBPyRelation, *arguments: Any) -> Any:
            if any(_share_a_connection(stream, relation) for _, stream in streams):
                raise forks.inherited("this relation's sql_stream()", "here, run the query again")
            return method(relation, *arguments)

        return call

    for name in ("__getattribute__", "__len__", "__repr__", "__str__"):
        setattr(DuckDBPyRelation, name, guarded(getattr(DuckDBPyRelation, name)))


def _share_a_connection(one: DuckDBPyRelation, other: DuckDBPyRelation) -> bool:
    try:
        if one is not other:
            DuckDBPyRelation.cross(one, other)  # It runs nothing.
    except duckdb.Error as error:
        return "different connections" not in str(error)
    return True


os.register_at_fork(after_in_child=_refuse_inherited_streams)
