"""The rows of the benchmark's result, and their Markdown form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

SCALES = (1, 10)
# Ten times the input may take this many times as long, which allows 20% for timing noise.
MAX_LINEAR_RATIO = 12.0


class Target(NamedTuple):
    description: str
    is_met: bool


@dataclass(frozen=True)
class Row:
    subject: str
    measure: str
    results: Sequence[str]
    """One for each of `SCALES`, or only the first."""
    target: Target | None = None
    baseline: str = ""

    @property
    def cells(self) -> list[str]:
        usual, tenfold = (*self.results, "")[:2]
        verdict = (self.target.description, "met" if self.target.is_met else "**missed**") if self.target else ("", "")
        return [self.subject, self.measure, usual, tenfold, self.baseline, *verdict]


def check_maximum(value: float, maximum: float, unit: str) -> Target:
    return Target(f"at most {maximum:g}{unit}", value <= maximum)


def check_linearity(usual_s: float, tenfold_s: float) -> Target:
    return Target("linear", tenfold_s <= MAX_LINEAR_RATIO * usual_s)


def format_table(rows: Sequence[Row]) -> str:
    lines = [["Subject", "Measure", "Usual size", "Ten times", "Baseline", "Target", "Verdict"]]
    lines += [row.cells for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines)
