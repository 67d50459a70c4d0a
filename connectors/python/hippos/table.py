"""A table: its description, its scans and its changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Unpack
from urllib.parse import quote, urlencode

from hippos.acting import project_of
from hippos.changes import (
    Changed,
    Commit,
    Duration,
    count_deleted,
    record,
    seconds,
    send_once,
)
from hippos.errors import Invalid, NotFound
from hippos.filter_parameters import bind_filter
from hippos.forks import OneProcess
from hippos.holds import Holds
from hippos.metadata import MetadataFields, TableMetadata, metadata_request, table_metadata
from hippos.nodes import Json, Nodes, given
from hippos.parameters import Params
from hippos.plan import Column, Plan, ReadStats, describe_table, plan_read, table_path
from hippos.publish.request import as_list
from hippos.reads import Read
from hippos.table_scan import Scan
from hippos.vacuum import Vacuumed, vacuum
from hippos.versions import MAX_PIN_TRIES, required_version, which_version

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


@dataclass(frozen=True)
class Version:
    """A table's totals after one commit. `bytes` is one replica's."""

    version: int
    rows: int
    parts: int
    bytes: int


class Table:
    """From Database.table(). Each call sees the table as it is then, unless it is at a version.

    A change with `if_version` raises Conflict if a user has changed the table since.
    """

    def __init__(self, nodes: Nodes, holds: Holds, name: str, at: Json | None = None) -> None:
        self._nodes = nodes
        self._holds = holds
        self._at = at or {}
        self.name: str = name

    def __repr__(self) -> str:
        at = "".join(f" {field}={value}" for field, value in self._at.items())
        return f"<hippos.Table {self.name}{at}>"

    def describe(self, version: int | None = None, *, as_of: datetime | str | None = None) -> Json:
        """The same as `hh describe --json`."""
        return describe_table(self._nodes, self.name, self._query(version, as_of))

    def _query(self, version: int | None, as_of: datetime | str | None) -> str:
        at = which_version(version, as_of) or self._at
        return f"?{urlencode(at, quote_via=quote)}" if at else ""

    def exists(self) -> bool:
        try:
            self.describe()
        except NotFound:
            return False
        return True

    @property
    def schema(self) -> pa.Schema:
        from hippos.arrow_types import arrow_schema

        return arrow_schema([Column.from_json(column) for column in self.describe()["columns"]])

    def versions(self, limit: int = 20) -> list[Version]:
        """The latest versions, newest first. Each costs a request."""
        found: list[Version] = []
        wanted = None
        while len(found) < limit and wanted != 0:
            try:
                table = self.describe(wanted)
            except NotFound:
                if not found:
                    raise
                break
            found.append(Version(table["version"], table["rows"], table["parts"], table["bytes"]))
            wanted = table["version"] - 1
        return found

    def history(self) -> list[Commit]:
        """The retained versions, oldest first."""
        commits = self._nodes.call("GET", f"{table_path(self.name)}/history")
        return [record(Commit, c, time=datetime.fromisoformat(c["time"])) for c in commits]

    def metadata(
        self, version: int | None = None, *, as_of: datetime | str | None = None
    ) -> TableMetadata:
        """The description, tags and free JSON of the table and of each column."""
        path = f"{table_path(self.name)}/meta{self._query(version, as_of)}"
        return table_metadata(self._nodes.call("GET", path))

    def scan(
        self,
        where: str | None = None,
        columns: Sequence[str] | None = None,
        *,
        params: Params | None = None,
        by: str | None = None,
        bucket: int | None = None,
        version: int | None = None,
        as_of: datetime | str | None = None,
        limit: int | None = None,
        stats: ReadStats | None = None,
    ) -> Scan:
        """Pins a version and plans a read of it; the arguments are `hh scan`'s flags.

        With `by`, the rows come bucket after bucket of that key. Otherwise several nodes send at
        once and the order varies. `params` has the values for each ? or $name in `where`.
        """
        if isinstance(columns, str):
            raise Invalid(f"columns is a list of names: write [{columns!r}]")
        if limit is not None and limit < 0:
            raise Invalid(f"limit is {limit}, but cannot be negative")
        names = None if columns is None else list(columns)
        at = which_version(version, as_of) or self._at
        request = {
            "where": bind_filter(where, params),
            "columns": names,
            "by": by,
            "bucket": bucket,
            "with_rows": limit is None,
        }
        stats = stats or ReadStats()
        tries_left = MAX_PIN_TRIES
        while True:
            plan = plan_read(self._nodes, self.name, request | at)
            latest = self._latest_version(plan) if at else plan.version
            read = Read(self._nodes.cluster_id(), plan.table_id, plan.table, latest)
            try:
                scan = Scan(self._nodes, self._holds, read, plan, stats, by is not None, limit)
            except NotFound:
                if not (tries_left := tries_left - 1):
                    raise
            else:
                stats.parts_total += plan.parts_total
                return scan

    def changes(self, after: int, until: int | None = None) -> pa.RecordBatchReader:
        """The rows that the versions after `after` inserted and deleted, as in `hh changes`.

        `until` is the last version to read. The reader's schema has it as the metadata `version`.
        """
        import pyarrow as pa

        from hippos.arrow_types import arrow_schema
        from hippos.exit_guard import for_foreign_threads
        from hippos.scan import read_changes

        table = self.describe(until)
        columns = [Column.from_json(column) for column in table["columns"]]
        columns += [Column(0, "_change", "string"), Column(0, "_version", "int64")]
        schema = arrow_schema(columns).with_metadata({"version": str(table["version"])})
        request = {"after": required_version(after), "version": table["version"]}
        batches = read_changes(self._nodes, f"{table_path(self.name)}/changes", request)
        return pa.RecordBatchReader.from_batches(schema, OneProcess(for_foreign_threads(batches)))

    def _latest_version(self, plan: Plan) -> int:
        """Whoever asks for an earlier version knows of the later ones so far."""
        with suppress(NotFound):
            table = describe_table(self._nodes, plan.table)
            if table["id"] == plan.table_id:
                return int(table["version"])
        return plan.version

    def __arrow_c_schema__(self) -> object:
        """It counts as a read: DuckDB asks for it on its caller's thread, and rows on others."""
        with self.scan() as scan:
            return scan.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scan().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        return self.scan().to_arrow()

    def to_pandas(self) -> pd.DataFrame:
        return self.scan().to_pandas()

    def to_polars(self) -> pl.DataFrame:
        return self.scan().to_polars()

    def delete(
        self,
        where: str,
        params: Params | None = None,
        *,
        dry_run: bool = False,
        if_version: int | None = None,
    ) -> Changed:
        """Removes the rows that match. Earlier versions keep them until they are vacuumed.

        `params` has the values for each ? or $name in `where`. A dry run only counts the rows.
        """
        bound = bind_filter(where, params)
        if not dry_run:
            return self._change("delete", if_version, where=bound)
        self._check_latest()
        request = given(where=bound, if_version=required_version(if_version))
        return record(Changed, self._settled(count_deleted(self._nodes, self.name, request)))

    def alter(
        self,
        *,
        add: Mapping[str, str] | None = None,
        rename: Mapping[str, str] | None = None,
        drop: str | Sequence[str] = (),
        widen: Mapping[str, str] | None = None,
        sort_by: str | Sequence[str] | None = None,
        retention: Duration | None = None,
        auto_compact: bool | None = None,
        if_version: int | None = None,
    ) -> Changed:
        """Drops, renames, widens and adds columns, in that order. `sort_by=[]` ends the order."""
        changes = [{"op": "drop", "column": column} for column in as_list(drop)]
        for op, field, pairs in [
            ("rename", "to", rename),
            ("widen", "type", widen),
            ("add", "type", add),
        ]:
            if not isinstance(pairs, Mapping | None):
                raise Invalid(f"{op} takes a dictionary by column, not {pairs!r}")
            for column, value in (pairs or {}).items():
                if not isinstance(value, str):
                    raise Invalid(f"{op} takes names and types as text, not {value!r}")
                changes.append({"op": op, "column": column, field: value})
        return self._change(
            "alter",
            if_version,
            changes=changes,
            sort_by=None if sort_by is None else as_list(sort_by),
            retention_s=seconds("retention", retention),
            auto_compact=auto_compact,
        )

    def compact(
        self,
        *,
        sort_by: str | Sequence[str] | None = None,
        all: bool = False,
        if_version: int | None = None,
    ) -> Changed:
        """Merges small parts, or rewrites `all`. `sort_by` orders the rows, and stays set."""
        return self._change("compact", if_version, sort_by=as_list(sort_by) or None, all=all)

    def rollback(self, version: int, *, if_version: int | None = None) -> Changed:
        """Makes a new version with the rows, columns and keys of an old one."""
        return self._change("rollback", if_version, **which_version(version, None))

    def rename(self, to: str, *, if_version: int | None = None) -> Table:
        """Returns the table under its new name, which stays in its project unless it has a dot."""
        return Table(self._nodes, self._holds, self._change("rename", if_version, to=to).table)

    def drop(self, *, missing_ok: bool = False, if_version: int | None = None) -> None:
        """Frees the name. undrop() works until the table's retention ends."""
        query = urlencode(given(if_version=required_version(if_version)))
        try:
            self._send("DELETE", f"?{query}" if query else "", None, "see if the table exists")
        except NotFound:
            if not missing_ok:
                raise

    def undrop(self, *, if_version: int | None = None) -> Changed:
        """Brings back the table that was last dropped under this name."""
        return self._change("undrop", if_version)

    def vacuum(self, *, retain: Duration | None = None, dry_run: bool = False) -> list[Vacuumed]:
        """As Database.vacuum, for this table and any dropped ones of its name."""
        self._check_latest()
        return vacuum(self._nodes, self.name, retain, dry_run)

    def set_metadata(
        self,
        *,
        column: str | None = None,
        clear: bool = False,
        if_version: int | None = None,
        **fields: Unpack[MetadataFields],
    ) -> TableMetadata:
        """Replaces the given fields of the table, or of `column`. `clear` first empties all."""
        request = metadata_request(column, clear, fields)
        request |= given(if_version=required_version(if_version))
        return table_metadata(self._send("POST", "/meta", request, "see its metadata()"))

    def share(self, project: str) -> None:
        """Lets every member of `project` read the table. Nothing is copied."""
        self._send("PUT", f"/shares/{quote(project, safe='')}", {}, "share it again")

    def unshare(self, project: str) -> None:
        """When this returns, that project's new reads are refused and running ones are cut off."""
        self._send("DELETE", f"/shares/{quote(project, safe='')}", None, "unshare it again")

    def _check_latest(self) -> None:
        if self._at:
            raise Invalid(f"{self!r} is for reading; change db.table({self.name!r}) instead")

    def _change(self, route: str, if_version: int | None, **fields: object) -> Changed:
        request = given(**fields, if_version=required_version(if_version))
        return record(Changed, self._send("POST", f"/{route}", request, "see its history()"))

    def _send(self, method: str, route: str, body: Json | None, remedy: str) -> Json:
        self._check_latest()
        path = table_path(self.name) + route
        return self._settled(send_once(self._nodes, method, path, body, remedy))

    def _settled(self, reply: Json) -> Json:
        """The nodes' spelling of a name may not be the caller's."""
        self._nodes.acting.settle(project_of(reply.get("table", self.name)))
        return reply
