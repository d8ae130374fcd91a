"""This module parses the arguments, and imports NumPyro and ArviZ only where they are needed."""

import argparse
import importlib
import tempfile
from pathlib import Path
from types import ModuleType

from comparison.program import DEFAULT_PROGRAM, ProgramError
from comparison.samplers.tuning import Tuner, compare_tuning


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Check lockstep's sampler against other tools.")
    parser.add_argument("--program", type=Path, default=DEFAULT_PROGRAM)
    parser.add_argument("--device", default="auto", help="as for lockstep run")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("predictions", help="means and widths, against NumPyro's")
    commands.add_parser("diagnostics", help="R-hat and ESS of an export, against ArviZ's")
    speed = commands.add_parser("speed", help="ESS a second, beside NumPyro's NUTS")
    speed.add_argument("table", type=Path)
    speed.add_argument("columns", nargs="+", help="the features, and then the target")
    for name, default in (("chains", 8), ("warmup", 300), ("draws", 300)):
        speed.add_argument(f"--{name}", type=int, default=default)
    tuning = commands.add_parser("tuning", help="a study's search, a grid and automatic tuning")
    tuning.add_argument("study", type=Path)
    tuning.add_argument("--seeds", type=int, default=5)
    return parser.parse_args()


def _load(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"comparison.samplers.{name}")
    except ModuleNotFoundError as error:
        raise ProgramError(f"this Python has no package {error.name}.") from error


def compare(arguments: argparse.Namespace, folder: Path) -> bool:
    program = arguments.program.resolve()
    if arguments.command == "tuning":
        compare_tuning(Tuner(program, arguments.device, arguments.study, folder), arguments.seeds)
        return True
    lockstep = _load("runs").Lockstep(program, arguments.device, folder)
    if arguments.command == "diagnostics":
        return bool(_load("against_arviz").compare_diagnostics(lockstep))
    if arguments.command == "predictions":
        return bool(_load("against_nuts").compare_predictions(lockstep))
    sampler = {key: getattr(arguments, key) for key in ("chains", "warmup", "draws")}
    _load("against_nuts").compare_speed(lockstep, arguments.table, arguments.columns, sampler)
    return True


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        if not compare(parse_arguments(), Path(folder)):
            raise ProgramError("they disagree.")
