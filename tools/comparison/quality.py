"""tools/quality tunes on tables, and scores the test predictions without lockstep's help."""

import argparse
import csv
import itertools
import math
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from comparison import program
from comparison.program import json_of
from comparison.tables import Estimate, print_header, print_row

TRAIN_SUFFIX = ".train.csv"
TARGET = "y"
PROBEN_HEADER_LINES = 7

Predictions = list[dict[str, Any]]
Rows = Sequence[Sequence[float]]
Score = tuple[str, float]


def parse_arguments() -> argparse.Namespace:
    parser = program.make_parser("Tune on each table, and score its test rows.")
    parser.add_argument(
        "tables",
        nargs="+",
        type=Path,
        help=f"NAME{TRAIN_SUFFIX} beside NAME.test.csv, with the target {TARGET}; or NAME.dt",
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1.")
    for table in arguments.tables:
        if not table.name.endswith((TRAIN_SUFFIX, ".dt")):
            parser.error(f"{table} ends in neither {TRAIN_SUFFIX} nor .dt.")
        if not test_file_of(table).is_file():
            parser.error(f"there is no {test_file_of(table)}.")
    arguments.program = program.find_or_build(arguments.program)
    return arguments


def auc(is_signal: Sequence[bool], outputs: Sequence[float]) -> float:
    """Returns the fraction of signal-background pairs that are in order. Ties count half."""
    pairs = 0.0
    below = 0
    for _, tied in itertools.groupby(sorted(zip(outputs, is_signal, strict=True)), lambda e: e[0]):
        kinds = [kind for _, kind in tied]
        background = kinds.count(False)
        pairs += kinds.count(True) * (below + background / 2)
        below += background
    return pairs / (below * (len(outputs) - below))


def class_error(classes: Sequence[str], predicted: Sequence[str]) -> float:
    """Returns the percentage of wrong classes."""
    return 100 * statistics.fmean(a != b for a, b in zip(classes, predicted, strict=True))


def mean_squared_error(targets: Rows, predicted: Rows) -> float:
    return statistics.fmean(
        math.dist(a, b) ** 2 / len(a) for a, b in zip(targets, predicted, strict=True)
    )


def test_file_of(table: Path) -> Path:
    return table.with_name(table.name.replace(TRAIN_SUFFIX, ".test.csv"))


def score_csv(path: Path, predictions: Predictions) -> Score:
    with path.open(newline="") as file:
        truth = [row[TARGET] for row in csv.DictReader(file)]
    predicted = [row["prediction"] for row in predictions]
    classes = [name.removeprefix("p_") for name in predictions[0] if name.startswith("p_")]
    if not classes:
        error = mean_squared_error([[float(y)] for y in truth], [[y] for y in predicted])
        return "RMSE", math.sqrt(error)
    if len(classes) > 2:
        return "class error, %", class_error(truth, predicted)
    outputs = [row[f"p_{classes[0]}"] for row in predictions]
    return "AUC", auc([y == classes[0] for y in truth], outputs)


def score_proben(path: Path, predictions: Predictions) -> Score:
    lines = path.read_text().strip().splitlines()
    header = dict(line.split("=") for line in lines[:PROBEN_HEADER_LINES])
    count, classes, reals = (int(header[key]) for key in ("test_examples", "bool_out", "real_out"))
    truth = [[float(cell) for cell in line.split()[-classes - reals :]] for line in lines[-count:]]
    tested = predictions[-count:]
    if reals:
        predicted = [list(row.values()) for row in tested]
        # PROBEN1 defines this percentage for outputs that range from 0 to 1.
        return "squared error, %", 100 * mean_squared_error(truth, predicted)
    names = [f"output_{row.index(1)}" for row in truth]
    return "class error, %", class_error(names, [row["prediction"] for row in tested])


def measure(arguments: argparse.Namespace, table: Path) -> None:
    is_proben = table.suffix == ".dt"
    tests, validations, seconds = [], [], []
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            database = Path(folder, "study.db")
            start = time.monotonic()
            summary = json_of(
                arguments.program,
                *("tune", table, "--db", database, "--seed", seed),
                *("--seconds", arguments.seconds, "--device", arguments.device),
                *(() if is_proben else ("--target", TARGET, "--test", 0)),
            )
            seconds.append(time.monotonic() - start)
            predictions = json_of(arguments.program, "predict", database, test_file_of(table))
        metric, score = (score_proben if is_proben else score_csv)(test_file_of(table), predictions)
        tests.append(score)
        validations.append(summary["final"]["ensemble"]["validation"][summary["objective"]])
    print_row(
        table.name.removesuffix(TRAIN_SUFFIX).removesuffix(".dt"),
        metric,
        Estimate.of(tests),
        f"{summary['objective']} {Estimate.of(validations).mean:,.5g}",
        f"{max(seconds):.1f}",
    )


def main() -> None:
    arguments = parse_arguments()
    print_header("Table", "Metric", "Test", "Validation", "Longest run, s")
    for table in arguments.tables:
        measure(arguments, table)
