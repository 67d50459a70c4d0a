"""Times contenders in turn, so that a slow spell of the machine falls on all of them."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bench.results import Samples


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[int], object]  # Given the round's number. Only this is timed.
    # Given run's result: raises if the work was wrong, and leaves things ready for the next run.
    check: Callable[[Any], None]


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr)


def race(contenders: Sequence[Contender], runs: int, warm_ups: int = 1) -> Samples:
    """Returns seconds. The first rounds warm the caches and are not counted. All are checked."""
    samples: Samples = {contender.name: [] for contender in contenders}
    for number in range(warm_ups + runs):
        for contender in contenders if number % 2 else reversed(contenders):
            start = time.perf_counter()
            outcome = contender.run(number)
            seconds = time.perf_counter() - start
            contender.check(outcome)
            del outcome  # Or the next contender would pay for freeing it.
            if number >= warm_ups:
                samples[contender.name].append(seconds)
    return samples


def in_milliseconds(samples: Samples) -> Samples:
    return {name: [1000 * seconds for seconds in runs] for name, runs in samples.items()}


def expect_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"{what} is wrong: {found}, where {expected} was expected")
