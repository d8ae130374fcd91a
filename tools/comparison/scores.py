"""Test scores of predictions, computed without lockstep."""

import itertools
import math
import statistics
from collections.abc import Sequence

Rows = Sequence[Sequence[float]]


def auc(is_signal: Sequence[bool], outputs: Sequence[float]) -> float:
    """The share of pairs of a signal and a background that are in order. Ties count half."""
    pairs = 0.0
    below = 0
    for _, tied in itertools.groupby(sorted(zip(outputs, is_signal, strict=True)), lambda e: e[0]):
        kinds = [kind for _, kind in tied]
        background = kinds.count(False)
        pairs += kinds.count(True) * (below + background / 2)
        below += background
    return pairs / (below * (len(outputs) - below))


def class_error(classes: Sequence[str], predicted: Sequence[str]) -> float:
    """In percent."""
    return 100 * statistics.fmean(a != b for a, b in zip(classes, predicted, strict=True))


def mean_squared_error(targets: Rows, predicted: Rows) -> float:
    return statistics.fmean(
        math.dist(a, b) ** 2 / len(a) for a, b in zip(targets, predicted, strict=True)
    )


def squared_error_percentage(targets: Rows, predicted: Rows) -> float:
    """As PROBEN1 defines it, for its outputs, which range from 0 to 1."""
    return 100 * mean_squared_error(targets, predicted)
