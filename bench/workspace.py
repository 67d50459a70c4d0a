"""What every measure works with: TPC-H files and a temporary four-node cluster."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache"


@dataclass(frozen=True)
class Workspace:
    folder: Path
    scale: float
    runs: int

    def hh(self, *arguments: str | Path) -> str:
        result = subprocess.run([ROOT / "scripts/hh", *arguments], capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(f"hh {arguments[0]} failed: {result.stderr}")
        return result.stdout

    def hh_json(self, *arguments: str | Path) -> Any:
        return json.loads(self.hh(*arguments, "--json"))

    def tpch_csv(self, table: str) -> Path:
        """Generates the table on first use."""
        path = CACHE / "tpch" / f"scale-{self.scale:g}" / f"{table}.csv"
        if not path.exists():
            print(f"generating {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as draft:
                generator = Path(sys.executable).with_name("tpchgen-cli")
                flags = [f"--scale-factor={self.scale}", f"--tables={table}", "--format=csv"]
                subprocess.run([generator, *flags, "-o", draft], check=True, stdout=sys.stderr)
                Path(draft, path.name).replace(path)
        return path


@contextmanager
def open_workspace(scale: float, runs: int) -> Iterator[Workspace]:
    # Not in /tmp, which may be memory: syncing there would cost nothing.
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=CACHE) as folder:
        for name in ("HH_URL", "HH_TOKEN", "HH_PROJECT"):
            os.environ.pop(name, None)
        os.environ["HH_HOME"] = f"{folder}/cluster"
        workspace = Workspace(Path(folder), scale, runs)
        try:
            workspace.hh("up", "--nodes", "4")
            yield workspace
        finally:
            workspace.hh("down")
