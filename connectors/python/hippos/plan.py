"""What a read will fetch, and what it cost."""

import threading
from binascii import a2b_base64
from dataclasses import dataclass, field
from operator import itemgetter
from urllib.parse import quote

from hippos import errors
from hippos.forks import PerProcess
from hippos.nodes import Json, Nodes, given

MAX_CONCURRENT_PARTITIONS = 8
OLD_NODE = "a node is older than this client; upgrade the nodes first"


@dataclass(frozen=True)
class Column:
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
    rows: bytes | None = None  # A lookup's, as an Arrow stream, if they came with the plan.

    @property
    def needs_nodes(self) -> bool:
        return bool(self.partitions) and self.rows is None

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


def plan_read(nodes: Nodes, full_name: str, request: Json) -> Plan:
    request = given(**request)
    reply = nodes.call_on_table("POST", f"{table_path(full_name)}/plan", request, _acting_project)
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
        rows=a2b_base64(reply["rows"]) if "rows" in reply else None,
    )


def plan_again(nodes: Nodes, plan: Plan) -> Plan:
    """The same rows, from the parts that have them now: compactions replace those no read holds."""
    request = {"where": plan.where, "by": plan.by, "bucket": plan.bucket} | plan.request([])
    del request["parts"]
    return plan_read(nodes, plan.table, request)
