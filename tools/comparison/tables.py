"""This module averages scores over seeds, and prints Markdown tables."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """An Estimate is a mean with its standard error, which a single value lacks."""

    mean: float
    error: float | None

    @staticmethod
    def of(values: Sequence[float]) -> "Estimate":
        if len(values) < 2:
            return Estimate(values[0], None)
        return Estimate(statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values)))

    def __str__(self) -> str:
        if not self.error:
            return f"{self.mean:,.5g}"
        digits = max(0, 1 - math.floor(math.log10(self.error)))
        return f"{self.mean:,.{digits}f} ± {self.error:,.{digits}f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
