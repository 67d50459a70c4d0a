"""Times contenders in turn, so that a slow spell of the machine falls on all of them."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

OURS = "hungry-hippos"


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], object]  # Only this is timed.
    # Given run's result: raises if the work was wrong, and leaves things ready for the next run.
    check: Callable[[object], None]


@dataclass(frozen=True)
class Result:
    """Lower is better. Ratios are ours over a peer's."""

    measure: str
    unit: str
    samples: dict[str, list[float]] = field(default_factory=dict)

    def median(self, name: str) -> float:
        return statistics.median(self.samples[name])

    def ratio(self, peer: str) -> float:
        return self.median(OURS) / self.median(peer)

    def to_json(self) -> dict[str, object]:
        contenders = {
            name: {"median": self.median(name), "min": min(runs), "max": max(runs), "runs": runs}
            for name, runs in self.samples.items()
        }
        ratios = {peer: self.ratio(peer) for peer in self.samples if peer != OURS}
        return {
            "measure": self.measure,
            "unit": self.unit,
            "contenders": contenders,
            "ratios": ratios,
        }

    def __str__(self) -> str:
        lines = [f"{self.measure} ({self.unit})"]
        for name, runs in self.samples.items():
            spread = f"{min(runs):.3f} to {max(runs):.3f}" if len(runs) > 1 else ""
            ratio = "" if name == OURS else f"ours is {self.ratio(name):.2f}x this"
            lines.append(f"  {name:<24}{self.median(name):>10.3f}  {spread:<20}{ratio}".rstrip())
        return "\n".join(lines)


def race(measure: str, contenders: Sequence[Contender], runs: int) -> Result:
    """One untimed round warms the caches. Every round is checked."""
    result = Result(measure, "s", {contender.name: [] for contender in contenders})
    for round_number in range(runs + 1):
        print(f"{measure}: round {round_number} of {runs}", file=sys.stderr)
        for contender in contenders if round_number % 2 else reversed(contenders):
            start = time.perf_counter()
            outcome = contender.run()
            seconds = time.perf_counter() - start
            contender.check(outcome)
            if round_number:
                result.samples[contender.name].append(seconds)
    return result


def expect_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"{what} is wrong: {found}, where {expected} was expected")
