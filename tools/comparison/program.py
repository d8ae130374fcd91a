"""These functions build lockstep, and run its commands, tests and benchmarks."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_PROGRAM = ROOT / "build/default/lockstep"


class ProgramError(Exception):
    """lockstep, its build or its tests failed."""


def run(main: Callable[[], int | None]) -> NoReturn:
    """Runs a script's main function, and turns a ProgramError into a message and status 1."""
    try:
        sys.exit(main())
    except ProgramError as error:
        sys.exit(f"error: {error}")


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", type=Path, help="use this lockstep, and build nothing")
    return parser


def find_or_build(program: Path | None) -> Path:
    if program is None and subprocess.call([ROOT / "tools/build"], stdout=sys.stderr) != 0:
        raise ProgramError("the build failed. To use a program that is built, give --program.")
    return (program or DEFAULT_PROGRAM).resolve()


def execute(*words: object, shows_warnings: bool = False) -> str:
    """Runs a command, and returns its standard output."""
    command = [str(word) for word in words]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise ProgramError(f"cannot run {command[0]}: {error.strerror}.") from error
    if done.returncode != 0:
        reason = done.stderr.strip().removeprefix("error: ") or f"status {done.returncode}"
        raise ProgramError(f"{' '.join(command)} failed: {reason}")
    if shows_warnings:
        sys.stderr.write(done.stderr)
    return done.stdout


def json_of(*words: object, shows_warnings: bool = False) -> Any:
    """Runs lockstep with --json, and returns what it prints."""
    return json.loads(execute(*words, "--json", shows_warnings=shows_warnings))


def run_gpu_tests(program: Path) -> None:
    tests = program.with_name("lockstep_tests")
    if not tests.is_file():
        raise ProgramError(f"there is no {tests}. Put it there, or give --no-tests.")
    command = [str(tests), "--gtest_filter=*/cuda_*", "--gtest_brief=1"]
    environment = {**os.environ, "LOCKSTEP_REQUIRE_GPU": "1"}
    if subprocess.run(command, env=environment, stdout=sys.stderr, check=False).returncode != 0:
        raise ProgramError("the GPU tests failed.")


@dataclass(frozen=True)
class Measurement:
    """A Measurement is a line of `lockstep bench --json`."""

    device: str
    parallelism: int
    seconds: float
    rate: float  # in GCUPS, or in gradients or iterations a second
    gflops: float | None
    members: int  # These are chains, fits or restarts.

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def updates(self) -> float:
        return self.rate * 1e9 * self.seconds


@cache
def measure(program: Path, device: str, workload: str) -> Measurement:
    row = json_of(program, "bench", workload, "--device", device, shows_warnings=True)
    rate = next(
        row[key] for key in ("gcups", "gradients_per_s", "em_iterations_per_s") if key in row
    )
    members = row.get("chains", row.get("members", 0))
    return Measurement(
        row["device"], row["parallelism"], row["s"], rate, row.get("gflops"), members
    )
