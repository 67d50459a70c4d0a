"""Runs one query in four steps:

1. find its tables and pin a version of each (syntax.py);
2. learn the columns and rows that it needs of them (needs.py, filters.py);
3. fetch those, verified, and make views of them (views.py);
4. let DuckDB run the query's own text over the views.

All of it is one DuckDB transaction, so now() means the same in steps 2 and 4, and rolling back
leaves nothing for a later query to find.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from hippos.errors import Forbidden, Invalid, NotFound
from hippos.nodes import Nodes
from hippos.plan import Column, ReadStats, table_path
from hippos.sql.needs import Source, find_needs
from hippos.sql.syntax import TableReference, fold, identifier, normalise, table_references
from hippos.sql.views import Loader


class Engine:
    """For one thread, and one query at a time."""

    def __init__(self, nodes: Nodes, local_files: bool) -> None:
        self._nodes = nodes
        self._home = nodes.address.home if local_files else None
        self._folder = tempfile.TemporaryDirectory(prefix="hippos-")
        self._busy = False
        self._connection = duckdb.connect(
            config={
                "temp_directory": f"{self._folder.name}/spill",
                "enable_external_file_cache": False,
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        self._connection.execute(
            "SET parquet_metadata_cache = false; SET TimeZone = 'UTC';"
            "SET enable_progress_bar = false"
        )

    def run(self, query: str, stats: ReadStats) -> duckdb.DuckDBPyRelation:
        # The relation of a SELECT would run again at each use, on bytes verified long before.
        # That of an EXECUTE holds the rows.
        with self._views_for(query, stats) as text:
            self._connection.execute(f"PREPARE hippos_query AS FROM ({text}\n)")
            return self._connection.sql("EXECUTE hippos_query")

    @contextmanager
    def stream(self, query: str, stats: ReadStats) -> Iterator[duckdb.DuckDBPyRelation]:
        with self._views_for(query, stats) as text:
            yield self._connection.sql(text)

    @contextmanager
    def _views_for(self, query: str, stats: ReadStats) -> Iterator[str]:
        if self._busy:
            raise Invalid("this thread is inside sql_stream(); leave it, or connect() again")
        query = normalise(query)
        sources = self._pin(table_references(self._connection, query))
        schemas = {schema for source in sources for schema, _ in source.names} - {"main"}
        self._connection.begin()
        self._busy = True
        try:
            with tempfile.TemporaryDirectory(dir=self._folder.name) as scratch:
                for schema in schemas:
                    self._connection.execute(f"CREATE SCHEMA {identifier(schema)}")
                find_needs(self._connection, query, sources)
                many = sum(len(source.scans) for source in sources) > 2
                loader = Loader(
                    self._connection, self._nodes, stats, Path(scratch), self._home, many
                )
                for source in sources:
                    loader.create_views(source)
                yield query
        finally:
            self._busy = False
            self._connection.execute("ROLLBACK; DEALLOCATE hippos_query; RESET disabled_optimizers")

    def _pin(self, references: list[TableReference]) -> list[Source]:
        """One source for each table, however many names the query has for it."""
        sources: dict[str, Source] = {}
        for reference in references:
            full_name = reference.table
            if reference.project or "." not in full_name:
                full_name = f"{reference.project or self._nodes.address.project}.{full_name}"
            try:
                source = sources.get(fold(full_name)) or self._describe(full_name)
            except (NotFound, Forbidden, Invalid):
                if reference.optional:
                    continue
                raise
            source.names.append((fold(reference.project) or "main", fold(reference.table)))
            sources[fold(full_name)] = source
        for source in sources.values():
            source.names = list(dict.fromkeys(source.names))
        return list(sources.values())

    def _describe(self, full_name: str) -> Source:
        table = self._nodes.call("GET", table_path(full_name))
        columns = [Column.from_json(column) for column in table["columns"]]
        keys = [key["column"] for key in table["keys"]]
        return Source(table["name"], table["id"], table["version"], columns, keys)
