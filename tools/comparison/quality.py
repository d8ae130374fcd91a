"""The command tools/quality."""

import argparse
import csv
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from comparison import program, scores
from comparison.program import ProgramError
from comparison.tables import Estimate, ask, print_header, print_row

TRAIN_SUFFIX = ".train.csv"
TARGET = "y"
PROBEN_HEADER_LINES = 7

Predictions = list[dict[str, Any]]
Score = tuple[str, float]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Tune on each table, and score its test rows.")
    parser.add_argument(
        "tables",
        nargs="+",
        type=Path,
        help=f"NAME{TRAIN_SUFFIX} beside NAME.test.csv, with the target {TARGET}; or NAME.dt",
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--program", type=Path, help="use this lockstep, and build nothing")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1.")
    for table in arguments.tables:
        if not table.name.endswith((TRAIN_SUFFIX, ".dt")):
            parser.error(f"{table} ends in neither {TRAIN_SUFFIX} nor .dt.")
        if not test_file_of(table).is_file():
            parser.error(f"there is no {test_file_of(table)}.")
    return arguments


def test_file_of(table: Path) -> Path:
    return table.with_name(table.name.replace(TRAIN_SUFFIX, ".test.csv"))


def score_csv(path: Path, predictions: Predictions) -> Score:
    with path.open(newline="") as file:
        truth = [row[TARGET] for row in csv.DictReader(file)]
    predicted = [row["prediction"] for row in predictions]
    classes = [name.removeprefix("p_") for name in predictions[0] if name.startswith("p_")]
    if not classes:
        error = scores.mean_squared_error([[float(y)] for y in truth], [[y] for y in predicted])
        return "RMSE", math.sqrt(error)
    if len(classes) > 2:
        return "class error, %", scores.class_error(truth, predicted)
    outputs = [row[f"p_{classes[0]}"] for row in predictions]
    return "AUC", scores.auc([y == classes[0] for y in truth], outputs)


def score_proben(path: Path, predictions: Predictions) -> Score:
    lines = path.read_text().strip().splitlines()
    header = dict(line.split("=") for line in lines[:PROBEN_HEADER_LINES])
    count, classes, reals = (int(header[key]) for key in ("test_examples", "bool_out", "real_out"))
    truth = [[float(cell) for cell in line.split()[-classes - reals :]] for line in lines[-count:]]
    tested = predictions[-count:]
    if reals:
        predicted = [list(row.values()) for row in tested]
        return "squared error, %", scores.squared_error_percentage(truth, predicted)
    names = [f"output_{row.index(1)}" for row in truth]
    return "class error, %", scores.class_error(names, [row["prediction"] for row in tested])


def measure(arguments: argparse.Namespace, table: Path) -> None:
    is_proben = table.suffix == ".dt"
    tests, validations, seconds = [], [], []
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            database = Path(folder, "study.db")
            start = time.monotonic()
            summary = ask(
                arguments.program,
                *("tune", table, "--db", database, "--seed", seed),
                *("--seconds", arguments.seconds, "--device", arguments.device),
                *(() if is_proben else ("--target", TARGET, "--test", 0)),
            )
            seconds.append(time.monotonic() - start)
            predictions = ask(arguments.program, "predict", database, test_file_of(table))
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


def main() -> int:
    arguments = parse_arguments()
    try:
        arguments.program = arguments.program or program.build()
        print_header("Table", "Metric", "Test", "Validation", "Longest run, s")
        for table in arguments.tables:
            measure(arguments, table)
    except ProgramError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
