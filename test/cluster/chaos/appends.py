"""Batches of numbered rows are appended to one table, read by each key, backed up and vacuumed."""

import itertools
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from changing_rows import tuples
from chaos.ledger import entries_of
from chaos.workload import PROJECT, Workload
from checker import Checker
from harness import running_cluster
from teams import User
from traffic import Traffic

KEPT_BATCHES = 100
# Nodes sort a busy table only when it has 1 MiB for each bucket. This makes that 40 batches.
PADDING = 500


@dataclass
class TrimmedChecker(Checker):
    """For a table whose oldest batches are deleted, so that it stays small for hours."""

    going: int = 0  # A delete of the batches below this has been sent,
    gone: int = 0  # and one of those below this has been acknowledged.

    def required(self):
        return super().required(), self.gone

    def check_read(self, ids, required):
        batches, gone = required
        assert min(ids, default=gone * self.size) >= gone * self.size, "deleted rows are back"
        super().check_read(ids, {batch for batch in batches if batch >= self.going})


class Batches(Traffic):
    """The table `t`, which the workloads below share."""

    def __init__(self, site, record):
        super().__init__(site, PADDING)
        self.checker, self.numbers = TrimmedChecker(self.checker.size), itertools.count(1)
        self.count = Workload(site, record).count
        self.publish(0, "--shard-by", "a,b", "--buckets", 4)
        site.run("alter", "t", "--retention", "20s")
        site.run("compact", "t")  # So that the first fault already meets runs.


class OnBatches(Workload):
    def __init__(self, site, record, batches):
        super().__init__(site, record)
        self.batches, self.checker = batches, batches.checker

    def check_copy(self, table, required):
        with self.connect() as db, self.trying("reads of imports"):
            ids = db.table(table).scan(columns=["id"]).to_arrow()["id"].to_pylist()
        self.checker.check_read(ids, required)


class Appends(OnBatches):
    operations = ("publishes",)
    pause_s = 0.6

    def step(self):
        batch = next(self.batches.numbers)
        self.batches.publish(batch)
        if batch % 3 == 0:  # A retry, whether or not it was needed.
            self.batches.publish(batch)


class Reads(OnBatches):
    operations = ("reads",)

    def step(self):
        for key in "ab":
            self.batches.read(key)

    def check_end(self):
        for key in "ab":
            ids = self.site.scan("t", "--by", key, "--columns", "id")["id"].to_pylist()
            self.checker.check_read(ids, self.checker.required())


class Vacuums(OnBatches):
    """The nodes vacuum by themselves too. The other workloads notice if either takes too much."""

    operations = ("vacuums", "looks at rows that the nodes have sorted")
    pause_s = 4

    def step(self):
        with self.connect() as db:
            with self.trying("descriptions"):
                table = db.table("t").describe()
            # Only the first batch was sorted by a command, and it is the first to be deleted.
            if table["rows"] - table["unsorted_rows"] > self.checker.size:
                self.record.succeeded(self.operations[1])
            oldest = max(self.checker.acknowledged.copy()) - KEPT_BATCHES
            if oldest > self.checker.gone + KEPT_BATCHES // 5:
                self.checker.going = oldest
                with self.trying("deletes of old batches"):
                    db.table("t").delete(f"id < {oldest * self.checker.size}")
                self.checker.gone = oldest
            with self.trying("vacuums"):
                db.vacuum()

    def check_end(self):
        """The test itself vacuums every table, and then looks at the disks."""


class Backups(OnBatches):
    """A backup's copy of `t` is imported again, and must then be a valid read of `t`."""

    operations = ("backups", "imports", "reads of imports")
    pause_s = 10

    def step(self):
        required, home = self.checker.required(), self.site.home.parent / "backups"
        made = json.loads(self.hh("backups", "backup", home, "--json"))
        folder = home / Path(made["backup"]).name
        self.newest = folder, required
        for older in set(home.iterdir()) - {folder}:
            shutil.rmtree(older)
        tables = json.loads((folder / "backup.json").read_text())["contents"]["tables"]
        [lineage] = [table["lineage"] for table in tables if table["name"] == f"{PROJECT}.t"]
        self.hh("imports", "import", "imported", folder / "tables" / lineage, "--overwrite")
        self.check_copy("imported", required)

    def check_end(self):
        """The newest backup was made under faults."""
        folder, required = self.newest
        with running_cluster(self.site.home.parent / "restored", 3) as cluster:
            cluster.run("restore", folder)
            restored = User(cluster, self.site.name, self.site.token)
            self.checker.check_read(restored.scan(f"{PROJECT}.t")["id"].to_pylist(), required)
            entries_of(tuples(restored.scan(f"{PROJECT}.ledger")))
        self.step()
