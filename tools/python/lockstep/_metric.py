"""This module defines Metric, a function of your own that ranks the trials."""

import inspect
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import InputError

_Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Metric:
    """Gives a function `f(y_true, y_pred)` its direction or its name.

    Of two classes, y_true is 1 for the signal, and y_pred is its probability. Of more, they are
    each class's position by name, and a column of probabilities for each. With event weights the
    function must take `sample_weight`. Without a direction, lockstep finds out whether right
    predictions score higher than shuffled ones.
    """

    function: Callable[..., float]
    direction: Literal["maximize", "minimize"] | None = None
    name: str | None = None


MetricLike: TypeAlias = Metric | Callable[..., float]


def _takes_weights(function: Callable[..., float]) -> bool:
    return "sample_weight" in inspect.signature(function).parameters


def _name_of(metric: Metric) -> str:
    function = getattr(metric.function, "func", metric.function)  # It may be a partial.
    name = metric.name or getattr(function, "__name__", "").strip("_")
    if re.fullmatch(r"[A-Za-z]\w*", name):
        return name
    if metric.name is not None:
        raise InputError(f"a metric's name has letters, digits and _, but found {name!r}.")
    return "metric"


def core_metric(given: MetricLike | None) -> _core.Metric | None:
    if given is None:
        return None
    metric = given if isinstance(given, Metric) else Metric(given)
    if not callable(metric.function):
        raise InputError(f"metric: expected a function, but found {metric.function!r}.")
    if metric.direction not in (None, "maximize", "minimize"):
        raise InputError(
            f'direction: expected "maximize" or "minimize", but found {metric.direction!r}.'
        )
    name, takes_weights = _name_of(metric), _takes_weights(metric.function)

    def measure(y: _Array, predicted: _Array, weights: _Array, classes: int, signal: int) -> float:
        truth: NDArray[Any] = y
        if classes == 2:
            truth, predicted = (y == signal).astype(np.int64), predicted[:, signal]
        elif classes > 2:
            truth = y.astype(np.int64)
        keywords = {"sample_weight": weights} if takes_weights else {}
        score = metric.function(truth, predicted, **keywords)
        if not isinstance(score, numbers.Real):
            raise InputError(f"the metric {name} must return a number, but returned {score!r}.")
        return float(score)

    maximises = None if metric.direction is None else metric.direction == "maximize"
    return _core.Metric(name, maximises, takes_weights, measure)
