"""FANN trains incrementally, through its C library. It neither shuffles nor validates."""

import ctypes
import ctypes.util
import tempfile
from ctypes import c_char_p, c_float, c_int, c_uint, c_void_p
from functools import partial
from pathlib import Path

import numpy as np

from comparison.peers import AbsentError, Row
from comparison.peers.common import draw_events, on_every_core, steady_seconds
from comparison.workloads import Shape, Training, connections

# These values come from fann_data.h. The stepwise forms are piecewise linear approximations.
INCREMENTAL = 0
LINEAR = 0
TANH_AND_SIGMOID = {"exact tanh": (5, 3), "stepwise tanh": (6, 4)}

SIGNATURES = {
    "create_standard_array": (c_void_p, c_uint, c_void_p),
    "destroy": (None, c_void_p),
    "read_train_from_file": (c_void_p, c_char_p),
    "destroy_train": (None, c_void_p),
    "set_training_algorithm": (None, c_void_p, c_int),
    "set_learning_rate": (None, c_void_p, c_float),
    "set_activation_function_hidden": (None, c_void_p, c_int),
    "set_activation_function_output": (None, c_void_p, c_int),
    "set_activation_steepness_hidden": (None, c_void_p, c_float),
    "train_epoch": (c_float, c_void_p, c_void_p),
}
UPDATES_TO_TIME = 1e8


def _library() -> ctypes.CDLL:
    path = ctypes.util.find_library("floatfann")
    if path is None:
        raise AbsentError("there is no libfloatfann. Debian's package is libfann-dev.")
    library = ctypes.CDLL(path)
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, f"fann_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _read_events(fann: ctypes.CDLL, training: Training, shape: Shape) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events")
        table = np.hstack(draw_events(training.events, shape, training.head))
        header = f"{training.events} {shape[0]} {shape[-1]}"
        np.savetxt(path, table, "%.7g", header=header, comments="")
        events: int | None = fann.fann_read_train_from_file(bytes(path))
    if events is None:
        raise RuntimeError("it could not read the events.")
    return events


def _gcups(fann: ctypes.CDLL, training: Training, shape: Shape, events: int, way: str) -> float:
    tanh, sigmoid = TANH_AND_SIGMOID[way]
    net = fann.fann_create_standard_array(len(shape), (c_uint * len(shape))(*shape))
    fann.fann_set_training_algorithm(net, INCREMENTAL)
    fann.fann_set_learning_rate(net, 0.01)
    fann.fann_set_activation_function_hidden(net, tanh)
    fann.fann_set_activation_steepness_hidden(net, 1)
    fann.fann_set_activation_function_output(
        net, LINEAR if training.head == "regression" else sigmoid
    )
    updates = connections(shape) * training.events
    repeats = max(5, round(UPDATES_TO_TIME / updates))
    seconds = steady_seconds(lambda: fann.fann_train_epoch(net, events), repeats)
    fann.fann_destroy(net)
    return updates / seconds / 1e9


def measure(training: Training, on_gpu: bool) -> list[Row]:
    fann = _library()
    shape = training.shapes(on_gpu)[0]
    events = _read_events(fann, training, shape)
    rows = [
        on_every_core(way, partial(_gcups, fann, training, shape, events, way))
        for way in TANH_AND_SIGMOID
    ]
    fann.fann_destroy_train(events)
    return rows
