"""The package's public calls. Arrow and DuckDB are imported when first needed: both are slow to
load, and many programs use only one."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self, Unpack

from hippos.address import find_address
from hippos.changes import Duration
from hippos.errors import Invalid
from hippos.files import Files
from hippos.filter_parameters import bind_filter
from hippos.forks import PerProcess
from hippos.holds import Holds
from hippos.metadata import Match, search
from hippos.nodes import Nodes
from hippos.parameters import Params
from hippos.plan import ReadStats
from hippos.publish.request import Data, FileOptions, Published, Request, as_list
from hippos.table import Table
from hippos.vacuum import Vacuumed, vacuum
from hippos.versions import required_version, which_version

if TYPE_CHECKING:
    import duckdb

    from hippos.sql.local import LocalSql

DEFAULT_TIMEOUT_S = 60.0


def connect(
    url: str | Sequence[str] | None = None,
    *,
    token: str | None = None,
    project: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    timeout: float = DEFAULT_TIMEOUT_S,
    local_files: bool = True,
) -> Database:
    """Finds the cluster: the arguments, else HH_URL, HH_TOKEN, HH_PROJECT and HH_CA_FILE, else
    HH_HOME. Without a project, the first table that is read or changed chooses it.

    `timeout` is the seconds that a live node may stay silent before the next is tried; a frozen one
    is left after 4. `local_files` has no effect.
    """
    if not timeout > 0:
        raise Invalid(f"timeout is {timeout}, but must be a number of seconds above 0")
    return Database(Nodes(find_address(url, token, project, ca_file), timeout))


class Database:
    """From connect(): a cluster, as one user sees it from one project.

    Threads may share it, and other processes may get it by a fork or a pickle, which has the token.
    """

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._holds = Holds(nodes)
        self._per_thread = PerProcess(threading.local)

    def __repr__(self) -> str:
        project = f", project {self.project}" if self.project else ""
        return f"<hippos.Database {','.join(self._nodes.address.urls)}{project}>"

    @property
    def project(self) -> str | None:
        """The project that this acts in; None until one is given or a table has chosen it."""
        return self._nodes.acting.project

    @property
    def files(self) -> Files:
        """Those of the project that this acts in, or else of `default`."""
        return Files(self._nodes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._holds.close()
        self._nodes.close()
        self._per_thread = PerProcess(threading.local)

    def tables(self, *, dropped: bool = False) -> list[str]:
        """The tables within reach, as project.table; or the ones that can be undropped."""
        path = "/v1/tables?dropped=true" if dropped else "/v1/tables"
        return [table["name"] for table in self._nodes.call("GET", path)]

    def search(self, words: str | Sequence[str]) -> list[Match]:
        """The tables with every word in their name, columns or metadata, best first."""
        return search(self._nodes, words)

    def table(
        self, name: str, *, version: int | None = None, as_of: datetime | str | None = None
    ) -> Table:
        """With `version` or `as_of`, the table as it was then, which can only be read."""
        full_name = self._nodes.address.full_name(name)
        return Table(self._nodes, self._holds, full_name, which_version(version, as_of))

    def vacuum(self, *, retain: Duration | None = None, dry_run: bool = False) -> list[Vacuumed]:
        """Ends every table's versions that are past `retain`, by default its own retention.

        Raises VacuumIncomplete unless every node has removed its copies.
        """
        return vacuum(self._nodes, None, retain, dry_run)

    def publish(
        self,
        table: str,
        data: Data,
        *,
        shard_by: str | Sequence[str] = (),
        buckets: int | Sequence[int] = (),
        replicas: int | None = None,
        sharding: Literal["hash", "frequency"] | None = None,
        shard_like: Mapping[str, str] | None = None,
        sort_by: str | Sequence[str] = (),
        primary_key: str | Sequence[str] = (),
        order_column: str | None = None,
        id: str | None = None,
        overwrite: bool = False,
        replace_where: str | None = None,
        params: Params | None = None,
        if_version: int | None = None,
        dry_run: bool = False,
        add_columns: bool = False,
        types: Mapping[str, str] | None = None,
        slice_size: int | None = None,
        **file_options: Unpack[FileOptions],
    ) -> Published:
        """Creates the table or appends to it, in one atomic commit. With a primary key, it upserts.

        `data` is one or more paths, folders or globs; a pandas or Polars frame; a DuckDB relation;
        anything with an Arrow stream; or an iterable of frames or batches. `params` has the values
        for each ? or $name in `replace_where`. The other arguments are the flags of `hh publish`.

        If `data` is known to come from a read of this table, and the table's rows or columns have
        changed since, it raises Conflict. `if_version` takes the place of that check.
        """
        from hippos.publish.route import publish

        request = Request(
            table=self.table(table).name,
            shard_by=as_list(shard_by),
            buckets=as_list(buckets),
            replicas=replicas,
            sharding=sharding,
            shard_like=dict(shard_like or {}),
            sort_by=as_list(sort_by),
            primary_key=as_list(primary_key),
            order_column=order_column,
            id=id,
            overwrite=overwrite,
            replace_where=bind_filter(replace_where, params),
            if_version=required_version(if_version),
            dry_run=dry_run,
            add_columns=add_columns,
            types=dict(types or {}),
            slice_size=slice_size,
        )
        return publish(self._nodes, request, data, file_options)

    def sql(
        self,
        query: str,
        params: Params | None = None,
        *,
        frames: Mapping[str, object] | None = None,
        stats: ReadStats | None = None,
    ) -> duckdb.DuckDBPyRelation:
        """Runs a statement now, in this process. The relation holds its result, and never changes.

        `params` has the values: a list for each ? in the query, or a dictionary for each $name.
        `frames` has pandas, Polars or Arrow frames, under the names that the query has for them.
        """
        return self._sql().run(query, params, frames or {}, stats or ReadStats())

    def sql_stream(
        self,
        query: str,
        params: Params | None = None,
        *,
        frames: Mapping[str, object] | None = None,
        stats: ReadStats | None = None,
    ) -> AbstractContextManager[duckdb.DuckDBPyRelation]:
        """For a result too large for memory: a relation to be read once, inside the `with`."""
        return self._sql().stream(query, params, frames or {}, stats or ReadStats())

    def _sql(self) -> LocalSql:
        from hippos.sql.local import LocalSql

        this_thread = self._per_thread.get()
        if not hasattr(this_thread, "sql"):
            this_thread.sql = LocalSql(self._nodes, self._holds)
        sql: LocalSql = this_thread.sql
        return sql
