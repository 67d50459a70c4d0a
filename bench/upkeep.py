"""What a stream of small appends costs a scan, with only the nodes' own compaction."""

import itertools
import statistics
from collections.abc import Iterator
from pathlib import Path

import hippos
from bench import tpch
from bench.reads import scan_seconds
from bench.results import Result, at_most
from bench.timing import progress
from bench.workspace import Settings, open_workspace

APPENDS = 1000
ROWS_AN_APPEND = 1000
APPENDS_BETWEEN_SCANS = 40
SETTLED, MEANWHILE = "settled", "during the appends"


def _pieces(csv: Path, folder: Path) -> list[Path]:
    pieces = [folder / str(number) / csv.name for number in range(APPENDS)]
    with csv.open() as source:
        header = source.readline()
        for piece in pieces:
            piece.parent.mkdir()
            piece.write_text(header + "".join(itertools.islice(source, ROWS_AN_APPEND)))
    return pieces


def compaction(settings: Settings) -> Iterator[Result]:
    csv = tpch.csv_file("lineitem", settings.scale)
    with open_workspace(upkeep=True) as workspace, hippos.connect() as db:
        pieces = _pieces(csv, workspace.folder)
        table = db.table(workspace.settle(workspace.publish("lineitem", csv)))
        rows = table.describe()["rows"]
        scan_seconds(table, rows)
        progress(f"appending {APPENDS:,} times")
        meanwhile = []
        most_files = 0
        for number, piece in enumerate(pieces, 1):
            workspace.publish("lineitem", piece)
            rows += ROWS_AN_APPEND
            if number % APPENDS_BETWEEN_SCANS == 0:
                meanwhile.append(scan_seconds(table, rows))
                most_files = max(most_files, table.describe()["files"])
        table.compact()
        settled = [scan_seconds(table, rows) for _ in range(settings.runs or 7)]
        files = table.describe()["files"]
    slowest = max(meanwhile) / statistics.median(settled)
    target = at_most(2, f"the slowest scan during {APPENDS:,} appends, against settled", slowest)
    notes = [f"The table had up to {most_files:,} files on all nodes, and {files:,} at the end."]
    times = {SETTLED: settled, MEANWHILE: meanwhile}
    yield Result("full scan of lineitem to Arrow", "s", times, [target], notes, baseline=SETTLED)
