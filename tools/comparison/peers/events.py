"""This module draws random events for the peers."""

from typing import Any

import numpy as np

from comparison.workloads import Head, Shape

RANDOM = np.random.default_rng(0)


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
