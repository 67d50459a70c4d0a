"""Answers a node's requests. Each has `token`, `user` and `project`, and one of these:

    query    a statement, with `format` and perhaps `params` or `wire_params`; or with `describe`,
             the parameters' types, to learn its columns without running it
    commit   changes to views, from earlier replies' `uncommitted`
    copy     a table to make a copy of, from an earlier reply's `worth_copying`

A session adds `schema`, `time_zone`, `read_only` and, in a transaction, its `uncommitted` changes.
A reply with `rows` has left them in the file `result`. A failure's has `error`.
"""

import io
import re
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import duckdb

from hippos.acting import Acting
from hippos.address import Address
from hippos.database import DEFAULT_TIMEOUT_S
from hippos.errors import Forbidden, Invalid
from hippos.holds import Holds
from hippos.nodes import Json, Nodes
from hippos.parameters import Params
from hippos.plan import Plan, ReadStats
from hippos.sql import guard
from hippos.sql.catalog import dialect
from hippos.sql.engine import Engine, connect_duckdb
from hippos.sql.host import Host
from hippos.sql.kinds import Query, TableChange, ViewChange, classify
from hippos.sql.names import Scope
from hippos.sql.needs import Source
from hippos.sql.output import WRITERS
from hippos.sql.served import faults, formats
from hippos.sql.served.copies import Copies
from hippos.sql.served.describing import describe
from hippos.sql.served.lookups import lookup_form
from hippos.sql.served.wire_params import as_constant, with_hex_bytes
from hippos.sql.served.wire_types import write_wire
from hippos.sql.syntax import TableReference, list_literal, parse, text_literal
from hippos.sql.table_changes import TableChanges

# DuckDB does not count all that it allocates, and Python has its own needs.
DUCKDBS_SHARE_OF_MEMORY = 0.6
PYTHON_BYTES = 128 << 20


class _NodeHost(Host):
    def __init__(self, copies: Copies) -> None:
        self._copies = copies

    def check_query(self, tree: Json) -> None:
        guard.check_query(tree)

    def check_other_name(self, reference: TableReference) -> None:
        guard.check_other_name(reference)

    def copy_of(self, source: Source) -> str | None:
        return self._copies.table_for(source)

    def note_fetch(self, source: Source, plan: Plan) -> None:
        self._copies.note_fetch(source, plan)


class _ActingWithinQuota(Acting):
    """Tells the node which project is to pay, at once, since the node may kill this process."""

    def __init__(
        self, project: str | None, refusals: dict[str, str], tell: Callable[[Json], None]
    ) -> None:
        super().__init__(project)
        self._refusals, self._tell = refusals, tell

    def settle(self, project: str) -> bool:
        if self.project is None:
            if project in self._refusals:
                raise Forbidden(self._refusals[project])
            self._tell({"chosen_project": project})
        return super().settle(project)


class _Terminal(io.BufferedWriter):
    """A file whose text the client will show on one."""

    def isatty(self) -> bool:
        return True


def _locked_duckdb(settings: Json) -> duckdb.DuckDBPyConnection:
    memory_bytes = int((settings["memory_bytes"] - PYTHON_BYTES) * DUCKDBS_SHARE_OF_MEMORY)
    limits = {"threads": settings["threads"], "memory_limit": f"{memory_bytes}B"}
    connection = connect_duckdb(settings["folder"], limits | {"autoload_known_extensions": False})
    connection.execute(f"""
        SET allowed_directories = {list_literal([settings["folder"], settings["copies"]])};
        SET enable_external_access = false;
        SET allowed_configs = ['disabled_optimizers', 'TimeZone'];
        SET lock_configuration = true""")
    return connection


def _set_time_zone(connection: duckdb.DuckDBPyConnection, zone: str) -> None:
    # The tz database has whole hours under Etc. Like POSIX, it counts them to the west.
    name = re.sub(r"^(?:GMT|UTC)([+-])0?(\d+)(?::00)?$", r"Etc/GMT\1\2", zone)
    if re.fullmatch(r"[+-]?\d\d?", zone):
        name = f"Etc/GMT{-int(zone):+}"
    try:
        connection.execute(f"SET TimeZone = {text_literal(name)}")
    except duckdb.Error:
        raise Invalid(
            f"there is no time zone {zone!r}; SET TIME ZONE to a name such as 'Asia/Kolkata'"
        ) from None


def _change_from(fields: Json) -> ViewChange:
    return replace(ViewChange(**fields), columns=tuple(map(tuple, fields["columns"])))


def _params(request: Json) -> Params | None:
    sent = [
        as_constant(number, oid, is_binary, None if data is None else bytes.fromhex(data))
        for number, (oid, is_binary, data) in enumerate(request.get("wire_params", ()), 1)
    ]
    return sent or request.get("params")


class Worker:
    def __init__(self, settings: Json, tell: Callable[[Json], None]) -> None:
        self._tell = tell
        self._memory_bytes = settings["memory_bytes"]
        self._folder = Path(settings["folder"])
        ca_file = Path(settings["ca_file"]) if settings["ca_file"] else None
        self._nodes = Nodes(Address((settings["url"],), "", None, None, ca_file), DEFAULT_TIMEOUT_S)
        self._connection = _locked_duckdb(settings)
        self._copies = Copies(self._connection, settings["copies"], settings["cache_bytes"])
        host = _NodeHost(self._copies)
        self._engine = Engine(
            self._connection, self._nodes, Holds(self._nodes), settings["folder"], host
        )
        self._engine.catalog.keep()
        self._session: tuple[str, ...] = ()

    def answer(self, request: Json) -> Json:
        try:
            self._act_for(request)
            try:
                return self._answer(request)
            except (OSError, duckdb.IOException):
                if not self._copies.used:
                    raise
            self._copies.discard_used()  # One may be damaged.
            return self._answer(request)
        except Exception as error:
            (self._folder / "result").unlink(missing_ok=True)
            fault = faults.describe_fault(error, self._memory_bytes)
            fault["message"] = fault["message"].replace(str(self._folder.parent), "...")
            return {"error": fault, "is_broken": not faults.is_harmless(error)}

    def _act_for(self, request: Json) -> None:
        project = request["project"] or None
        self._nodes.address = replace(self._nodes.address, token=request["token"], project=project)
        self._nodes.acting = _ActingWithinQuota(
            project, request.get("refused_projects", {}), self._tell
        )
        schema = request.get("schema") or project or "default"
        session = request["user"], project or "default", schema, request.get("time_zone", "UTC")
        if session == self._session:
            return
        self._session = ()
        user, database, schema, zone = session
        _set_time_zone(self._connection, zone)
        self._engine.catalog.set_session(user, database, schema)
        self._session = session

    def _answer(self, request: Json) -> Json:
        self._copies.begin_statement()
        if "copy" in request:
            self._copies.make(self._nodes, request["copy"], self._folder)
            return {}
        if "commit" in request:
            self._engine.stored_views.commit(list(map(_change_from, request["commit"])))
            return {}
        uncommitted = list(map(_change_from, request.get("uncommitted", ())))
        scope = Scope(request["schema"], uncommitted=uncommitted)
        text = request["query"]
        statement = classify(with_hex_bytes(text) if request["format"] == "wire" else text)
        if "describe" in request:
            return self._describe(statement, scope, request)

        stats = ReadStats()
        if request.get("read_only") and not isinstance(statement, Query):
            raise Forbidden(f"{statement.command} cannot run in a read-only transaction")
        if isinstance(statement, ViewChange):
            reply, command = self._change(statement, scope, request), statement.command
        elif isinstance(statement, TableChange):
            if "uncommitted" in request:
                raise Invalid(
                    f"{statement.command} commits by itself, so it cannot run inside a "
                    "transaction; turn autocommit on"
                )
            command = self._changes(statement, scope).run(_params(request), stats)
            reply = self._no_rows(request)
        else:
            reply = self._query(statement, scope, request, stats)
            command = "EXPLAIN" if statement.explain else "SELECT"
        summary = {"command": command, "rows": reply.get("rows", 0), "stats": asdict(stats)}
        return reply | {"summary": summary | {"project": self._nodes.acting.project}}

    def _changes(self, change: TableChange, scope: Scope) -> TableChanges:
        return TableChanges(self._engine, self._nodes, scope, change, str(self._folder))

    def _describe(
        self, statement: Query | ViewChange | TableChange, scope: Scope, request: Json
    ) -> Json:
        if isinstance(statement, Query):
            with self._result(request) as out:
                types = describe(self._engine, statement, request["describe"], scope, out)
            return {"parameters": types, "rows": 0}
        if isinstance(statement, TableChange) and (
            query := self._changes(statement, scope).query()
        ):
            return {
                "parameters": describe(
                    self._engine, query, request["describe"], scope, io.BytesIO()
                )
            }
        return {"parameters": []}

    def _change(self, change: ViewChange, scope: Scope, request: Json) -> Json:
        change = self._engine.checked(change, scope)
        if "uncommitted" in request:
            # The commit checks this again, but its error would not point at this statement.
            path = f"/v1/projects/{quote(change.project, safe='')}"
            if self._nodes.call("GET", path)["role"] != "owner":
                raise Forbidden(f"only a data owner of {change.project!r} may change its views")
            return {"uncommitted": asdict(change)}
        self._engine.stored_views.commit([change])
        return self._no_rows(request)

    def _no_rows(self, request: Json) -> Json:
        if request["format"] == "wire":
            return {}
        with self._result(request) as out:
            if request["format"] in ("json", "grid"):
                out.write(b'{"columns":[],"rows":[],"truncated":false}')
        return {"rows": 0}

    def _query(self, query: Query, scope: Scope, request: Json, stats: ReadStats) -> Json:
        params = _params(request)
        try:
            with self._engine.open(query, params, stats, scope) as (text, _):
                relation = self._connection.sql(text)
                with self._result(request) as out:
                    rows = _write(relation, out, request["format"], request.get("limit"))
        except (OSError, duckdb.Error) as error:
            # When another of its threads fails, a stream may report only that it was interrupted.
            # The same query as an aggregate raises the cause.
            if "INTERRUPT Error" in str(error):
                with self._engine.open(query, params, stats, scope) as (text, _):
                    self._connection.sql(text).aggregate("max(hash(*COLUMNS(*)))").execute()
            raise
        reply: Json = {"rows": rows, "worth_copying": self._copies.wanted}
        if (
            request.get("wire_params")
            and not query.explain
            and dialect.translate(query.text) == query.text
        ):
            form = lookup_form(parse(self._connection, query.text))
            reply |= {"lookup": form} if form else {}
        return reply

    def _result(self, request: Json) -> BinaryIO:
        file = io.FileIO(self._folder / "result", "w")
        return _Terminal(file) if request.get("terminal") else io.BufferedWriter(file)


def _write(relation: duckdb.DuckDBPyRelation, out: BinaryIO, form: str, limit: int | None) -> int:
    if limit is not None and limit >= 1 << 62:
        raise Invalid("the limit is too large")
    if form in ("json", "grid"):
        return formats.write_json(relation, out, limit, as_texts=form == "grid")
    writer = (WRITERS | {"wire": write_wire, "xlsx": formats.write_xlsx})[form]
    return writer(relation if limit is None else relation.limit(limit), out)
