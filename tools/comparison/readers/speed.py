"""The time and memory in which a large CSV file is read."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from comparison.program import ProgramError

FEATURES = 30
BATCH_ROWS = 20_000
REPEATS = 3
WRITINGS: dict[str, Callable[[Any], Any]] = {
    "3 decimals": lambda values: values.round(3),
    "float32, in full": lambda values: values.astype("f4"),
    "float64, in full": lambda values: values,
}


def write_table(path: Path, megabytes: int, writing: Callable[[Any], Any]) -> None:
    random = np.random.default_rng(0)

    def batch() -> Any:
        columns = {
            f"x{i}": writing(random.normal(size=BATCH_ROWS) * 10 ** (i % 3))
            for i in range(FEATURES)
        }
        return pa.table({**columns, "label": random.integers(0, 2, BATCH_ROWS)})

    with path.open("wb") as file, pyarrow.csv.CSVWriter(file, batch().schema) as writer:
        while file.tell() < megabytes * 10**6:
            writer.write(batch())


def time_lockstep(lockstep: Path, path: Path) -> Any:
    command = [str(lockstep), "bench", "--read", str(path), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ProgramError(done.stderr.strip())
    return json.loads(done.stdout)


def time_pandas(path: Path) -> float:
    start = time.perf_counter()
    pd.read_csv(path, engine="pyarrow")
    return time.perf_counter() - start


def compare_speed(lockstep: Path, megabytes: int, folder: Path) -> None:
    print(f"pandas {pd.__version__}, pyarrow {pa.__version__}; the least of {REPEATS} times")
    print(f"{'numbers':<18}{'rows':>11}{'lockstep':>10}{'pandas':>9}  peak over float32 size")
    path = folder / "table.csv"
    for name, writing in WRITINGS.items():
        write_table(path, megabytes, writing)
        runs = [(time_lockstep(lockstep, path), time_pandas(path)) for _ in range(REPEATS)]
        ours = min((run[0] for run in runs), key=lambda row: row["s"])
        theirs = min(run[1] for run in runs)
        memory = ours["peak_bytes"] / (4 * ours["rows"] * ours["columns"])
        print(f"{name:<18}{ours['rows']:>11,}{ours['s']:>8.2f} s{theirs:>7.2f} s  {memory:.2f}x")
