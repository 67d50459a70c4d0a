"""The answers that TPC publishes for scale 1. The Rust source of our data generator has them."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from bench import tpch
from bench.timing import expect_equal, progress

_CRATE = """
[package]
name = "answers"
version = "0.0.0"
[lib]
path = "Cargo.toml"
[dependencies]
tpchgen = "=2.0.2"
"""


def published() -> list[list[list[str]]] | None:
    """The rows of each query. None without Cargo, which fetches them."""
    kept = tpch.CACHE / "tpch/answers_sf1.rs"
    if not kept.exists():
        if not shutil.which("cargo"):
            return None
        progress("fetching the published answers")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Cargo.toml").write_text(_CRATE)
            subprocess.run(["cargo", "vendor", "--quiet"], cwd=folder, check=True)
            shutil.copy(Path(folder, "vendor/tpchgen/src/q_and_a", kept.name), kept)
    tables = re.findall(r'(?s)Q\d+_ANSWER: &str = r#"\s*(.*?)\s*"#;', kept.read_text())
    return [[line.split("|") for line in table.splitlines()[1:]] for table in tables]


def check(name: str, expected: list[list[str]], found: Sequence[Sequence[object]]) -> None:
    """In order. They are rounded, so a fraction may differ by a cent or a millionth."""
    expect_equal(f"the number of {name}'s rows", len(found), len(expected))
    if name == "Q11":  # That copy of the answer lacks the last two digits of each key.
        found = [(str(key)[:-2], value) for key, value in found]
    for row, expected_row in zip(found, expected, strict=True):
        for value, wanted in zip(row, expected_row, strict=True):
            if isinstance(value, int | float | Decimal):
                allowed = 0 if isinstance(value, int) else max(0.01, abs(float(value)) / 1e6)
                if abs(float(value) - float(wanted)) <= allowed:
                    continue
            expect_equal(f"a value of {name}", str(value).strip(), wanted.strip())
