"""Runs the simulation and checks what it reports. HH_SEEDS=FIRST:COUNT chooses the seeds."""

import collections
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from checker import Checker
from harness import BUILD

FIRST, COUNT = map(int, os.environ.get("HH_SEEDS", "1:300").split(":"))
SEEDS_A_PROCESS = 25
BUGS = [
    "no-part-sync",
    "no-part-folder-sync",
    "no-commit-record-sync",
    "no-lease-check",
    "no-zookeeper-sync",
    "no-confirmation-before-drop",
    "no-guard",
    "input-gathered-twice",
]


def simulate(first, count, *bug):
    command = [BUILD / "test/simulation/simulation", str(first), str(count), *bug]
    result = subprocess.run(command, capture_output=True, text=True)
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 0, f"seed {first + len(reports)}: {result.stderr}"
    assert len(reports) == count
    return reports


def violation_in(report):
    try:
        checker = Checker(report["batch_size"])
        checker.replay(report["history"])
        assert "error" not in report, report["error"]
        checker.check_end(report["end"]["healthy"], report["end"]["files"])
    except AssertionError as error:
        return f"seed {report['seed']}: {str(error).splitlines()[0]}"
    return None


def test_no_seed_breaks_a_promise():
    def run(first):
        reports = simulate(first, min(SEEDS_A_PROCESS, FIRST + COUNT - first))
        return [(violation_in(report), report["counts"]) for report in reports]

    violations, counts = [], collections.Counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for results in pool.map(run, range(FIRST, FIRST + COUNT, SEEDS_A_PROCESS)):
            for violation, counted in results:
                violations += [violation] if violation else []
                counts.update(counted)
    print(*(f"{count:9,} {what}" for what, count in sorted(counts.items())), *violations, sep="\n")
    assert violations == []
    # The faults must have bitten, and work must have gone on in spite of them.
    assert min(counts["publishes"], counts["reads"]) > COUNT
    for effect in ("actor restarts", "unsynced files lost or torn", "messages lost", "I/O errors"):
        assert counts[effect] > 0, effect
    for effect in ("runs rebuilt", "reads of merged versions", "counts of a segment's copies"):
        assert counts[effect] > COUNT / 30, effect
    for effect in ("compactions", "vacuums", "batches reloaded", "batches upserted"):
        assert counts[effect] > COUNT / 10, effect


def test_a_seed_replays_exactly():
    together = simulate(FIRST, 6)
    assert together[3:] == simulate(FIRST + 3, 3)
    assert len({report["trace"] for report in together}) == 6


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug):
    reports = (report for first in range(1, 1000, 5) for report in simulate(first, 5, bug))
    caught = next(filter(violation_in, reports))
    print(f"{bug}: {violation_in(caught)}")
    assert violation_in(simulate(caught["seed"], 1)[0]) is None
