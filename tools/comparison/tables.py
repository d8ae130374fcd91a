"""Running lockstep's studies, and summing up scores over seeds."""

import json
import math
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparison.program import ProgramError


def ask(program: Path, *arguments: object) -> Any:
    """What the command prints with --json."""
    command = [str(program), *map(str, arguments), "--json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise ProgramError(f"cannot run {program}: {error.strerror}.") from error
    if done.returncode != 0:
        raise ProgramError(f"{' '.join(command)} failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error, which one value does not have."""

    mean: float
    error: float | None

    @staticmethod
    def of(values: Sequence[float]) -> "Estimate":
        if len(values) < 2:
            return Estimate(values[0], None)
        return Estimate(statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values)))

    def __str__(self) -> str:
        if not self.error:
            return f"{self.mean:,.5g}"
        digits = max(0, 1 - math.floor(math.log10(self.error)))
        return f"{self.mean:,.{digits}f} ± {self.error:,.{digits}f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
