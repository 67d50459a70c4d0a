"""Builds and runs the Google Benchmark programs of bench/kernels."""

import json
import subprocess
from collections.abc import Iterator

from bench.results import Result, Samples
from bench.workspace import ROOT, Settings

_MICROSECONDS = {"ns": 1e-3, "us": 1, "ms": 1e3, "s": 1e6}
_RATES = {"bytes_per_second": "MB/s", "items_per_second": "million items/s"}


def measure(settings: Settings) -> Iterator[Result]:
    subprocess.run([ROOT / "scripts/build", "kernel-benchmarks"], check=True)
    flags = [
        "--benchmark_format=json",
        "--benchmark_min_time=0.2",
        f"--benchmark_repetitions={settings.runs or 1}",
    ]
    for program in sorted(ROOT.glob("build/bench/*_bench")):
        report = subprocess.run([program, *flags], check=True, stdout=subprocess.PIPE).stdout
        times: Samples = {}
        rates: dict[str, Samples] = {unit: {} for unit in _RATES.values()}
        for run in json.loads(report)["benchmarks"]:
            name = run["name"]
            if run.get("error_occurred"):
                raise SystemExit(f"{program.name}: {name} failed: {run['error_message']}")
            if run["run_type"] != "iteration":
                continue
            if rate := next((field for field in _RATES if field in run), None):
                rates[_RATES[rate]].setdefault(name, []).append(run[rate] / 1e6)
            times.setdefault(name, []).append(run["real_time"] * _MICROSECONDS[run["time_unit"]])
        for unit, samples in (rates | {"µs an iteration": times}).items():
            if samples:
                yield Result(program.name, unit, samples)
