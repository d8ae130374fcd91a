"""The points of `lockstep bench --sweep --json`, and the cliffs among them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

STEEPEST_FALL = 2

Series = dict[int, float]  # the rate in GCUPS at each size, in order of size
Sweeps = dict[str, dict[str, Series]]  # by sweep, and then by hardware


@dataclass(frozen=True)
class Cliff:
    sweep: str
    hardware: str
    smaller: int
    larger: int
    fall: float

    def __str__(self) -> str:
        sizes = f"from {self.smaller:,} to {self.larger:,}"
        return f"{self.sweep}, on {self.hardware}: the rate falls {self.fall:.2f}x {sizes}"


def _hardware(device: str, parallelism: int) -> str:
    if not device.startswith("cpu"):
        return device
    return f"{device}, {parallelism} thread{'s' if parallelism > 1 else ''}"


def read_sweeps(paths: Iterable[Path]) -> Sweeps:
    """Of a point that was measured more than once, the best rate counts."""
    sweeps: Sweeps = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                series = sweeps[row["sweep"]][_hardware(row["device"], row["parallelism"])]
                size, gcups = int(row["size"]), float(row["gcups"])
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(
                    f"{path}, line {number}: expected a line of `lockstep bench --sweep --json`."
                ) from error
            series[size] = max(gcups, series.get(size, 0))
    return {
        sweep: {hardware: dict(sorted(series.items())) for hardware, series in lines.items()}
        for sweep, lines in sweeps.items()
    }


def find_cliffs(sweeps: Sweeps) -> list[Cliff]:
    """Where the rate falls by more than STEEPEST_FALL from one size to the next larger."""
    return [
        Cliff(sweep, hardware, smaller, larger, series[smaller] / series[larger])
        for sweep, lines in sweeps.items()
        for hardware, series in lines.items()
        for smaller, larger in pairwise(series)
        if series[smaller] > STEEPEST_FALL * series[larger]
    ]
