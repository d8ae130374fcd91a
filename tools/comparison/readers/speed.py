"""This module measures the time and memory that reading a large CSV file takes."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from comparison.program import json_of

FEATURES = 30
BATCH_ROWS = 20_000
REPEATS = 3
NUMBER_FORMATS: dict[str, Callable[[Any], Any]] = {
    "3 decimals": lambda values: values.round(3),
    "float32, in full": lambda values: values.astype("f4"),
    "float64, in full": lambda values: values,
}


def write_table(path: Path, megabytes: int, convert: Callable[[Any], Any]) -> None:
    random = np.random.default_rng(0)

    def batch() -> Any:
        columns = {
            f"x{i}": convert(random.normal(size=BATCH_ROWS) * 10 ** (i % 3))
            for i in range(FEATURES)
        }
        return pa.table({**columns, "label": random.integers(0, 2, BATCH_ROWS)})

    with path.open("wb") as file, pyarrow.csv.CSVWriter(file, batch().schema) as writer:
        while file.tell() < megabytes * 10**6:
            writer.write(batch())


def time_pandas(path: Path) -> float:
    start = time.perf_counter()
    pd.read_csv(path, engine="pyarrow")
    return time.perf_counter() - start


def compare_speed(lockstep: Path, megabytes: int, folder: Path) -> None:
    print(f"pandas {pd.__version__}, pyarrow {pa.__version__}; the fastest of {REPEATS} times")
    print(f"{'numbers':<18}{'rows':>11}{'lockstep':>10}{'pandas':>9}  peak over float32 size")
    path = folder / "table.csv"
    command = (lockstep, "bench", "--read", path)
    for name, convert in NUMBER_FORMATS.items():
        write_table(path, megabytes, convert)
        runs = [(json_of(*command), time_pandas(path)) for _ in range(REPEATS)]
        ours = min((run[0] for run in runs), key=lambda row: row["s"])
        theirs = min(run[1] for run in runs)
        memory = ours["peak_bytes"] / (4 * ours["rows"] * ours["columns"])
        print(f"{name:<18}{ours['rows']:>11,}{ours['s']:>8.2f} s{theirs:>7.2f} s  {memory:.2f}x")
