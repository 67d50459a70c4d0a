"""What a read will fetch, and what it cost."""

import json
import threading
from dataclasses import dataclass, field
from http.client import HTTPResponse
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from hippos import errors
from hippos.forks import PerProcess
from hippos.nodes import Json, Nodes, given

if TYPE_CHECKING:
    import pyarrow as pa

MAX_CONCURRENT_PARTITIONS = 8
OLD_NODE = "a node is older than this client; upgrade the nodes first"


class Column(NamedTuple):
    id: int
    name: str
    type: str

    @staticmethod
    def from_json(column: Json) -> "Column":
        return Column(column["id"], column["name"], column["type"])


@dataclass(frozen=True)
class Partition:
    parts: list[str]
    urls: list[str]  # Best first.


class LookedUp(NamedTuple):
    rows: "pa.RecordBatch"
    cost: Json


@dataclass(frozen=True)
class Plan:
    table_id: str
    version: int
    where: str | None
    columns: list[Column]
    partitions: list[Partition]
    parts_total: int
    table: str  # As the nodes spell it.
    by: str | None = None
    bucket: int | None = None
    looked_up: LookedUp | None = None  # If the rows came with the plan.
    key: str | None = None  # Whose copy the nodes have chosen.
    rows: int = 0  # These two are of whole parts, before the filter.
    bytes: int = 0

    @property
    def needs_nodes(self) -> bool:
        return bool(self.partitions) and self.looked_up is None

    def request(self, parts: list[str]) -> Json:
        """The fields that /v1/scan and /v1/ranges share."""
        return {
            "table_id": self.table_id,
            "version": self.version,
            "parts": parts,
            "columns": [column.name for column in self.columns],
        }


@dataclass
class ReadStats:
    """Pass one to a read to learn its cost. Streams that were cut short are not counted."""

    parts_total: int = 0
    parts_read: int = 0
    blocks_read: int = 0
    bytes_read: int = 0
    nodes: list[str] = field(default_factory=list)
    bytes_between_nodes: int = 0
    cached: list[str] = field(default_factory=list)  # Tables that a node's SQL had a copy of.


_stats_lock = PerProcess(threading.Lock)


def add_cost(stats: ReadStats, end_marker: Json) -> None:
    with _stats_lock.get():
        stats.parts_read += end_marker["parts_read"]
        stats.blocks_read += end_marker["blocks_read"]
        stats.bytes_read += end_marker["bytes_read"]
        stats.bytes_between_nodes += end_marker["bytes_between_nodes"]
        stats.nodes = sorted({*stats.nodes, end_marker["node"]})


def table_path(full_name: str) -> str:
    return f"/v1/tables/{quote(full_name, safe='')}"


_acting_project = itemgetter("acting_project")


def describe_table(nodes: Nodes, full_name: str, query: str = "") -> Json:
    return nodes.call_on_table("GET", table_path(full_name) + query, None, _acting_project)


def _decode_plan(reply: HTTPResponse) -> Any:
    if reply.getheader("Content-Type") != "application/vnd.apache.arrow.stream":
        return json.load(reply)
    import pyarrow as pa

    rows, metadata = pa.ipc.open_stream(reply.read()).read_next_batch_with_custom_metadata()
    found = LookedUp(rows, json.loads(metadata[b"hh.end"]))
    return json.loads(metadata[b"hh.plan"]) | {"looked_up": found}


def plan_read(nodes: Nodes, full_name: str, request: Json) -> Plan:
    request = given(**request)
    path = f"{table_path(full_name)}/plan"
    reply = nodes.call_on_table("POST", path, request, _acting_project, _decode_plan)
    if not all("urls" in each for each in reply["partitions"]):
        raise errors.Error(OLD_NODE)
    nodes.members[:] = filter(None, reply["urls"].values())
    return Plan(
        table_id=reply["table_id"],
        version=reply["version"],
        where=request.get("where"),
        columns=[Column.from_json(column) for column in reply["columns"]],
        partitions=[Partition(p["parts"], p["urls"]) for p in reply["partitions"]],
        parts_total=reply["parts_total"],
        table=reply["table"],
        by=request.get("by"),
        bucket=request.get("bucket"),
        looked_up=reply.get("looked_up"),
        key=reply["by"],
        rows=sum(each["rows"] for each in reply["partitions"]),
        bytes=sum(each["bytes"] for each in reply["partitions"]),
    )


def plan_again(nodes: Nodes, plan: Plan) -> Plan:
    """The same rows, from the parts that have them now: compactions replace those no read holds."""
    request = {"where": plan.where, "by": plan.by, "bucket": plan.bucket} | plan.request([])
    del request["parts"]
    return plan_read(nodes, plan.table, request)
