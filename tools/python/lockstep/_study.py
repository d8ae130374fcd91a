"""This module defines Study, which queries a study in its database."""

import html
import json
import pathlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from . import _core
from ._arguments import (
    Path,
    TableRegistry,
    as_overrides,
    assignments_of,
    database_of,
    device_of,
    encoding_key,
    levels_of,
    whole_number,
)
from ._calls import call, warn
from ._core import InputError
from ._model import Model
from ._tables import Data, frame_of, predictions_of


@dataclass(frozen=True)
class Report:
    """A Report is the page that `lockstep report` writes. A notebook shows it inline."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" title="lockstep report" '
            'sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 800px; border: 0; resize: vertical"></iframe>'
        )


def trial_frame(table: _core.Table) -> pd.DataFrame:
    frame = frame_of(table).astype({"trial": "int64", "generation": "int64", "parent": "Int64"})
    return frame.set_index("trial")


def _ranking(text: str) -> pd.DataFrame:
    found = json.loads(text)
    if "reason" in found:
        warn(found["reason"])
    frame = pd.DataFrame(found["ranking"], columns=["name", "importance", "spread"])
    return frame.set_index("name")


def _trial_number(trial: int | None) -> int | None:
    return None if trial is None else whole_number("trial", trial, 0)


class Study:
    """Each property reads the database anew, so it follows a study that is still running.

    Its final model is that of the chosen `result`, or else of the one with the largest budget.
    Where a method takes `trial`, `data` and `device`, a trial whose model was not kept is trained
    again. `data` then gives the study's events, if they have moved or were in memory.
    """

    result: int | None = None

    def __init__(self, database: Path, name: str | None = None, result: int | None = None) -> None:
        self.database = pathlib.Path(database_of(database)).absolute()
        self.result = None if result is None else whole_number("result", result, 1)
        self.name = _core.Study(database, name, self.result).name()

    @property
    def _core(self) -> _core.Study:
        return _core.Study(self.database, self.name, self.result)

    @property
    def summary(self) -> dict[str, Any]:
        """Gives what `lockstep best --json` prints."""
        return dict(json.loads(self._core.summary()))

    @property
    def results(self) -> pd.DataFrame:
        """Gives what `lockstep results --json` prints, indexed by result."""
        columns = ["result", "default", "description", "budget", "final"]
        return pd.DataFrame(json.loads(self._core.results()), columns=columns).set_index("result")

    @property
    def best(self) -> dict[str, Any]:
        """Gives the best trial's "trial", "score", "config" and "metrics"."""
        if (best := self.summary["best"]) is None:
            raise InputError(f'study "{self.name}" has no complete trial.')
        return dict(best)

    @property
    def trials(self) -> pd.DataFrame:
        """Gives the columns of `lockstep trials --csv`, indexed by trial."""
        return trial_frame(self._core.trials())

    def curves(self, trial: int | None = None) -> pd.DataFrame:
        """Returns the learning curves of that trial or the best, indexed by step."""
        frame = pd.DataFrame(json.loads(self._core.curves(_trial_number(trial))))
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="step"))

    def model(
        self,
        trial: int | None = None,
        *,
        data: Data | None = None,
        device: str = "auto",
        encoding: str | None = None,
    ) -> Model:
        """Returns the final model, or that trial's."""
        with TableRegistry() as registry:
            choice = (_trial_number(trial), registry.paths_of(data), device_of(device, None))
            return Model(
                call(
                    lambda context: self._core.model(
                        _core.ModelChoice(*choice, encoding, context), context
                    )
                )
            )

    def predict(
        self,
        data: Data,
        *,
        out_of_fold: bool = False,
        quantiles: Sequence[float] = (),
        parameters: Mapping[str, float] | None = None,
        encoding: str | None = None,
        device: str = "auto",
    ) -> pd.DataFrame:
        """Applies the final model or, with `out_of_fold`, its networks that never saw the row."""
        if not out_of_fold:
            return self.model().predict(
                data, quantiles=quantiles, parameters=parameters, encoding=encoding, device=device
            )
        levels, values = levels_of(quantiles), assignments_of(parameters)
        with TableRegistry() as registry:
            path, keys = registry.path_of(data), as_overrides(encoding_key(encoding))
            chosen = device_of(device, None)
            table = call(
                lambda context: self._core.predict_out_of_fold(
                    path, keys, levels, values, chosen, context
                )
            )
        return predictions_of(table, data)

    def parameter_importance(self) -> pd.DataFrame:
        """Returns the fraction of the score's variance that each hyperparameter explains alone."""
        return _ranking(self._core.rank_parameters())

    def feature_importance(
        self,
        trial: int | None = None,
        *,
        data: Data | None = None,
        device: str = "auto",
        events: int = 10000,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Returns each feature's permutation importance. It needs the study's events."""
        count = whole_number("events", events, 2)
        with TableRegistry() as registry:
            choice = (_trial_number(trial), registry.paths_of(data), device_of(device, None))
            return _ranking(
                call(
                    lambda context: self._core.rank_features(
                        _core.ModelChoice(*choice, encoding, context), count, context
                    )
                )
            )

    def report(self, path: Path | None = None) -> Report:
        """Returns the report, and also writes it if a path is given."""
        return Report(self._core.report(path))

    def export(self, format: str, path: Path, *, quantiles: Sequence[float] = ()) -> list[str]:
        """Writes the trials as "optuna" or "csv", or else the final model as Model.export does."""
        if format not in _core.trial_formats():
            return self.model().export(format, path, quantiles=quantiles)
        return list(json.loads(self._core.export_trials(format, path))["files"])

    def __repr__(self) -> str:
        summary = self.summary
        words = f"{sum(summary['trials'].values()):,} trials"
        if summary["best"] is not None:
            words += f", best {summary['objective']} {summary['best']['score']:.6g}"
        return f'<lockstep.Study "{self.name}": {words}>'


def load_study(
    database: Path = "lockstep.db", name: str | None = None, *, result: int | None = None
) -> Study:
    """Opens that study, or else the one that ran last. `result` picks one of its `results`."""
    return Study(database, name, result)
