"""Building lockstep, and running its tests and benchmarks."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class ProgramError(Exception):
    """lockstep, its build or its tests failed."""


def build() -> Path:
    if subprocess.run([ROOT / "tools/build"], stdout=sys.stderr, check=False).returncode != 0:
        raise ProgramError("the build failed. To use a program that is built, give --program.")
    return ROOT / "build/default/lockstep"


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
    """A line of `lockstep bench --json`."""

    device: str
    parallelism: int
    seconds: float
    rate: float  # in GCUPS, or in gradients or iterations a second
    gflops: float | None
    members: int  # chains, fits or restarts

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def updates(self) -> float:
        return self.rate * 1e9 * self.seconds


def _bench(program: Path, device: str, argument: str) -> Any:
    command = [str(program), "bench", argument, "--device", device, "--json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise ProgramError(f"cannot run {program}: {error.strerror}.") from error
    if done.returncode != 0:
        message = done.stderr.strip().removeprefix("error: ")
        raise ProgramError(message or f"{program} ended with status {done.returncode}.")
    sys.stderr.write(done.stderr)
    return json.loads(done.stdout)


@cache
def measure(program: Path, device: str, workload: str) -> Measurement:
    row = _bench(program, device, workload)
    rate = next(
        row[key] for key in ("gcups", "gradients_per_s", "em_iterations_per_s") if key in row
    )
    members = row.get("chains", row.get("members", 0))
    return Measurement(
        row["device"], row["parallelism"], row["s"], rate, row.get("gflops"), members
    )


def cpu_peak_gflops(program: Path, device: str) -> float:
    return float(_bench(program, device, "--ceiling")["gflops"])
