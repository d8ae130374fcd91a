"""This module compares a study's search for step sizes with a dense grid and automatic tuning."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from comparison.program import json_of
from comparison.tables import Estimate, print_header, print_row

GRID_POINTS = 20
FRESH_REPLICATES = list(range(1, 17))


class Tuner:
    def __init__(self, program: Path, device: str, study: Path, folder: Path) -> None:
        self.command = (program, "run", study, "--device", device)
        self.databases = (folder / f"{number}.db" for number in itertools.count())

    def run(self, seed: int, *keys: str) -> tuple[Any, Path]:
        """Runs the study with the smallest possible final fit."""
        database = next(self.databases)
        keys = (f"seed={seed}", "sampler.final={warmup: 0, draws: 4}", *keys)
        options = itertools.chain.from_iterable(("--set", key) for key in keys)
        return json_of(*self.command, "--db", database, *options), database

    def rerun(self, seed: int, config: dict[str, Any]) -> list[Any]:
        """Returns trials of the configuration with other starts, warm-ups and momenta."""
        keys = [f"space.{key}={config.get(key, 'null')}" for key in ("step_size", "leapfrog_steps")]
        _, database = self.run(
            seed, "search={method: grid}", f"space.replicate={FRESH_REPLICATES}", *keys
        )
        return list(json_of(self.command[0], "trials", database))


def _mean_score(trials: Sequence[Any]) -> float:
    """A trial with a stuck chain counts as 0."""
    return float(sum(trial["score"] or 0 for trial in trials) / len(trials))


def compare_tuning(tuner: Tuner, seeds: int) -> None:
    searches = {
        "grid": (f"search={{method: grid, points: {GRID_POINTS}, population: 400}}",),
        "the study's own": (),
    }
    scores: dict[str, list[float]] = {name: [] for name in [*searches, "automatic"]}
    titles = ("Step size", "Steps", "ESJD per gradient", "Search score", "Rerun score", "Stuck")
    print_header("Seed", "Search", "Trials", *titles)
    for seed in range(1, seeds + 1):
        for name, own in scores.items():
            count = 1
            best: dict[str, Any] = {"config": {}, "score": None}
            if name in searches:
                summary, _ = tuner.run(seed, *searches[name])
                count, best = sum(summary["trials"].values()), summary["best"]
            trials = tuner.rerun(seed, best["config"])
            own.append(_mean_score(trials))
            used = [
                Estimate.of([t["metrics"][key] for t in trials]).mean
                for key in ("step_size", "leapfrog_steps", "esjd_per_gradient")
            ]
            stuck = sum(trial["state"] == "failed" for trial in trials)
            score = f"{best['score']:.3g}" if best["score"] else ""
            figures = (f"{value:.3g}" for value in used)
            print_row(seed, name, count, *figures, score, f"{own[-1]:.3g}", stuck)
    print()
    print_header("Search", "Rerun score", "Ratio to the grid's")
    for name, own in scores.items():
        ratios = [a / b for a, b in zip(own, scores["grid"], strict=True)]
        print_row(name, Estimate.of(own), Estimate.of(ratios))
