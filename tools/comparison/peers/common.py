"""The peers share these functions, which time them and draw their events."""

import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from comparison.peers import Row
from comparison.workloads import Head, Shape

RANDOM = np.random.default_rng(0)


def steady_seconds(step: Callable[[], object], repeats: int = 3) -> float:
    """Returns the median time of the calls after the first, which may compile."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def on_every_core(name: str, rate_of_one: Callable[[], float]) -> Row:
    """Runs a copy of a single-threaded peer on each core at once, and adds their rates."""
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        total = sum(pool.map(lambda _: rate_of_one(), range(cores)))
    return Row(f"{name}, a copy on each of {cores} CPU cores ({total / cores:.3g} a core)", total)


def draw_events(count: int, shape: Shape, head: Head) -> tuple[Any, Any]:
    """Returns normal inputs, and a column of targets for each output. Classes are one-hot."""
    x = RANDOM.standard_normal((count, shape[0]), dtype=np.float32)
    outputs = shape[-1]
    if head == "binary":
        y = x[:, :1] * x[:, 1:2] + x[:, 2:3] > 0
    elif head == "softmax":
        y = np.eye(outputs)[x[:, :outputs].argmax(1)]
    else:
        y = x[:, :outputs] + x[:, 1 : outputs + 1] * x[:, 2 : outputs + 2] / 2
    return x, y.astype(np.float32)
