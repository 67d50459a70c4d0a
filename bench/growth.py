"""Costs that must not grow: with the size of the input, with a table's history, or with no work."""

import os
import random
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hippos
from bench import tpch
from bench.reads import lookup_times
from bench.results import Result, Samples, Target, at_most, ratio, under
from bench.timing import Contender, expect_equal, in_milliseconds, progress, race
from bench.workspace import Settings, open_workspace, warm

COMMITS = 1000
APPENDED_ROWS = 1000
IDLE_SECONDS = 10
LOOKUPS = 100


def _peak_mib(pid: int) -> float:
    [kib] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def _load_afresh(csv: Path, factor: float, figures: dict[str, Samples]) -> None:
    def note(kind: str, name: str, *values: float) -> None:
        figures[kind].setdefault(f"{name}, scale {factor:g}", []).extend(values)

    warm([csv])
    os.sync()
    with open_workspace() as workspace, hippos.connect() as db:
        # A child of this process would count our own memory in its peak.
        report = workspace.folder / "client-kib"
        start = time.perf_counter()
        workspace.publish("lineitem", csv, wrapper=["time", "--format=%M", "--output", report])
        published = time.perf_counter()
        workspace.settle("lineitem")
        note("s", "publishing", published - start)
        note("s", "sorting", time.perf_counter() - published)
        note("MiB", "largest node", max(map(_peak_mib, workspace.node_pids().values())))
        note("MiB", "client", int(report.read_text()) / 1024)
        warm(workspace.runs("lineitem", "l_partkey"))
        # A part has about 30 rows at any scale.
        values = random.Random(1).sample(range(1, int(200_000 * factor)), 2 * LOOKUPS)
        note("ms", "one l_partkey", *lookup_times(db, "l_partkey", values)[LOOKUPS:])
        workspace.check_table("lineitem", csv)


def scale(settings: Settings) -> Iterator[Result]:
    small, large = settings.scale, 10 * settings.scale
    figures: dict[str, Samples] = {"s": {}, "MiB": {}, "ms": {}}
    for factor in [small, large] * (settings.runs or 1):
        progress(f"publishing and sorting scale {factor:g}")
        _load_afresh(tpch.csv_file("lineitem", factor), factor, figures)

    def growth(unit: str, name: str, limit: float) -> Target:
        times = ratio(figures[unit], f"{name}, scale {large:g}", f"{name}, scale {small:g}")
        return at_most(limit, f"{name}, time at ten times the rows", times)

    yield Result("lineitem in a new cluster", "s", figures["s"], [growth("s", "publishing", 11)])
    yield Result("a lookup", "ms", figures["ms"], [growth("ms", "one l_partkey", 1.5)])
    limits = [
        under(256 if name.startswith("client") else 512, f"memory, {name}", max(peaks), " MiB")
        for name, peaks in figures["MiB"].items()
    ]
    yield Result("peak resident memory", "MiB", figures["MiB"], limits)


def append(settings: Settings) -> Iterator[Result]:
    first, late = "the first append", f"after {COMMITS:,} commits"
    runs = settings.runs or 21
    with open_workspace() as workspace:
        csv = workspace.first_rows(tpch.csv_file("lineitem", settings.scale), APPENDED_ROWS)
        for name in ["old", *(f"new_{number}" for number in range(runs + 1))]:
            workspace.publish(name, csv)
        with ThreadPoolExecutor(4) as pool:  # Only to get there sooner.
            list(pool.map(lambda _: workspace.publish("old", csv), range(COMMITS - 1)))

        def check(outcome: tuple[str, int]) -> None:
            name, commits = outcome
            rows = workspace.hh_json("describe", name)["rows"]
            expect_equal(f"the number of rows in {name}", rows, commits * APPENDED_ROWS)

        contenders = [
            Contender(first, lambda n: (workspace.publish(f"new_{n}", csv), 2), check),
            Contender(late, lambda n: (workspace.publish("old", csv), COMMITS + n + 1), check),
        ]
        times = in_milliseconds(race(contenders, runs))
    target = at_most(1.5, f"append {late}, time against the first", ratio(times, late, first))
    yield Result(f"append {APPENDED_ROWS:,} rows with hh", "ms", times, [target], baseline=first)


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle(settings: Settings) -> Iterator[Result]:
    with open_workspace(upkeep=True) as workspace:
        workspace.settle(workspace.publish("lineitem", tpch.csv_file("lineitem", settings.scale)))
        pids = workspace.node_pids()
        time.sleep(1)
        before = {name: _cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(IDLE_SECONDS)
        shares = {
            name: [100 * (_cpu_seconds(pid) - before[name]) / IDLE_SECONDS]
            for name, pid in pids.items()
        }
    target = under(1, "the busiest idle node", max(map(max, shares.values())), "% of a core")
    yield Result(f"idle for {IDLE_SECONDS} s after a publish", "% of a core", shares, [target])
