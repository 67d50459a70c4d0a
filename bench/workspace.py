"""What a measure works with: a temporary four-node cluster, and a folder for the peers' files."""

import itertools
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

import hippos
from bench import tpch
from bench.timing import expect_equal

ROOT = tpch.CACHE.parent
# Not scripts/hh, whose search for changed sources is no part of the product.
HH = ROOT / os.environ.get("HH_BUILD", "build") / "apps/hh/hh"


@dataclass(frozen=True)
class Settings:
    scale: float
    runs: int | None  # Otherwise each measure has its own number.


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "cluster"

    @property
    def token_file(self) -> Path:
        return self.home / "token"

    def hh(self, *arguments: str | Path, wrapper: Sequence[str | Path] = ()) -> str:
        env = os.environ | {"HH_HOME": str(self.home)}
        result = subprocess.run([*wrapper, HH, *arguments], env=env, capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(f"hh {arguments[0]} failed: {result.stderr}")
        return result.stdout

    def hh_json(self, *arguments: str | Path) -> Any:
        return json.loads(self.hh(*arguments, "--json"))

    def publish(self, name: str, csv: Path, *flags: str, wrapper: Sequence[str | Path] = ()) -> str:
        keys = tpch.SHARD_KEYS[csv.stem]
        sharding = ["--shard-by", ",".join(keys)] if keys else []
        self.hh("publish", name, csv, *sharding, *flags, wrapper=wrapper)
        return name

    def first_rows(self, csv: Path, count: int) -> Path:
        """A shorter file of the same name."""
        shorter = self.folder / csv.name
        with csv.open() as whole, shorter.open("w") as first:
            first.writelines(itertools.islice(whole, 1 + count))
        return shorter

    def settle(self, name: str) -> str:
        self.hh("compact", name)
        return name

    def publish_exactly(self, csv: Path) -> Any:
        """Publishes and settles a table under its own name, with decimals, and describes it."""
        with csv.open() as file:
            names = file.readline().strip().split(",")
        types = [f"--types={name}=decimal(15,2)" for name in names if name.endswith(tpch.DECIMALS)]
        return self.hh_json("describe", self.settle(self.publish(csv.stem, csv, *types)))

    def check_table(self, name: str, csv: Path) -> None:
        with hippos.connect() as db:
            found = db.sql(tpch.FINGERPRINT.format(name)).fetchall()
        expect_equal(f"the table {name}", found, tpch.csv_fingerprint(csv))

    def copies(self, name: str) -> list[list[Path]]:
        """The files of each part of one copy, so that every row is in one of them."""
        keys = self.hh_json("describe", name)["keys"]
        parts = [
            part
            for part in self.hh_json("parts", name)
            if part["layout"] == "fresh" or part["key"] == keys[0]["column"]
        ]
        return [[Path(copy["path"]) for copy in part["copies"]] for part in parts]

    def runs(self, name: str, key: str) -> list[Path]:
        """The files of the copy that is sorted by that key."""
        parts = [part for part in self.hh_json("parts", name) if part["key"] == key]
        return [Path(copy["path"]) for part in parts for copy in part["copies"]]

    def remove(self, name: str) -> None:
        """Files and all, so that every run finds the page cache in the same state."""
        self.hh("drop", name)
        self.hh("vacuum", name, "--retain", "0")

    def urls(self) -> list[str]:
        return [node["url"] for node in self.hh_json("status")["nodes"]]

    def sql_url(self, node: int = 0) -> str:
        """With the password."""
        port = json.loads((self.home / "cluster.json").read_text())["nodes"][node]["sql_port"]
        return f"postgresql://admin:{self.token_file.read_text().strip()}@127.0.0.1:{port}/default"

    def node_pids(self) -> dict[str, int]:
        return {node["name"]: node["pid"] for node in self.hh_json("status")["nodes"]}


@contextmanager
def open_workspace(
    nodes: int = 4, upkeep: bool = False, settings: dict[str, str] | None = None
) -> Iterator[Workspace]:
    """The one opened last is the cluster that Python and Spark find by themselves.

    Without `upkeep`, no background compaction takes cores from whatever is timed next.
    """
    # Not in /tmp, which may be memory: syncing there would cost nothing.
    tpch.CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=tpch.CACHE) as folder:
        for name in ("HH_URL", "HH_TOKEN", "HH_PROJECT"):
            os.environ.pop(name, None)
        workspace = Workspace(Path(folder))
        os.environ["HH_HOME"] = str(workspace.home)
        for name in (f"node{number}" for number in range(1, nodes + 1)):
            own = (settings or {}).get(name, "") + ("" if upkeep else "upkeep-interval-s = 0\n")
            (workspace.home / name).mkdir(parents=True)
            (workspace.home / name / "node.toml").write_text(own)
        try:
            workspace.hh("up", "--nodes", str(nodes))
            yield workspace
        finally:
            workspace.hh("down")


def warm(files: Iterable[Path]) -> None:
    """Brings them into the page cache, from which a system may drop what has been idle a minute."""
    for path in files:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def open_duckdb(*settings: str) -> duckdb.DuckDBPyConnection:
    """A peer, with its caches of Parquet footers and bytes on."""
    connection = duckdb.connect()
    for setting in ("enable_progress_bar = false", "parquet_metadata_cache = true", *settings):
        connection.execute(f"SET {setting}")
    return connection
