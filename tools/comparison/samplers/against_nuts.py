"""This module compares lockstep with NumPyro: whether they predict alike, and how fast they mix."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
from numpyro.diagnostics import effective_sample_size, split_gelman_rubin

from comparison.program import json_of
from comparison.samplers import nuts
from comparison.samplers.runs import Lockstep, Posterior, standardised, write_table
from comparison.tables import print_header, print_row

MAX_ERRORS = 4
PROBES = 16


def small_posteriors() -> dict[str, Posterior]:
    """So few events leave the modes joined, and both samplers cover them all."""
    random = np.random.default_rng(0)
    x = standardised(random.standard_normal((40, 2)))
    y = standardised(np.sin(2 * x[:, 0]) + x[:, 1] / 2 + random.standard_normal(40) / 2)
    labels = np.digitize(y, [-0.4, 0.4])
    return {
        "regression": Posterior(x, y, (8,)),
        "varying-noise": Posterior(x, y, (8,), noise_varies=True),
        "three-classes": Posterior(x, labels, (6, 6), classes=3, infers_scales=True),
    }


def _predictions(draws: dict[str, Any], posterior: Posterior, x: Any) -> Any:
    """Returns the target, or the last class's probability, as [chain, draw, event]."""
    found = nuts.outputs(draws, posterior.hidden, x)
    return (
        np.exp(found - np.logaddexp.reduce(found, -1, keepdims=True))[..., -1]
        if posterior.classes
        else found[..., 0]
    )


def _mean_and_error(values: Any) -> tuple[Any, Any]:
    return values.mean((0, 1)), values.std((0, 1)) / np.sqrt(effective_sample_size(values))


def _moments(draws: dict[str, Any], posterior: Posterior, x: Any) -> dict[str, tuple[Any, Any]]:
    """Returns each column of `lockstep predict` with its Monte Carlo error."""
    values = _predictions(draws, posterior, x)
    squares = (values - values.mean((0, 1))) ** 2

    def root(terms: Any) -> tuple[Any, Any]:
        variance, error = _mean_and_error(terms)
        return np.sqrt(variance), error / np.sqrt(variance) / 2

    if posterior.classes:
        last = posterior.classes - 1
        return {f"p_{last}": _mean_and_error(values), f"sd_model_{last}": root(squares)}
    if posterior.noise_varies:
        scale = nuts.noise_scale(nuts.outputs(draws, posterior.hidden, x)[..., 1])
        noise = scale**2 * nuts.DEGREES / (nuts.DEGREES - 2)
    else:
        noise = draws["noise_scale"][..., None] ** 2
    return {
        "prediction": _mean_and_error(values),
        "sd_model": root(squares),
        "sd": root(squares + noise),
    }


def compare_predictions(lockstep: Lockstep) -> bool:
    """Returns whether all agree within MAX_ERRORS combined errors."""
    x = np.column_stack([np.linspace(-3, 3, 9), np.linspace(1, -1, 9)])
    events = write_table(lockstep.folder / "new.csv", x, np.zeros(len(x)))
    print_header("Posterior", "Column", "Largest difference", "In combined errors", "Mean value")
    worst = 0.0
    for name, posterior in small_posteriors().items():
        lockstep.sample(
            name, posterior, {"chains": 16, "warmup": 500, "draws": 2000, "target_acceptance": 0.95}
        )
        predicted = json_of(lockstep.program, "predict", lockstep.database, events)
        own = _moments(lockstep.draws(), posterior, x)
        sample = nuts.sample(posterior, chains=16, warmup=500, draws=1000, target=0.95)
        for column, (reference, reference_error) in _moments(sample.draws, posterior, x).items():
            difference = np.abs([row[column] for row in predicted] - reference)
            errors = np.max(difference / np.hypot(own[column][1], reference_error))
            print_row(
                name, column, f"{difference.max():.4f}", f"{errors:.1f}", f"{reference.mean():.3f}"
            )
            worst = np.maximum(worst, errors)
    return bool(worst <= MAX_ERRORS)


def compare_speed(
    lockstep: Lockstep, table: Path, columns: list[str], sampler: dict[str, int]
) -> None:
    """The last of the columns is the target."""
    with table.open() as file:
        values = standardised(
            np.array([[float(row[c]) for c in columns] for row in csv.DictReader(file)])
        )
    posterior = Posterior(values[:, :-1], values[:, -1], (16,))
    probes = posterior.x[:: len(values) // PROBES][:PROBES]
    titles = ("Min ESS", "Median ESS", "Min ESS/s", "Median ESS/s")
    print_header("Sampler", "Seconds", "Steps per draw", *titles, "R-hat", "Noise")

    def show(name: str, sample: nuts.Sample) -> None:
        found = _predictions(sample.draws, posterior, probes)
        sizes = effective_sample_size(found - found.mean(1, keepdims=True))
        both = [sizes.min(), np.median(sizes)]
        print_row(
            name,
            f"{sample.seconds:.3g}",
            f"{sample.steps:.0f}",
            *(f"{size:,.0f}" for size in both),
            *(f"{size / sample.seconds:,.1f}" for size in both),
            f"{split_gelman_rubin(found).max():.1f}",
            f"{sample.draws['noise_scale'].mean():.3f}",
        )

    summary = lockstep.sample("speed", posterior, {**sampler})
    steps = summary["best"]["metrics"]["leapfrog_steps"]
    show(
        f"lockstep on {summary['hardware']}",
        nuts.Sample(lockstep.draws(), summary["seconds"], steps),
    )
    show("NumPyro's NUTS", nuts.sample(posterior, target=0.8, **sampler))
