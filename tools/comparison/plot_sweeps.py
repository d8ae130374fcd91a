"""The command tools/plot-sweeps."""

import argparse
from pathlib import Path

from comparison.sweeps import STEEPEST_FALL, Sweeps, find_cliffs, find_crossovers, read_sweeps


def draw_all(sweeps: Sweeps, folder: Path) -> None:
    from comparison.charts import draw  # listing cliffs needs no Matplotlib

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
    print("\n".join(map(str, cliffs)) or f"No rate falls by more than {STEEPEST_FALL}x.")
    return int(bool(cliffs))
