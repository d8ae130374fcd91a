"""tools/plot-sweeps reads `lockstep bench --sweep --json`, and finds cliffs and crossovers."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product, takewhile
from pathlib import Path

CLIFF_RATIO = 2

Series = dict[int, float]  # It maps each size to its rate, in order of size.
Sweeps = dict[str, dict[str, Series]]  # The keys are the sweep and then the hardware.


@dataclass(frozen=True)
class Unit:
    key: str
    label: str


GCUPS = Unit("gcups", "GCUPS")
OTHER_UNITS = {
    "likelihood": Unit("gradients_per_s", "Gradients a second"),
    "gmm": Unit("em_iterations_per_s", "Iterations a second"),
}


def unit_of(sweep: str) -> Unit:
    return OTHER_UNITS.get(sweep.partition("-")[0], GCUPS)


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


@dataclass(frozen=True)
class Crossover:
    sweep: str
    gpu: str
    cpu: str
    size: int | None  # The GPU is faster from this size on.

    def __str__(self) -> str:
        if self.size is None:
            return f"{self.sweep}: {self.gpu} does not overtake {self.cpu}"
        return f"{self.sweep}: {self.gpu} is faster than {self.cpu} from {self.size:,}"


def _is_cpu(hardware: str) -> bool:
    return hardware.startswith("cpu")


def _hardware(device: str, parallelism: int) -> str:
    if not _is_cpu(device):
        return device
    return f"{device}, {parallelism} thread{'s' if parallelism > 1 else ''}"


def read_sweeps(paths: Iterable[Path]) -> Sweeps:
    """Keeps the best rate of a point that was measured more than once."""
    sweeps: Sweeps = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                series = sweeps[row["sweep"]][_hardware(row["device"], row["parallelism"])]
                size, rate = int(row["size"]), float(row[unit_of(row["sweep"]).key])
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise ValueError(
                    f"{path}, line {number}: expected a line of `lockstep bench --sweep --json`."
                ) from error
            series[size] = max(rate, series.get(size, 0))
    return {
        sweep: {hardware: dict(sorted(series.items())) for hardware, series in lines.items()}
        for sweep, lines in sweeps.items()
    }


def find_cliffs(sweeps: Sweeps) -> list[Cliff]:
    """Finds where GCUPS fall by more than CLIFF_RATIO from one size to the next larger.

    The other units count steps, whose work grows with the size.
    """
    return [
        Cliff(sweep, hardware, smaller, larger, series[smaller] / series[larger])
        for sweep, lines in sweeps.items()
        if unit_of(sweep) == GCUPS
        for hardware, series in lines.items()
        for smaller, larger in pairwise(series)
        if series[smaller] > CLIFF_RATIO * series[larger]
    ]


def _faster_from(gpu: Series, cpu: Series) -> int | None:
    downwards = sorted(gpu.keys() & cpu.keys(), reverse=True)
    return min(takewhile(lambda size: gpu[size] > cpu[size], downwards), default=None)


def find_crossovers(sweeps: Sweeps) -> list[Crossover]:
    return [
        Crossover(sweep, gpu, cpu, _faster_from(lines[gpu], lines[cpu]))
        for sweep, lines in sweeps.items()
        for gpu, cpu in product(lines, lines)
        if _is_cpu(cpu) and not _is_cpu(gpu) and lines[gpu].keys() & lines[cpu].keys()
    ]


def draw_all(sweeps: Sweeps, folder: Path) -> None:
    from comparison.charts import draw  # Only drawing needs Matplotlib.

    folder.mkdir(parents=True, exist_ok=True)
    for sweep, lines in sweeps.items():
        draw(sweep, lines, folder / f"sweep-{sweep}.svg")


def main() -> int:
    parser = argparse.ArgumentParser(description="Draw sweeps, and list crossovers and cliffs.")
    parser.add_argument("files", nargs="+", type=Path, help="from lockstep bench --sweep --json")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="draw SVG files here")
    arguments = parser.parse_args()
    try:
        sweeps = read_sweeps(arguments.files)
        if not sweeps:
            parser.error("the files hold no points.")
        if arguments.output:
            draw_all(sweeps, arguments.output)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    except ModuleNotFoundError as error:
        parser.error(f"drawing needs the Python package {error.name}.")
    for crossover in find_crossovers(sweeps):
        print(crossover)
    cliffs = find_cliffs(sweeps)
    print("\n".join(map(str, cliffs)) or f"No rate falls by more than {CLIFF_RATIO}x.")
    return int(bool(cliffs))
