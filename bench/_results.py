"""What the scheduler benchmark found, as a table and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum


class Unit(Enum):
    MILLISECONDS = "ms"
    MEGABYTES = "MB"
    RATE = "jobs/s"
    JOBS = "jobs"

    @property
    def more_is_better(self) -> bool:
        return self in (Unit.RATE, Unit.JOBS)

    def format(self, figure: float) -> str:
        decimals = 0 if figure >= 100 or self is Unit.JOBS else 1
        return f"{figure:,.{decimals}f} {self.value}"


@dataclass
class Result:
    """One row. Its samples are by who gave them: "Muster", "Slurm", or a yardstick."""

    key: str
    title: str
    unit: Unit
    samples: dict[str, list[float]] = field(default_factory=dict)

    def add(self, who: str, *samples: float) -> None:
        self.samples.setdefault(who, []).extend(samples)

    def median(self, who: str) -> float | None:
        return statistics.median(self.samples[who]) if who in self.samples else None

    def ninetieth(self, who: str) -> float | None:
        """Only of times: the other measures have a few rounds, too few for a tail."""
        if self.unit is not Unit.MILLISECONDS or len(self.samples.get(who, ())) < 2:
            return None
        return statistics.quantiles(self.samples[who], n=10, method="inclusive")[-1]

    def ratio(self) -> float | None:
        """Of the medians, and above 1 where Muster is ahead."""
        muster, slurm = self.median("Muster"), self.median("Slurm")
        if not muster or not slurm:
            return None
        return muster / slurm if self.unit.more_is_better else slurm / muster

    def to_json(self) -> dict[str, object]:
        figures = {
            who: {"median": self.median(who), "p90": self.ninetieth(who), "samples": samples}
            for who, samples in self.samples.items()
        }
        return {"title": self.title, "unit": self.unit.value, "ratio": self.ratio(), **figures}


def table(results: Sequence[Result]) -> str:
    def cells(result: Result, who: str) -> list[str]:
        figures = (result.median(who), result.ninetieth(who))
        return ["" if figure is None else result.unit.format(figure) for figure in figures]

    compared = any("Slurm" in result.samples for result in results)
    rows = [["", "Muster", "90th pct", "Slurm", "90th pct", "ratio"]]
    for result in results:
        ratio = f"{result.ratio():.2f}" if result.ratio() else ""
        rows.append([result.title, *cells(result, "Muster"), *cells(result, "Slurm"), ratio])
        if result.unit is Unit.JOBS:  # A median would hide a round that lost everything.
            muster, slurm = (
                ", ".join(f"{sample:.0f}" for sample in result.samples.get(who, ()))
                for who in ("Muster", "Slurm")
            )
            rows.append(["  in each round", muster, "", slurm, "", ""])
        for who in sorted(result.samples.keys() - {"Muster", "Slurm"}):
            rows.append([f"  the same by {who}", *cells(result, who), "", "", ""])
    if not compared:
        rows = [row[:3] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
    if compared:
        lines.append("\nThe figures are medians. A ratio above 1 means that Muster is ahead.")
    return "\n".join(lines)
