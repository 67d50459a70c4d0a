"""EXPLAIN: how each table's rows would reach DuckDB."""

from collections.abc import Iterator

from hippos.nodes import Nodes
from hippos.plan import ReadStats
from hippos.sql.loader import is_lookup, plan_source
from hippos.sql.needs import Source


def explain_sources(nodes: Nodes, sources: list[Source]) -> list[str]:
    lines = [line for source in sources for line in _explain(nodes, source)]
    return lines or ["It reads no table."]


def _explain(nodes: Nodes, source: Source) -> Iterator[str]:
    yield f"{source.read.table}, version {source.version}"
    if not source.scans:
        yield "  not read: no row can match"
        return
    plan = plan_source(nodes, source, with_rows=False)
    parts = sum(len(partition.parts) for partition in plan.partitions)
    yield f"  copy: {f'sharded by {plan.key}' if plan.key else 'any'}"
    yield f"  filter pushed down: {plan.where or 'none'}"
    yield f"  columns: {', '.join(column.name for column in plan.columns) or 'none'}"
    yield f"  parts: {parts:,} of {plan.parts_total:,}, with {plan.rows:,} rows"
    if source.uses_copy:
        yield "  read: not from those parts, but from this node's cached copy of the table"
    elif is_lookup(source, plan):
        yield "  read: the nodes filter the rows, and send those that match"
    else:
        yield "  read: the nodes send those columns of those parts, and DuckDB filters"


def explain_run(rows: int, seconds: float, stats: ReadStats) -> list[str]:
    return [
        f"It gave {rows:,} rows in {seconds * 1000:,.0f} ms.",
        f"It read {stats.bytes_read:,} bytes of {stats.parts_read:,} parts on "
        f"{', '.join(stats.nodes) or 'no node'}.",
    ]
