"""This module trains configurations that another optimiser proposes."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from . import _core
from ._arguments import Keys, Path, TableRegistry, as_json, device_of, encoding_key
from ._calls import Worker, call
from ._core import InputError
from ._metric import MetricLike
from ._study import trial_frame
from ._tables import Data, predictions_of


def _prediction_frame(table: _core.Table) -> pd.DataFrame:
    counters = ["trial", "row", "fold"]
    frame = predictions_of(table, None) if table.columns() else pd.DataFrame(columns=counters)
    return frame.astype(dict.fromkeys(counters, "int64")).set_index(counters[:2]).sort_index()


class Evaluator:
    """Keeps a study's events on its device between populations. Use it in a `with` block.

    The study gives the events, the model and the objective, and its `space` gives what a
    configuration leaves out. Nothing is stored.
    """

    def __init__(
        self,
        study: Keys | Path,
        data: Data | None = None,
        *,
        metric: MetricLike | None = None,
        predictions: bool = False,
        overrides: Keys | None = None,
        encoding: str | None = None,
        device: str = "auto",
        threads: int | None = None,
        device_memory: str | int | None = None,
    ) -> None:
        chosen = device_of(device, threads, device_memory)
        self._returns_predictions = predictions
        self._thread = Worker()  # CUDA selects a GPU for one thread.
        self._open: list[_core.Evaluator] = []
        with TableRegistry() as registry:
            source = registry.source_of(
                study, data, {**(overrides or {}), **encoding_key(encoding)}, metric
            )
            call(
                lambda context: self._open.append(
                    _core.open_evaluator(source, chosen, predictions, context)
                ),
                self._thread,
            )

    def __call__(self, configs: Iterable[Keys]) -> Any:
        """Trains them as one population, and returns a row for each, in order.

        The columns are as in Study.trials. One that failed has a NaN `score` and a `reason`.
        With `predictions`, it returns that and the validation predictions. Those are indexed by
        `trial` and by `row`, the event's position in the table, and have its `fold`.
        """
        if not self._open:
            raise InputError("this Evaluator is closed.")
        if isinstance(configs, Mapping):
            raise InputError("expected a list of configurations, but found one. Put it in a list.")
        text = as_json(
            configs.to_dict("records") if isinstance(configs, pd.DataFrame) else list(configs)
        )
        table, predicted = call(lambda context: self._open[0].evaluate(text, context), self._thread)
        trials = trial_frame(table).drop(columns=["generation", "parent"])
        return (trials, _prediction_frame(predicted)) if self._returns_predictions else trials

    def close(self) -> None:
        """Frees the device."""
        if self._open:
            self._thread.submit(self._open.clear).result()
        self._thread.close()

    def __enter__(self) -> "Evaluator":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def evaluate(
    configs: Iterable[Keys],
    study: Keys | Path,
    data: Data | None = None,
    *,
    metric: MetricLike | None = None,
    predictions: bool = False,
    overrides: Keys | None = None,
    encoding: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    device_memory: str | int | None = None,
) -> Any:
    """Trains configurations as one population. For many populations, keep an Evaluator."""
    with Evaluator(
        study,
        data,
        metric=metric,
        predictions=predictions,
        overrides=overrides,
        encoding=encoding,
        device=device,
        threads=threads,
        device_memory=device_memory,
    ) as evaluator:
        return evaluator(configs)
