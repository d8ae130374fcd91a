"""These functions run a study and tune on a table."""

import json
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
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
from ._metric import Metric, MetricLike, core_metric
from ._study import Study
from ._tables import Data, name_of, targets_of_pair

_Columns = str | Sequence[str]


def _not_none(**keys: object) -> Keys:
    return {key: value for key, value in keys.items() if value is not None}


def _keyword(key: str, name: str, value: object) -> tuple[str, str, list[str]]:
    """The library takes values as a command line gives them, and its errors quote the name."""
    return key, name, [str(one) for one in np.ravel(np.array(value, object))]


def run(
    study: Keys | Path,
    data: Data | None = None,
    *,
    metric: MetricLike | None = None,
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
    A `metric` of your own ranks the trials in place of the study's objective.
    `overrides` changes dotted keys, as in {"search.trials": 32}. After Ctrl-C the trials that have
    ended are stored, and the same call goes on from there.
    """
    database, chosen = database_of(database), device_of(device, threads, device_memory)
    with TableRegistry() as registry:
        keys = {**_not_none(name=name), **(overrides or {}), **encoding_key(encoding)}
        source = registry.source_of(study, data, keys, metric)
        stored = call(lambda context: _core.run(source, database, chosen, progress, context))
    return Study(database, *stored)


def tune(
    data: Data,
    target: str | int | Sequence[str] | None = None,
    *,
    task: str | None = None,
    model: str | None = None,
    signal: str | int | None = None,
    weight: str | None = None,
    features: _Columns | None = None,
    cut: str | None = None,
    labels: Path | None = None,
    ignore: _Columns | None = None,
    spectators: _Columns | None = None,
    independent_of: str | None = None,
    parameters: _Columns | None = None,
    categorical: _Columns | None = None,
    types: Mapping[str, str] | None = None,
    objective: str | Sequence[str] | MetricLike | None = None,
    metric: MetricLike | None = None,
    quantile: float | None = None,
    test: float | Data | None = None,
    group: str | None = None,
    time: str | None = None,
    event_number: str | None = None,
    shuffle: bool | None = None,
    folds: int | None = None,
    ensemble: int | None = None,
    seed: int | None = None,
    split_seed: int | None = None,
    for_tmva: bool = False,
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
    profile: bool = False,
    write_study: Path | None = None,
    dry_run: bool = False,
) -> Any:
    """Finds the best model for a table, as `lockstep tune` does: by default in 30 seconds.

    The keywords are that command's flags. `test` is a fraction of the rows, or a table. It returns
    a Study or, under `dry_run`, a dict of the study that it would run and of its events.
    A `metric` of your own ranks the trials, while `objective` still chooses the loss.
    """
    if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < seconds < math.inf):
        raise InputError(f"seconds: expected a number above 0, but found {seconds!r}.")
    if callable(objective) or isinstance(objective, Metric):
        if metric is not None:
            raise InputError("objective and metric are both functions. Give one of them.")
        objective, metric = None, objective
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
        is_table = test is not None and not isinstance(test, numbers.Real)
        given = [
            ("data.task", "task", task),
            ("model", "model", model),
            ("data.signal", "signal", signal),
            ("data.features", "features", features),
            ("data.cut", "cut", cut),
            ("data.labels", "labels", labels),
            ("data.ignore", "ignore", ignore),
            ("data.spectators", "spectators", spectators),
            ("data.independent_of", "independent_of", independent_of),
            ("data.parameters", "parameters", parameters),
            ("data.categorical", "categorical", categorical),
            (
                "data.types",
                "types",
                [f"{name_of(k)}={v}" for k, v in (types or {}).items()] or None,
            ),
            ("objective", "objective", objective),
            ("regression.quantile", "quantile", quantile),
            ("data.test", "test", registry.path_of(test) if is_table else None),
            ("data.split.test", "test", None if is_table else test),
            ("data.split.group", "group", group),
            ("data.split.time", "time", time),
            ("data.split.event_number", "event_number", event_number),
            ("data.split.shuffle", "shuffle", None if shuffle is None else str(shuffle).lower()),
            ("data.split.folds", "folds", folds),
            ("final.ensemble", "ensemble", ensemble),
            ("seed", "seed", seed),
            ("data.split.seed", "split_seed", split_seed),
        ]
        keywords = [_keyword(*one) for one in given if one[-1] is not None]
        request = _core.TuneCall(
            path, seconds, count, keywords, for_tmva, changes, write_study, core_metric(metric)
        )
        if dry_run:
            return json.loads(call(lambda context: request.plan(chosen, context)))
        stored = call(lambda context: request.run(database, chosen, progress, profile, context))
    return Study(database, *stored)
