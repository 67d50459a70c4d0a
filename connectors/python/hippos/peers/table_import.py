"""Copies one version of a peer's public table into a table here.

The rows go straight from the peer's stream into a transaction, and not through this node's disk.
So nothing is tried again: any failure before the commit ends the import, and leaves no trace.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa

from hippos import errors
from hippos.address import Address, normal_url
from hippos.arrow_types import arrow_type
from hippos.database import DEFAULT_TIMEOUT_S
from hippos.nodes import Json, Nodes
from hippos.peers.fetch import Peer, PeerFault, PeerLacks, get_json, quoted
from hippos.peers.rows import read_rows
from hippos.peers.shapes import NOTES, TABLE, checked
from hippos.plan import table_path
from hippos.publish.columns import Matcher
from hippos.publish.pieces import MAX_PIECE_ROWS, Piece
from hippos.publish.transaction import Setback, Transaction

DESCRIPTION_TIMEOUT_S = 20.0
MAX_DESCRIPTION_BYTES = 16 << 20


def _schema(table: Json) -> pa.Schema:
    try:
        return pa.schema([(each["name"], arrow_type(each["type"])) for each in table["columns"]])
    except (errors.Invalid, ValueError, TypeError) as error:
        raise PeerFault(f"has a column that cannot be imported: {quoted(error)}") from None


def _keys_that_fit(table: Json, room: int) -> list[str]:
    """Each key needs a node of its own, but a smaller cluster can still hold the same rows."""
    keys: list[str] = table["keys"]
    needed = [key for key in keys if key in table["primary_key"]][:1]
    kept = list(dict.fromkeys(needed + keys))[:room]
    return [key for key in keys if key in kept]


def _open(nodes: Nodes, into: str, table: Json, overwrite: bool) -> Json:
    layout = {name: table[name] for name in ("sort_by", "primary_key", "order_column")}
    room = sum(node["state"] != "leaving" for node in nodes.call("GET", "/v1/cluster")["nodes"])
    layout["replicas"] = 1 if room == 1 else None  # The default is at least 2.
    layout["shard_by"] = _keys_that_fit(table, room)
    buckets = zip(table["keys"], table["buckets"], strict=False)
    layout["buckets"] = [count for key, count in buckets if key in layout["shard_by"]]
    opening = {"mode": "redefine" if overwrite else "create", "columns": table["columns"]}
    opening |= {name: value for name, value in layout.items() if value}
    opened: Json = nodes.call("POST", f"{table_path(into)}/transactions", opening)
    return opened


def _check_primary_key(opened: Json, table: Json) -> None:
    """An overwrite keeps the table's own, which would silently drop rows that share it."""
    if (opened.get("primary_key") or []) != table["primary_key"]:
        raise errors.Conflict(
            f"{opened['table']} has another primary key than the peer's table; "
            "drop it first, or import under another name"
        )


def _pieces(batches: Iterator[pa.RecordBatch]) -> Iterator[Piece]:
    def piece(rows: pa.RecordBatch) -> Piece:
        return Piece(rows.num_rows, rows.nbytes, lambda: rows)

    for batch in batches:
        for start in range(0, batch.num_rows, MAX_PIECE_ROWS):
            yield piece(batch.slice(start, MAX_PIECE_ROWS))


def _commit(transaction: Transaction, attempt: str, slow: bool) -> Json:
    try:
        return transaction.commit({"attempts": [attempt]}, slow)
    except Setback as setback:
        if isinstance(setback.error, errors.Refused):
            raise
        raise errors.CommitUnknown(
            f"{setback.error}; either all rows were imported or none, as `hh history` will show"
        ) from None


def _copy_metadata(nodes: Nodes, into: str, theirs: Json, version: int) -> int:
    """Gives the table's version afterwards. Each table or column that differs takes a commit."""

    def by_column(metadata: Json) -> dict[str | None, Json]:
        owners = {None: metadata} | {column["name"]: column for column in metadata["columns"]}
        return {name: {field: each[field] for field in NOTES} for name, each in owners.items()}

    path, wanted = f"{table_path(into)}/meta", by_column(theirs)
    try:
        for column, notes in by_column(nodes.call("GET", path)).items():
            if wanted.get(column, notes) != notes:
                body = wanted[column] | {"clear": True} | ({"column": column} if column else {})
                version = nodes.call("POST", path, body)["version"]
    except errors.Error as error:
        raise type(error)(f"the rows were imported, but not all metadata: {error}") from None
    return version


def _copy(peer: Peer, name: str, nodes: Nodes, into: str, overwrite: bool) -> Json:
    path = f"/v1/public/tables/{quote(name, safe='')}"
    table = checked(get_json(peer, path, DESCRIPTION_TIMEOUT_S, MAX_DESCRIPTION_BYTES), TABLE)
    schema = _schema(table)
    batches = read_rows(peer, f"{path}/rows?version={table['version']}", schema, table["rows"])
    opened = _open(nodes, into, table, overwrite)
    with Transaction(nodes, opened) as transaction, closing(batches):
        _check_primary_key(opened, table)
        attempt, _ = transaction.send_slice(0, _pieces(batches), Matcher(schema))
        commit = _commit(transaction, attempt, slow=bool(table["primary_key"]))
    version = _copy_metadata(nodes, commit["table"], table["metadata"], commit["version"])
    return {"table": commit["table"], "version": version, "rows": commit["rows"]}


def import_table(order: Json) -> Json:
    peer = Peer.from_json(order["peer"])
    ca_file = Path(order["ca_file"]) if order.get("ca_file") else None
    urls = (normal_url(order["url"]),)
    address = Address(urls, order["token"], order.get("project") or None, ca_file=ca_file)
    try:
        with closing(Nodes(address, DEFAULT_TIMEOUT_S)) as nodes:
            return _copy(peer, order["table"], nodes, order["into"], bool(order.get("overwrite")))
    except Setback as setback:
        raise setback.error from None
    except PeerFault as fault:
        kind = errors.NotFound if isinstance(fault, PeerLacks) else errors.Unavailable
        raise kind(f"nothing was imported, as the peer {peer.name} {fault}") from None
