"""What was measured and whether it meets its targets, as text and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass

OURS = "hungry-hippos"

Samples = dict[str, list[float]]  # Each contender's runs.


def ratio(samples: Samples, name: str, other: str) -> float:
    return statistics.median(samples[name]) / statistics.median(samples[other])


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    unit: str
    rule: str
    limit: float
    met: bool

    def __str__(self) -> str:
        return (
            f"{'met   ' if self.met else 'MISSED'}  {self.what}: {self.value:.2f}{self.unit} "
            f"({self.rule} {self.limit:g}{self.unit})"
        )


def at_most(limit: float, what: str, value: float, unit: str = "x") -> Target:
    return Target(what, value, unit, "at most", limit, value <= limit)


def at_least(limit: float, what: str, value: float, unit: str = "x") -> Target:
    return Target(what, value, unit, "at least", limit, value >= limit)


def under(limit: float, what: str, value: float, unit: str) -> Target:
    return Target(what, value, unit, "under", limit, value < limit)


@dataclass(frozen=True)
class Result:
    measure: str
    unit: str
    samples: Samples
    targets: Sequence[Target] = ()
    notes: Sequence[str] = ()
    baseline: str | None = None  # Ratios are the others' medians over this one's.

    def ratios(self) -> dict[str, float]:
        if self.baseline is None:
            return {}
        others = [name for name in self.samples if name != self.baseline]
        return {name: ratio(self.samples, name, self.baseline) for name in others}

    def to_json(self) -> dict[str, object]:
        contenders = {
            name: {
                "median": statistics.median(runs),
                "min": min(runs),
                "max": max(runs),
                "runs": runs,
            }
            for name, runs in self.samples.items()
        }
        return {
            "measure": self.measure,
            "unit": self.unit,
            "contenders": contenders,
            "baseline": self.baseline,
            "ratios": self.ratios(),
            "targets": [asdict(target) for target in self.targets],
            "notes": self.notes,
        }

    def __str__(self) -> str:
        lines = [f"{self.measure} ({self.unit})"]
        ratios = self.ratios()
        width = max(32, *map(len, self.samples))
        for name, runs in self.samples.items():
            median = statistics.median(runs)
            spread = f"{min(runs):.2f} to {max(runs):.2f}, n={len(runs)}" if len(runs) > 1 else ""
            times = f"{ratios[name]:.2f}x" if name in ratios else ""
            times = "baseline" if name == self.baseline else times
            lines.append(f"  {name:<{width}}{median:>10.2f}  {spread:<28}{times}".rstrip())
        lines += [f"  {line}" for line in [*self.notes, *self.targets]]
        return "\n".join(lines)
