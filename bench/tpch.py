"""TPC-H's files and queries, and a way to tell that a copy of a table is whole."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

from bench.timing import progress
from hippos.sql.syntax import text_literal

CACHE = Path(__file__).resolve().parent.parent / ".cache"

SHARD_KEYS = {
    "lineitem": ["l_orderkey", "l_partkey", "l_suppkey"],
    "orders": ["o_orderkey", "o_custkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "part": ["p_partkey"],
    "customer": ["c_custkey"],
    "supplier": ["s_suppkey"],
    "nation": [],
    "region": [],
}

# The specification's decimals. With floats, query 15 would compare two inexact sums.
DECIMALS = ("quantity", "price", "discount", "tax", "acctbal", "supplycost")

# Depends on every value of every row, and not on their order.
FINGERPRINT = "select count(*), sum(hash(*columns(*))) from {}"


def quoted(path: Path) -> str:
    return text_literal(str(path))


def csv_file(table: str, scale: float) -> Path:
    """Generates the table on first use."""
    path = CACHE / "tpch" / f"scale-{scale:g}" / f"{table}.csv"
    if not path.exists():
        progress(f"generating {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as draft:
            generator = Path(sys.executable).with_name("tpchgen-cli")
            flags = [f"--scale-factor={scale}", f"--tables={table}", "--format=csv"]
            subprocess.run([generator, *flags, "-o", draft], check=True, stdout=sys.stderr)
            Path(draft, path.name).replace(path)
    return path


def fingerprint(rows: str) -> list[tuple[int, ...]]:
    return duckdb.sql(FINGERPRINT.format(rows)).fetchall()


def csv_fingerprint(csv: Path) -> list[tuple[int, ...]]:
    """Kept beside the file, because it takes as long as a publish."""
    kept = csv.with_suffix(f".{csv.stat().st_mtime_ns}.duckdb-{duckdb.__version__}.json")
    if not kept.exists():
        kept.write_text(json.dumps(fingerprint(f"read_csv({quoted(csv)})")))
    return [tuple(row) for row in json.loads(kept.read_text())]


def queries() -> dict[str, str]:
    _, *pieces = Path(__file__).with_name("tpch_queries.sql").read_text().split("\n\n-- ")
    return {name: text for name, _, text in (piece.partition("\n") for piece in pieces)}
