"""Sends files through `hh publish` (program.py), and rows in memory over HTTP (publication.py)."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from hippos import reads
from hippos.errors import Conflict, Invalid, NotFound
from hippos.nodes import Nodes
from hippos.plan import describe_table
from hippos.publish.program import publish_files
from hippos.publish.request import FileOptions, Published, Request


def _is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_frame(data: object) -> bool:
    # Of the type, because frames and relations look unknown attributes up as columns.
    return any(hasattr(type(data), name) for name in ("__arrow_c_stream__", "collect_batches"))


def _refuse(data: object) -> Invalid:
    return Invalid(
        f"cannot publish a {type(data).__name__}; give paths, a pandas or Polars frame, a DuckDB "
        "relation or Arrow data, such as pyarrow.table(columns) or pyarrow.Table.from_pylist(rows)"
    )


def _frame(item: object) -> object:
    if not _is_frame(item):
        raise _refuse(item)
    return item


def publish(nodes: Nodes, request: Request, data: Any, options: FileOptions) -> Published:
    if unknown := sorted(options.keys() - FileOptions.__optional_keys__):
        raise TypeError(f"publish() got an unexpected keyword argument {unknown[0]!r}")
    with reads.noting() as noted:
        if _is_path(data):
            return publish_files(nodes, request, [os.fsdecode(data)], options)
        if _is_frame(data):
            items = iter([data])
        elif isinstance(data, Iterable) and not isinstance(data, Mapping | bytes):
            items = reads.pulled(data)
        else:
            raise _refuse(data)
        first = list(islice(items, 1))
        if not first:
            raise Invalid("there is no input: the list of paths or frames is empty")
        if _is_path(first[0]):
            paths = [*first, *items]
            if not all(map(_is_path, paths)):
                raise Invalid("one publish takes either paths or frames, not both")
            request = _guarded(nodes, request, noted)
            return publish_files(nodes, request, [os.fsdecode(path) for path in paths], options)
        if options:
            raise Invalid(f"{', '.join(options)}: only files take such options")

        from hippos.publish.publication import publish_frames

        held = _is_frame(data) or isinstance(data, list | tuple)
        return publish_frames(nodes, request, data, map(_frame, chain(first, items)), held, noted)


def _guarded(nodes: Nodes, request: Request, noted: set[reads.Read]) -> Request:
    """For files that a generator made while it read the table. `hh` has only --if-version."""
    if request.if_version is not None or not noted:
        return request
    try:
        table = describe_table(nodes, request.table)
    except NotFound:
        table = {"id": None, "name": request.table}
    base = reads.base(noted, nodes, table["id"], table["name"])
    if base and base.table_id != table["id"]:
        raise Conflict(f"{base.table} has been dropped or renamed since these rows were read")
    return replace(request, if_version=base.version) if base else request
