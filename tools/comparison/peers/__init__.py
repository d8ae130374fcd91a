"""A peer is another program that does the same work, used as a practised user would use it."""

import importlib
from dataclasses import dataclass
from types import ModuleType

from comparison.workloads import Chains, Densities, Training

_MODULES = {"JAX": "with_jax", "PyTorch": "with_torch", "FANN": "with_fann", "TMVA": "with_tmva"}


class AbsentError(Exception):
    """A peer cannot run here. The message says why."""


@dataclass(frozen=True)
class Row:
    """A Row is one way to run a peer, with its rate."""

    name: str
    rate: float


def _load(module: str) -> ModuleType:
    try:
        return importlib.import_module(f"{__name__}.{module}")
    except ModuleNotFoundError as error:
        raise AbsentError(f"this Python has no package {error.name}.") from error


def measure(peer: str, training: Training | Chains | Densities, on_gpu: bool) -> list[Row]:
    module = {Chains: "jax_chains", Densities: "jax_densities"}.get(type(training), _MODULES[peer])
    if isinstance(training, Training) and training.frequencies:
        module = "jax_embedded"
    rows: list[Row] = _load(module).measure(training, on_gpu)
    return rows


def gpu_peak_gflops() -> float:
    return float(_load(_MODULES["JAX"]).gpu_peak_gflops())
