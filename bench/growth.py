"""Costs that must not grow: with the size of the input, with a table's history, or with no work."""

import itertools
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import tpch
from bench.results import Result, Samples, at_most, ratio, under
from bench.timing import Contender, expect_equal, in_milliseconds, progress, race
from bench.workspace import Settings, open_workspace

COMMITS = 1000
APPENDED_ROWS = 1000
IDLE_SECONDS = 10


def _peak_mib(pid: int) -> float:
    [kib] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def _publish_afresh(csv: Path) -> tuple[float, float, float]:
    """The seconds, and the peak memory of the largest node and of the client."""
    with csv.open("rb") as file:  # Into the page cache.
        while file.read(1 << 20):
            pass
    os.sync()
    with open_workspace() as workspace:
        # A child of this process would count our own memory in its peak.
        report = workspace.folder / "client-kib"
        start = time.perf_counter()
        workspace.publish("lineitem", csv, wrapper=["time", "--format=%M", "--output", report])
        seconds = time.perf_counter() - start
        node = max(map(_peak_mib, workspace.node_pids().values()))
        workspace.check_table("lineitem", csv)
        return seconds, node, int(report.read_text()) / 1024


def scale(settings: Settings) -> Iterator[Result]:
    small, large = settings.scale, 10 * settings.scale
    times: Samples = {}
    memory: Samples = {}
    for factor in [small, large] * (settings.runs or 1) + [small] * 2:
        progress(f"publishing scale {factor:g}")
        seconds, node, client = _publish_afresh(tpch.csv_file("lineitem", factor))
        times.setdefault(f"scale {factor:g}", []).append(seconds)
        memory.setdefault(f"largest node, scale {factor:g}", []).append(node)
        memory.setdefault(f"client, scale {factor:g}", []).append(client)
    first, second = times
    target = at_most(11, f"publish, time at {second} against {first}", ratio(times, second, first))
    yield Result("publish lineitem to a new cluster", "s", times, [target], baseline=first)
    limits = [
        under(256 if name.startswith("client") else 1024, f"memory, {name}", max(peaks), " MiB")
        for name, peaks in memory.items()
    ]
    yield Result("peak resident memory of those publishes", "MiB", memory, limits)


def append(settings: Settings) -> Iterator[Result]:
    first, late = "the first append", f"after {COMMITS:,} commits"
    runs = settings.runs or 21
    with open_workspace() as workspace:
        csv = workspace.folder / "lineitem.csv"
        with tpch.csv_file("lineitem", settings.scale).open() as whole:
            csv.write_text("".join(itertools.islice(whole, 1 + APPENDED_ROWS)))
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
    with open_workspace() as workspace:
        workspace.publish("lineitem", tpch.csv_file("lineitem", settings.scale))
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
