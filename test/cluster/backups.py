"""Tables and their exports, and what an import must keep of them."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from harness import (
    Cluster,
    wait_until,
    write_rows,
)
from routes import Routes

TWO_KEYS = ["--shard-by", "a,b", "--buckets", 2]


def shape(cluster, table):
    """All that an export keeps of a table, but for its rows."""
    described = cluster.json("describe", table)
    kept = {key: described[key] for key in ("columns", "sort_by", "retention_s", "auto_compact")}
    fields = ("column", "buckets", "sharding", "encoding", "pin_list")
    kept["keys"] = [{name: key[name] for name in fields} for key in described["keys"]]
    kept["metadata"] = cluster.json("meta", "get", table) | {"table": "", "version": 0}
    return kept


def state(cluster, table):
    return shape(cluster, table), cluster.scan(table).sort_by("id")


def last_event(cluster):
    return Routes(cluster).last_event()


def refusal(cluster, *arguments):
    """The error of a command that must fail, and commit nothing."""
    before = last_event(cluster)
    result = cluster.run(*arguments, status=1)
    assert (result.stdout, last_event(cluster)) == (b"", before)
    assert "json.exception" not in result.stderr and "internal" not in result.stderr
    return result.stderr


def vacuum_until_gone(cluster, table, parts):
    """A read that has just ended holds replaced parts until its node notices."""

    def are_gone():
        cluster.run("vacuum", table, status=None)
        return not parts & cluster.stored_parts()

    wait_until(are_gone, "the replaced parts are gone")


def image_of(folder):
    return json.loads((folder / "table.json").read_text())


def parts_of(folder):
    return sorted(folder.glob("parts/*.parquet"))


@dataclass
class Backups:
    """A table at the source, and its exports. Each but the first is of what has changed."""

    cluster: Cluster
    table: str
    home: Path
    rows: int = 0
    folders: list = field(default_factory=list)
    reports: list = field(default_factory=list)

    def publish(self, *flags, count=200):
        path = write_rows(self.home / "rows.csv", count, self.rows)
        self.cluster.run("publish", self.table, path, *flags)
        self.rows += count

    def change(self, command, *arguments):
        self.cluster.run(command, self.table, *arguments)

    def merge_with_later_rows(self):
        """Version 1's rows are then only in files that also have version 2's."""
        first = {part["id"] for part in self.cluster.json("parts", self.table)}
        self.publish()
        self.change("compact")
        vacuum_until_gone(self.cluster, self.table, first)

    def export(self, *flags):
        folder = self.home / f"export{len(self.folders)}"
        since = ["--since", self.reports[-1]["event"]] if self.reports else []
        result = self.cluster.run("export", self.table, folder, *since, *flags, "--json")
        self.reports.append(json.loads(result.stdout) | {"said": result.stderr})
        self.folders.append(folder)
        return folder

    def state(self):
        return state(self.cluster, self.table)
