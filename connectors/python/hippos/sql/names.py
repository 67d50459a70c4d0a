"""Finds what each name in a query stands for: a table, of which it holds a version; a stored view,
whose own names it then finds; or a relation of the catalog."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import duckdb

from hippos import reads
from hippos.acting import fold
from hippos.errors import Forbidden, Invalid, NotFound
from hippos.holds import Holds
from hippos.nodes import Json, Nodes
from hippos.plan import Column, describe_table
from hippos.sql import earlier, guard
from hippos.sql.catalog import dialect
from hippos.sql.host import Host
from hippos.sql.kinds import ViewChange
from hippos.sql.loader import in_parallel
from hippos.sql.needs import Name, Source, sql_name
from hippos.sql.stored_views import StoredViews, Views, with_changes
from hippos.sql.syntax import TableReference, parse, table_references
from hippos.versions import MAX_PIN_TRIES

MAX_VIEW_DEPTH = 32


@dataclass(frozen=True)
class Scope:
    """What a session adds to the cluster's names."""

    project: str = ""  # Of names that have none, if not the connection's own.
    frames: Mapping[str, object] = field(default_factory=dict)
    uncommitted: Sequence[ViewChange] = ()


@dataclass
class Names:
    sources: list[Source] = field(default_factory=list)  # One for each version of a table.
    views: dict[Name, str] = field(default_factory=dict)  # Queries, each after those that it uses.
    uses_catalog: bool = False


def _name_of(reference: TableReference) -> Name:
    return fold(reference.project) or "main", fold(reference.table)


@dataclass
class Resolver:
    """For one statement."""

    connection: duckdb.DuckDBPyConnection
    nodes: Nodes
    holds: Holds
    held: ExitStack
    requests: Executor
    stored_views: StoredViews
    host: Host
    scope: Scope
    found: Names = field(default_factory=Names)
    _by_name: dict[str, Source | Exception] = field(default_factory=dict)
    _views: dict[str, Views] = field(default_factory=dict)

    def resolve(self, tree: Json, inside: tuple[Name, ...] = ()) -> Names:
        """`inside` has the views that led to this query, the innermost last."""
        self.found.uses_catalog |= dialect.calls_catalog(tree)
        references = self._cluster_references(tree, inside)
        self._describe_all(references)
        for reference in references:
            described = self._by_name[fold(self._full_name(reference))]
            if isinstance(described, Source):
                described.names = list(dict.fromkeys([*described.names, _name_of(reference)]))
            elif isinstance(described, NotFound) and self._try_view(reference, inside):
                continue
            elif not reference.project and (query := dialect.unqualified(reference.table)):
                self.found.views[_name_of(reference)] = query
                self.found.uses_catalog = True
            elif reference.optional:
                (guard if inside else self.host).check_other_name(reference)
            else:
                raise described
        return self.found

    def views_of(self, project: str) -> Views:
        if fold(project) not in self._views:
            stored = self.stored_views.of(project)
            self._views[fold(project)] = with_changes(stored, project, self.scope.uncommitted)
        return self._views[fold(project)]

    def _cluster_references(self, tree: Json, inside: tuple[Name, ...]) -> list[TableReference]:
        frames = {fold(name) for name in self.scope.frames}
        references = []
        for reference in table_references(tree):
            if dialect.is_in_catalog(reference):
                self.found.uses_catalog = True
            elif inside and not reference.project:  # DuckDB looks beside the view first.
                references.append(replace(reference, project=inside[-1][0]))
            elif reference.project or fold(reference.table) not in frames:
                references.append(reference)
        return references

    def _full_name(self, reference: TableReference) -> str:
        if project := reference.project or ("" if "." in reference.table else self.scope.project):
            return f"{project}.{reference.table}"
        return self.nodes.address.full_name(reference.table)

    def _try_view(self, reference: TableReference, inside: tuple[Name, ...]) -> bool:
        project, _, name = self._full_name(reference).partition(".")
        view = self.views_of(project).get(fold(name))
        if view is None:
            return False
        # In its project's schema, where its own names mean the same for every caller.
        own = fold(project), fold(name)
        if own in inside and reference.optional:
            return False
        if own in inside or len(inside) == MAX_VIEW_DEPTH:
            raise Invalid(f"the view {view.name} uses itself, or over {MAX_VIEW_DEPTH} in a row")
        if own not in self.found.views:
            query = dialect.translate(view.query)
            tree = parse(self.connection, query)
            guard.check_query(tree)
            query, tree = earlier.fold_into_names(self.connection, query, tree)
            try:
                self.resolve(tree, (*inside, own))
            except NotFound as error:
                raise NotFound(f"in the view {project}.{view.name}: {error}") from None
            self.found.views[own] = query
        self.found.views.setdefault(_name_of(reference), f"FROM {sql_name(own)}")
        return True

    def _describe_all(self, references: list[TableReference]) -> None:
        # The first table chooses the acting project, so it goes alone, and ahead of any name that
        # may be no table at all.
        ordered = sorted(references, key=lambda reference: reference.optional)
        by_folded = {fold(name): name for name in map(self._full_name, ordered)}
        names = [name for folded, name in by_folded.items() if folded not in self._by_name]
        found: list[Source | Exception] = []
        while len(found) < len(names) and self.nodes.acting.project is None:
            found.append(self._describe(names[len(found)]))
        found += in_parallel(self.requests, self._describe, names[len(found) :])
        for name, described in zip(names, found, strict=True):
            self._by_name[fold(name)] = self._hold(name, described)

    def _hold(self, name: str, source: Source | Exception) -> Source | Exception:
        tries_left = MAX_PIN_TRIES
        while isinstance(source, Source):
            # Only the nodes know which spellings, such as "sales " and sales, mean one table.
            for other in self.found.sources:
                is_same = other.version == source.version or other.is_latest & source.is_latest
                if other.read.table_id == source.read.table_id and is_same:
                    return other
            try:
                source.copy = self.host.copy_of(source)
                if source.copy is None:
                    self.held.enter_context(self.holds.take(source.read.table_id, source.version))
                self.found.sources.append(source)
                break
            except NotFound:
                if not (tries_left := tries_left - 1):
                    raise
                source = self._describe(name)
        return source

    def _describe(self, name: str) -> Source | Exception:
        name, which = earlier.split_name(name)
        try:
            table = latest = describe_table(self.nodes, name)
        except (NotFound, Forbidden, Invalid) as error:
            return error
        if which:
            table = describe_table(self.nodes, name, which)
        return Source(
            reads.Read(self.nodes.cluster_id(), table["id"], latest["name"], latest["version"]),
            [Column.from_json(column) for column in table["columns"]],
            [key["column"] for key in table["keys"]],
            version=table["version"],
            is_latest=not which,
            bytes=table["bytes"],
        )
