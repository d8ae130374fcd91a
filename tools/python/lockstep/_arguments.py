"""These functions convert Python's values to the arguments that the library takes."""

import json
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._core import InputError
from ._metric import MetricLike, core_metric
from ._tables import Data, columns_of, targets_of_pair

Path: TypeAlias = str | os.PathLike[str]
Keys: TypeAlias = Mapping[str, Any]

_MAX_THREADS = 4096
_KEYS_OF_SAMPLE = {"path", "tree", "weight", "scale", "cut", "labels"}
_KEYS_OF_SAMPLE |= {"cross_section", "sum_of_weights", "parameters"}


def whole_number(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not low <= int(value) <= high
    ):
        raise InputError(
            f"{name}: expected a whole number from {low} to {high:,}, but found {value!r}."
        )
    return int(value)


def device_of(device: str, threads: int | None, memory: str | int | None = None) -> _core.Device:
    count = 0 if threads is None else whole_number("threads", threads, 1, _MAX_THREADS)
    return _core.Device(str(device), count, None if memory is None else str(memory))


def _to_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _to_builtin(item) for key, item in value.items()}
    if isinstance(value, tuple) and len(value) == 2 and all(type(end) is float for end in value):
        raise InputError(
            f"{value} could be two choices or a range. Write {list(value)}, or "
            f'{{"min": {value[0]}, "max": {value[1]}}}.'
        )
    if isinstance(value, list | tuple | range):
        return [_to_builtin(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"a study cannot hold a {type(value).__name__}. Give numbers, text, lists and dicts."
    )


def as_json(value: Any) -> str:
    return json.dumps(_to_builtin(value), ensure_ascii=False)


def as_overrides(keys: Keys | None) -> list[str]:
    """Returns KEY=VALUE strings. A section's dict changes only the keys that it has."""
    assignments = []
    for key, value in (keys or {}).items():
        if "." not in key and isinstance(value, Mapping) and value:
            assignments += as_overrides({f"{key}.{part}": one for part, one in value.items()})
        else:
            assignments.append(f"{key}={as_json(value)}")
    return assignments


def encoding_key(encoding: str | None) -> Keys:
    return {} if encoding is None else {"data.encoding": encoding}


def levels_of(quantiles: Sequence[float]) -> list[float]:
    levels = [float(level) for level in quantiles]
    if not all(0 < level < 1 for level in levels) or len(set(levels)) < len(levels):
        raise InputError(
            f"quantiles: expected distinct numbers above 0 and below 1, but found {levels}."
        )
    return levels


def assignments_of(parameters: Mapping[str, float] | None) -> list[str]:
    if not isinstance(parameters, Mapping | None):
        raise InputError(
            f'parameters: expected a dict such as {{"mass": 500}}, but found {parameters!r}.'
        )
    return [f"{name}={value}" for name, value in (parameters or {}).items()]


def database_of(path: Path) -> Path:
    if not isinstance(path, str | os.PathLike) or path == ":memory:":
        raise InputError(f"database: expected a file's name, but found {path!r}.")
    return path


def _are_rows(items: list[Any]) -> bool:
    first = items[0] if items else None
    return isinstance(first, list) and any(isinstance(cell, numbers.Number) for cell in first)


class TableRegistry(ExitStack):
    """Gives in-memory tables paths that the library can open until the registry is closed."""

    def path_of(self, data: Data) -> str:
        if isinstance(data, str | os.PathLike):
            return str(os.fspath(data))
        registration = _core.TableRegistration(columns_of(data))
        self.callback(registration.close)
        return registration.path()

    def paths_of(self, data: Data | None) -> list[str]:
        if data is None:
            return []
        return [self.path_of(one) for one in (data if isinstance(data, list) else [data])]

    def _register_samples(self, samples: Any) -> Any:
        if isinstance(samples, list) and not _are_rows(samples):
            return [self._register_samples(sample) for sample in samples]
        if isinstance(samples, Mapping) and "path" in samples and set(samples) <= _KEYS_OF_SAMPLE:
            return {**samples, "path": self._register_samples(samples["path"])}
        return samples if samples is None or np.isscalar(samples) else self.path_of(samples)

    def _register_section(self, section: Keys) -> dict[str, Any]:
        registered = dict(section)
        for key in ("path", "classes", "validation", "test"):
            if key in section and "classes" in section and isinstance(section[key], Mapping):
                registered[key] = {
                    name: self._register_samples(one) for name, one in section[key].items()
                }
            elif key in section:
                registered[key] = self._register_samples(section[key])
        return registered

    def source_of(
        self,
        study: Keys | Path,
        data: Data | None,
        overrides: Keys | None,
        metric: MetricLike | None,
    ) -> _core.Source:
        changes = as_overrides(overrides)
        if data is not None:
            changes += as_overrides({"data.path": self._register_samples(data)})
        if isinstance(data, tuple):
            changes = as_overrides({"data.target": targets_of_pair(data)}) + changes
        if isinstance(study, str | os.PathLike):
            return _core.Source(study, "", changes, core_metric(metric))
        if not isinstance(study, Mapping):
            raise InputError(
                f"expected a study as a dict or a file, but found a {type(study).__name__}."
            )
        if isinstance(study.get("data"), Mapping):
            study = {**study, "data": self._register_section(study["data"])}
        return _core.Source(None, as_json(study), changes, core_metric(metric))
