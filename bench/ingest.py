"""An ingest from Kafka beside `hh publish` of the same records, and how soon a record shows."""

import itertools
import random
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb
from confluent_kafka import Producer

import hippos
from bench import tpch
from bench.results import Result, at_least, ratio, under
from bench.timing import Contender, expect_equal, race
from bench.tpch import quoted
from bench.workspace import Settings, Workspace, open_workspace, warm

INGEST, PUBLISH = "an ingest", "hh publish"
MOST_JSON_ROWS = 2_000_000
PARTITIONS = 4
RECORDS_A_BURST = 10_000


class Topic:
    def __init__(self, workspace: Workspace, name: str) -> None:
        workspace.hh("topic", "create", name, "--partitions", str(PARTITIONS))
        settings = workspace.hh_json("topic", "config", name)
        self.name, self.full_name = name, settings.pop("topic")
        self.producer = Producer(settings | {"log_level": 0, "linger.ms": 20})

    def send(self, lines: Iterator[bytes]) -> int:
        count = 0
        while some := list(itertools.islice(lines, 10_000)):
            for line in some:
                self.producer.produce(self.full_name, line)
            self.producer.flush()
            count += len(some)
        return count


def _empty_table(workspace: Workspace, csv: Path, name: str) -> str:
    workspace.publish(name, workspace.first_rows(csv, 1000))
    workspace.hh("delete", name, "--where", "true")
    return name


def _throughput(workspace: Workspace, csv: Path, records: Path, runs: int) -> Result:
    """Both append to a table that has its types already."""
    kind = records.suffix[1:]
    topic = Topic(workspace, kind)
    with records.open("rb") as file, hippos.connect() as db:
        rows = topic.send(itertools.islice(file, 1 if kind == "csv" else 0, None))
        _empty_table(workspace, csv, "rows")

        def ingest(_: int) -> None:
            workspace.hh("ingest", "create", "rows", "--topic", kind, "--table", "rows")
            while (state := db.table("rows").describe())["rows"] < rows:
                time.sleep(0.02)
            expect_equal("the rows", state["rows"], rows)

        def start_afresh(_: None) -> None:
            if workspace.hh_json("ingest", "ls"):
                workspace.hh("ingest", "drop", "rows")
            found = db.sql("SELECT count(*), sum(l_partkey) FROM rows").fetchall()
            expect_equal("the table", found, wanted)
            workspace.remove("rows")
            _empty_table(workspace, csv, "rows")
            warm([records, *workspace.home.glob(f"kafka/data/default.{kind}-*/*.log")])

        wanted = duckdb.sql(f"SELECT count(*), sum(l_partkey) FROM {quoted(records)}").fetchall()
        publish = Contender(
            PUBLISH, lambda _: workspace.hh("publish", "rows", records), start_afresh
        )
        times = race([Contender(INGEST, ingest, start_afresh), publish], runs)
    workspace.remove("rows")
    workspace.hh("topic", "drop", kind)
    rates = {name: [rows / seconds / 1e6 for seconds in each] for name, each in times.items()}
    target = at_least(0.5, "an ingest's rate, against publishing", ratio(rates, INGEST, PUBLISH))
    title = f"{rows:,} rows of lineitem as {kind}"
    return Result(title, "million rows/s", rates, [target], baseline=PUBLISH)


def _visibility(workspace: Workspace, csv: Path, runs: int) -> Result:
    """From sending a burst of records until a lookup finds its last, with upkeep running."""
    topic = Topic(workspace, "steady")
    _empty_table(workspace, csv, "steady")
    workspace.hh("ingest", "create", "steady", "--topic", "steady", "--table", "steady")
    waits = []
    with csv.open("rb") as file, hippos.connect() as db:
        next(file)
        table = db.table("steady")
        for _ in range(runs):
            time.sleep(random.random() / 2)  # Or each would be sent just after a commit.
            *first, last = itertools.islice(file, RECORDS_A_BURST)
            order, _, _, line = last.decode().split(",")[:4]
            start = time.perf_counter()
            topic.send(iter([*first, last]))
            where = f"l_orderkey = {order} and l_linenumber = {line}"
            while table.scan(where=where).read_all().num_rows == 0:
                time.sleep(0.01)
            waits.append(time.perf_counter() - start)
    target = under(2, "the longest wait", max(waits), " s")
    return Result("from sending a record to reading it", "s", {INGEST: waits}, [target])


def measure(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with open_workspace() as workspace:
        workspace.hh("up", "--kafka")
        lines = workspace.folder / "records.jsonl"
        duckdb.execute(f"COPY (FROM {quoted(csv)} LIMIT {MOST_JSON_ROWS}) TO {quoted(lines)}")
        for records in (csv, lines):
            yield _throughput(workspace, csv, records, settings.runs or 3)
    with open_workspace(upkeep=True) as workspace:
        workspace.hh("up", "--kafka")
        yield _visibility(workspace, csv, 10 * (settings.runs or 3))
