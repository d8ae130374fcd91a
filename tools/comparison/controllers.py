"""The command tools/compare-controllers."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from comparison import program
from comparison.program import ProgramError
from comparison.tables import Estimate, ask, print_header, print_row

YARDSTICK = "random"
METHODS = ["sobol", "hill_climb", "tpe", "halving", "hyperband", "pbt", "tpe+halving"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Give each controller the same time on a study, and compare the best scores."
    )
    parser.add_argument("study", type=Path, help="its search section is replaced")
    parser.add_argument("--methods", nargs="+", default=METHODS, metavar="METHOD[+PRUNING]")
    parser.add_argument("--seeds", type=int, default=10, help="at least 2 (default: 10)")
    parser.add_argument("--seconds", type=float, default=5, help="for each search (default: 5)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--program", type=Path, help="use this lockstep, and build nothing")
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a standard error needs at least 2 seeds.")
    return arguments


def search(arguments: argparse.Namespace, contestant: str, seed: int) -> Any:
    method, _, pruning = contestant.partition("+")
    settings = [
        f"search={{method: {method}, seconds: {arguments.seconds}}}",
        f"search.pruning={pruning or 'null'}",
        f"seed={seed}",
        *arguments.set,
    ]
    with tempfile.TemporaryDirectory() as folder:
        return ask(
            arguments.program,
            *("run", arguments.study, "--db", Path(folder, "study.db")),
            *("--device", arguments.device),
            *(f"--set={setting}" for setting in settings),
        )


def paired_difference(scores: list[float], others: list[float]) -> Estimate:
    """A seed gives every controller the same split, whose luck cancels in the difference."""
    return Estimate.of([score - other for score, other in zip(scores, others, strict=True)])


def compare(arguments: argparse.Namespace) -> None:
    print_header("Controller", "Trials", "Seconds", "Best validation score", f"Less {YARDSTICK}'s")
    yardstick: list[float] = []
    for contestant in dict.fromkeys([YARDSTICK, *arguments.methods]):
        runs = [search(arguments, contestant, seed) for seed in range(arguments.seeds)]
        scores = [run["best"]["score"] for run in runs]
        print_row(
            f"`{contestant}`",
            f"{statistics.fmean(sum(run['trials'].values()) for run in runs):,.0f}",
            f"{statistics.fmean(run['seconds'] for run in runs):.1f}",
            f"{statistics.fmean(scores):,.5g}",
            paired_difference(scores, yardstick) if yardstick else "",
        )
        yardstick = yardstick or scores


def main() -> int:
    arguments = parse_arguments()
    try:
        arguments.program = arguments.program or program.build()
        compare(arguments)
    except ProgramError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
