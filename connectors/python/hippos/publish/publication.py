"""Publishes rows over the HTTP write routes, and tries again until the outcome is known.

Every publish has an id, the caller's or a random one. Opening a transaction with it tells whether
an earlier commit went through, and a second commit with it adds nothing.

A commit also says which read of the table its rows came from, if any did (reads.py).
"""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Any

import pyarrow as pa

from hippos import errors, reads
from hippos.acting import project_of
from hippos.arrow_types import arrow_schema, type_name
from hippos.changes import count_deleted
from hippos.nodes import Json, Nodes, given
from hippos.plan import Column, describe_table, table_path
from hippos.publish.columns import Matcher, Outgrown, check_types, new_columns
from hippos.publish.names import NameIndex
from hippos.publish.overwrite import plan_overwrite
from hippos.publish.pieces import Piece, Pieces
from hippos.publish.request import Published, Request, published
from hippos.publish.summaries import digest_rows, sample_keys
from hippos.publish.transaction import AttemptLost, Setback, Transaction, TransactionLost

SLICE_BYTES = 16 << 30
PAUSES_S = (0.0, 0.1, 0.3, 1.0, 2.0, 3.0, 4.0)  # One after each setback; the next is final.

_MADE_UP_ID = re.compile("hippos-[0-9a-f]{32}")


def publish_frames(
    nodes: Nodes,
    request: Request,
    data: object,
    frames: Iterator[Any],
    held: bool,
    noted: set[reads.Read],
    removals: pa.Table | None = None,
) -> Published:
    """`frames` are those of `data`. `noted` gains their reads as they are pulled. The same commit
    first takes `removals` out of the table."""
    with ExitStack() as stack:
        pieces = stack.enter_context(closing(Pieces(frames, held)))
        removed = stack.enter_context(closing(Pieces(iter([removals]), True))) if removals else None
        publication = _Publication(nodes, request, pieces, removed, noted)
        done = publication.run()
    known, table_id = reads.marked(data), publication.table_id
    overwrote = request.overwrite and not (request.dry_run or done.already_published)
    if overwrote and pieces.in_memory and known and table_id:
        # The table now holds just this frame, so it may be edited and written again.
        written = reads.Read(nodes.cluster_id(), table_id, done.table, done.version)
        others = [read for read in known if not reads.base([read], nodes, table_id, done.table)]
        if len(others) < len(known):
            reads.mark(data, [*others, written])
    return done


def _as_json(columns: pa.Schema) -> list[Json]:
    return [{"name": column.name, "type": type_name(column.type)} for column in columns]


class _Publication:
    def __init__(
        self,
        nodes: Nodes,
        request: Request,
        pieces: Pieces,
        removals: Pieces | None,
        noted: set[reads.Read],
    ) -> None:
        self._nodes = nodes
        self._request = request
        self._pieces = pieces
        self._removals = removals
        self._noted = noted
        self._columns, self._type_notes = new_columns(pieces.schema, request.types)
        self._id = request.id or f"hippos-{uuid.uuid4().hex}"
        self._outgrown: set[str] = set()
        self._provisional: frozenset[str] = frozenset()
        self._setbacks = 0
        self._slices_reached = 0
        self._may_have_committed = False
        self._digest: str | None = None
        self._base: reads.Read | None = None
        self.table_id: str | None = None  # From the commit on, if the source read any table.

    def run(self) -> Published:
        opening = self._opening()
        try:
            while True:
                try:
                    return self._try_once(opening)
                except TransactionLost as setback:
                    self._pause(setback)
                    if self._request.overwrite and isinstance(setback.error, errors.Conflict):
                        opening = self._opening()
                except Outgrown as outgrown:
                    self._outgrown.add(outgrown.column)
                    opening = self._opening()
        except BaseException as error:
            if not self._may_have_committed:
                raise
            advice = (
                "either all rows were committed or none. "
                f"Publish them again with id={self._id!r}, which adds them only once"
            )
            if not isinstance(error, errors.Error):
                error.add_note(advice)
                raise
            unknown = errors.CommitUnknown(f"{error}; {advice}")
            unknown.id = self._id
            raise unknown from error

    def _pause(self, setback: Setback) -> None:
        guarded = self._request.if_version is not None or self._base is not None
        if self._setbacks == len(PAUSES_S) or (
            guarded and isinstance(setback.error, errors.Conflict)
        ):
            raise setback.error from None
        time.sleep(PAUSES_S[self._setbacks])
        self._setbacks += 1

    def _opening(self) -> Json:
        request = self._request
        by_frequency = request.sharding == "frequency" and request.shard_by
        looks = by_frequency or request.add_columns or request.overwrite
        table = self._describe() if looks else None
        existing = [column["name"] for column in table["columns"]] if table else []
        fields: Json = {
            "mode": "overwrite" if request.overwrite else "append",
            "columns": self._declared_columns(existing if request.add_columns else []),
            "shard_by": request.shard_by,
            "buckets": request.buckets,
            "replicas": request.replicas,
            "sharding": request.sharding,
            "shard_like": request.shard_like,
            "sort_by": request.sort_by,
            "primary_key": request.primary_key,
            "order_column": request.order_column,
            "replace_where": request.replace_where,
            "add_columns": request.add_columns,
            "id": self._id,
        }
        sampled, self._provisional = self._columns, frozenset()
        if table and request.overwrite:
            plan = plan_overwrite(table["columns"], self._columns, request, self._outgrown)
            sampled, self._provisional = plan.given, plan.provisional
            if plan.redefines:
                fields |= {"mode": "redefine", "columns": _as_json(plan.columns)}
        if by_frequency and (request.overwrite or not table):
            fields["sample"] = sample_keys(self._pieces, sampled, request.shard_by)
        fields = {name: value for name, value in fields.items() if value}
        return fields | given(if_version=request.if_version)

    def _declared_columns(self, existing: list[str]) -> list[Json]:
        # A node would add "Unit Price" beside unit_price, so it gets the table's own spellings.
        index = NameIndex(existing, "the table")
        columns = []
        for column in self._columns:
            place = index.get(column.name)
            name = column.name if place is None else existing[place]
            columns.append({"name": name, "type": type_name(column.type)})
        return columns

    def _describe(self) -> Json | None:
        try:
            return describe_table(self._nodes, self._request.table)
        except errors.NotFound:
            return None

    def _own_digest(self) -> str | None:
        """It recognises the same rows in the same order, without sending them."""
        if self._digest is None and self._request.id:
            self._digest = digest_rows(self._pieces)
        return self._digest

    def _try_once(self, opening: Json) -> Published:
        opened = self._open(opening)
        if "earlier" not in opened:
            return self._write(opened)
        earlier = opened["earlier"]
        digest = earlier.get("digest")
        same = digest == self._own_digest() if digest else _MADE_UP_ID.fullmatch(self._id)
        if same:
            return published(earlier, not self._may_have_committed, [])
        self._may_have_committed = False  # That commit was not ours.
        return self._compare(opening, has_digest=bool(digest))

    def _open(self, opening: Json) -> Json:
        def acts_in(reply: Json) -> str:
            return project_of(reply.get("earlier", reply)["table"])

        path = f"{table_path(self._request.table)}/transactions"
        try:
            return self._nodes.call_on_table("POST", path, opening, acts_in)
        except (errors.Unavailable, errors.Conflict) as error:
            if self._setbacks or isinstance(error, errors.Conflict):
                raise TransactionLost(error) from None
            raise

    def _write(self, opened: Json) -> Published:
        with Transaction(self._nodes, opened) as transaction:
            attempts, rows = self._upload(transaction, opened, self._pieces)
            if self._request.dry_run:
                return self._forecast(opened, rows)
            body = self._commit_body(opened, attempts)
            if self._removals:
                body["removals"], _ = self._upload(
                    transaction, opened, self._removals, len(attempts)
                )
            before, self._may_have_committed = self._may_have_committed, True
            try:
                reply = transaction.commit(body, self._searches(opened))
            except (errors.Refused, TransactionLost) as failure:
                if not isinstance(failure, Setback) or isinstance(failure.error, errors.Conflict):
                    self._may_have_committed = before
                raise
            self._may_have_committed = before
        repeated = reply["repeated"] and not self._may_have_committed
        return published(reply, repeated, self._notes(opened, reply["created"]))

    def _compare(self, opening: Json, has_digest: bool) -> Published:
        """Sends the rows, for the nodes to say whether they are those that the id was used for."""
        # A repeat is recognised before this condition, which no table meets. So even if a rollback
        # frees the id meanwhile, nothing is added.
        opened = self._open(opening | {"compare": True, "if_version": 0})
        with Transaction(self._nodes, opened) as transaction:
            attempts, _ = self._upload(transaction, opened, self._pieces)
            # With ours, a commit that has no digest of either kind would count as other rows.
            digest = self._own_digest() if has_digest else None
            body = given(attempts=attempts, id=self._id, digest=digest)
            return published(transaction.commit(body, self._searches(opened)), True, [])

    def _searches(self, opened: Json) -> bool:
        return bool(self._request.replace_where or self._removals or opened.get("primary_key"))

    def _commit_body(self, opened: Json, attempts: list[Any]) -> Json:
        """Only now that the source has ended are all of its reads known."""
        body = given(attempts=attempts, id=self._id, digest=self._own_digest())
        if self._noted:
            self.table_id = opened["table_id"]
        if self._noted and self._request.if_version is None:
            self._base = reads.base(self._noted, self._nodes, self.table_id, opened["table"])
        if self._base:
            body["based_on"] = {"table_id": self._base.table_id, "version": self._base.version}
        return body

    def _forecast(self, opened: Json, rows: int) -> Published:
        request, table = self._request, self._describe()
        replaced = table["rows"] if table and request.overwrite else 0
        if table and request.replace_where:
            counted = count_deleted(self._nodes, request.table, {"where": request.replace_where})
            replaced = counted["rows_removed"]
        reply = {"table": opened["table"], "rows": rows, "replaced_rows": replaced}
        reply |= {"version": 0, "parts": 0, "bytes": 0, "created": not table}
        return published(reply, False, self._notes(opened, not table))

    def _notes(self, opened: Json, created: bool) -> list[str]:
        return [*(self._type_notes if created else []), *opened["notes"]]

    def _upload(
        self, transaction: Transaction, opened: Json, pieces: Pieces, slices_before: int = 0
    ) -> tuple[list[Any], int]:
        """The attempts to commit, and the number of their rows."""
        columns = arrow_schema([Column.from_json(column) for column in opened["columns"]])
        may_lack = {column["name"] for column in opened["columns"] if column.get("added_later")}
        matcher = Matcher(columns, may_lack, self._provisional)
        matcher.order(pieces.schema.names)
        check_types(columns, self._request.types)
        attempts: list[Any] = []
        first = rows = 0
        while pieces.has(first):
            number = slices_before + len(attempts)
            try:
                attempt, sent = transaction.send_slice(number, self._slice(pieces, first), matcher)
            except AttemptLost as setback:
                self._pause(setback)
                continue
            attempts.append(attempt)
            first += len(sent)
            rows += sum(sent)
            if len(attempts) > self._slices_reached:  # A long publish can outlast many failures.
                self._slices_reached, self._setbacks = len(attempts), 0
        return attempts, rows

    def _slice(self, pieces: Pieces, first: int) -> Iterator[Piece]:
        room = self._request.slice_size or SLICE_BYTES
        for piece in pieces.starting_at(first):
            yield piece
            room -= piece.bytes
            if room <= 0:
                return
