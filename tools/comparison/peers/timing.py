"""These functions time the peers."""

import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from comparison.peers import Row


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
