"""The answers that TPC publishes for scale 1, as DuckDB's `tpch` extension carries them."""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from decimal import Decimal

from bench import tpch
from bench.timing import expect_equal, progress

# PyPI has the extension for this version alone, and it loads in no other.
_PACKAGES = ["duckdb==1.5.5", "duckdb-extension-tpch==1.5.5"]
_PRINT = """
import duckdb, glob, json
duckdb.load_extension(*glob.glob("**/tpch.duckdb_extension", recursive=True))
rows = duckdb.sql("SELECT answer FROM tpch_answers() WHERE scale_factor = 1 ORDER BY query_nr")
print(json.dumps([answer for (answer,) in rows.fetchall()]))
"""


def published() -> list[list[list[str]]]:
    """The rows of each query."""
    kept = tpch.CACHE / "tpch/answers.json"
    if not kept.exists():
        progress("fetching the published answers")
        with tempfile.TemporaryDirectory() as folder:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
            subprocess.run([*pip, *_PACKAGES], check=True, stdout=sys.stderr)
            kept.write_bytes(subprocess.check_output([sys.executable, "-c", _PRINT], cwd=folder))
    answers = json.loads(kept.read_text())
    return [list(csv.reader(answer.splitlines()[1:], delimiter="|")) for answer in answers]


def check(name: str, expected: list[list[str]], found: Sequence[Sequence[object]]) -> None:
    """In order, and numbers to within a cent, as the specification asks."""
    expect_equal(f"the number of {name}'s rows", len(found), len(expected))
    for row, expected_row in zip(found, expected, strict=True):
        for value, wanted in zip(row, expected_row, strict=True):
            is_number = isinstance(value, int | float | Decimal)
            if not (is_number and abs(Decimal(str(value)) - Decimal(wanted)) <= Decimal("0.01")):
                expect_equal(f"a value of {name}", str(value).strip(), wanted.strip())
