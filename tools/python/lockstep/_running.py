"""These functions run a study and tune on a table."""

import math
import numbers
from collections.abc import Sequence

import pandas as pd

from . import _core
from ._arguments import (
    Keys,
    Path,
    TableRegistry,
    as_overrides,
    database_of,
    device_of,
    encoding_key,
    whole_number,
)
from ._calls import call
from ._core import InputError
from ._study import Study
from ._tables import Data, name_of, targets_of_pair


def _not_none(**keys: object) -> Keys:
    return {key: value for key, value in keys.items() if value is not None}


def run(
    study: Keys | Path,
    data: Data | None = None,
    *,
    database: Path = "lockstep.db",
    name: str | None = None,
    overrides: Keys | None = None,
    encoding: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    device_memory: str | int | None = None,
    progress: bool = False,
) -> Study:
    """Runs a study or resumes it, as `lockstep run` does.

    `study` is a study file, or a dict with the same keys. `data` replaces data.path.
    `overrides` changes dotted keys, as in {"search.trials": 32}. After Ctrl-C the trials that have
    ended are stored, and the same call goes on from there.
    """
    database, chosen = database_of(database), device_of(device, threads, device_memory)
    with TableRegistry() as registry:
        keys = {**_not_none(name=name), **(overrides or {}), **encoding_key(encoding)}
        source = registry.source_of(study, data, keys)
        stored = call(lambda context: _core.run(source, database, chosen, progress, context))
    return Study(database, *stored)


def tune(
    data: Data,
    target: str | int | Sequence[str] | None = None,
    *,
    weight: str | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    database: Path = "lockstep.db",
    name: str | None = None,
    overrides: Keys | None = None,
    encoding: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    device_memory: str | int | None = None,
    progress: bool = False,
) -> Study:
    """Finds the best model for a table, as `lockstep tune` does: by default in 30 seconds.

    Its other flags are study keys, and go in `overrides`, as in {"data.split.test": 0}.
    """
    if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < seconds < math.inf):
        raise InputError(f"seconds: expected a number above 0, but found {seconds!r}.")
    count = None if trials is None else whole_number("trials", trials, 1, 10**8)
    database, chosen = database_of(database), device_of(device, threads, device_memory)
    if target is None and isinstance(data, tuple):
        target = targets_of_pair(data)
    elif isinstance(data, pd.DataFrame) and isinstance(target, numbers.Integral) and target in data:
        target = name_of(target)
    keys = _not_none(**{"name": name, "data.target": target, "data.weight": weight})
    changes = as_overrides(keys) + as_overrides({**(overrides or {}), **encoding_key(encoding)})
    with TableRegistry() as registry:
        path = registry.path_of(data)
        stored = call(
            lambda context: _core.tune(
                path, seconds, count, changes, database, chosen, progress, context
            )
        )
    return Study(database, *stored)
