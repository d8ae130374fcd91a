"""tools/compare-controllers gives each controller the same time, and compares the best scores."""

import argparse
import statistics
import tempfile
from pathlib import Path
from typing import Any

from comparison import program
from comparison.program import json_of
from comparison.tables import Estimate, print_header, print_row

BASELINE = "random"
METHODS = ["sobol", "hill_climb", "tpe", "halving", "hyperband", "pbt", "tpe+halving"]


def parse_arguments() -> argparse.Namespace:
    parser = program.make_parser(
        "Give each controller the same time on a study, and compare the best scores."
    )
    parser.add_argument("study", type=Path, help="its search section is replaced")
    parser.add_argument("--methods", nargs="+", default=METHODS, metavar="METHOD[+PRUNING]")
    parser.add_argument("--seeds", type=int, default=10, help="at least 2 (default: 10)")
    parser.add_argument("--seconds", type=float, default=5, help="for each search (default: 5)")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a standard error needs at least 2 seeds.")
    arguments.program = program.find_or_build(arguments.program)
    return arguments


def search(arguments: argparse.Namespace, controller: str, seed: int) -> Any:
    method, _, pruning = controller.partition("+")
    settings = [
        f"search={{method: {method}, seconds: {arguments.seconds}}}",
        f"search.pruning={pruning or 'null'}",
        f"seed={seed}",
        *arguments.set,
    ]
    with tempfile.TemporaryDirectory() as folder:
        return json_of(
            arguments.program,
            *("run", arguments.study, "--db", Path(folder, "study.db")),
            *("--device", arguments.device),
            *(f"--set={setting}" for setting in settings),
        )


def paired_difference(scores: list[float], others: list[float]) -> Estimate:
    """A seed gives every controller the same split, whose luck cancels in the difference."""
    return Estimate.of([score - other for score, other in zip(scores, others, strict=True)])


def main() -> None:
    arguments = parse_arguments()
    print_header("Controller", "Trials", "Seconds", "Best validation score", f"Above {BASELINE}")
    baseline: list[float] = []
    for controller in dict.fromkeys([BASELINE, *arguments.methods]):
        runs = [search(arguments, controller, seed) for seed in range(arguments.seeds)]
        scores = [run["best"]["score"] for run in runs]
        print_row(
            f"`{controller}`",
            f"{statistics.fmean(sum(run['trials'].values()) for run in runs):,.0f}",
            f"{statistics.fmean(run['seconds'] for run in runs):.1f}",
            f"{statistics.fmean(scores):,.5g}",
            paired_difference(scores, baseline) if baseline else "",
        )
        baseline = baseline or scores
