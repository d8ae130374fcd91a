"""The scikit-learn estimators share these checks of X and y, and the running of their study."""

import numbers
import re
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ._core import InputError
from ._running import tune
from ._study import Study

Fitted = TypeVar("Fitted", bound="Supervised")
_MIN_ROWS = 2


def _unique_name(name: str, taken: Collection[str]) -> str:
    return _unique_name(f"{name}_", taken) if name in taken else name


class Events:
    """Holds a study's table, and the study keys that give its columns their roles."""

    def __init__(self, features: dict[str, Any], sample_weight: ArrayLike | None) -> None:
        self.columns = dict(features)
        self.keys: dict[str, Any] = {}
        self.rows = len(next(iter(features.values())))
        if sample_weight is None:
            return
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.full(self.rows, sample_weight)
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
        if weights.shape != (self.rows,):
            raise InputError(
                f"sample_weight has shape {weights.shape}, and X has {self.rows} rows."
            )
        if not weights.any():
            raise InputError("every sample_weight is zero.")
        self.keys["data.weight"] = self.add("weight", weights)

    def split_by(self, groups: ArrayLike) -> None:
        codes, _ = pd.factorize(column_or_1d(groups))
        if len(codes) != self.rows:
            raise InputError(f"groups has {len(codes)} values, and X has {self.rows} rows.")
        if (codes < 0).any():
            raise InputError(f"groups has no value for row {codes.argmin()}.")
        self.keys["data.split.group"] = self.add("group", codes)

    def add(self, name: str, values: Any) -> str:
        """Returns the name that the column got."""
        name = _unique_name(name, self.columns)
        self.columns[name] = values
        return name


class Estimator(BaseEstimator):
    """A subclass sets `overrides`, `random_state` and `database`."""

    _takes_tables = True  # X may be sparse, or have categories and missing values.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_tables
        tags.input_tags.sparse = self._takes_tables
        return tags

    def _features(self, X: ArrayLike, *, reset: bool) -> dict[str, Any]:
        if reset and hasattr(self, "model_"):
            del self.model_  # A fit that fails must not leave the earlier model.
        if hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.DataFrame | pd.Series):
            X = pa.table(X).to_pandas()
        if self._takes_tables and isinstance(X, pd.DataFrame) and not X.empty:
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = [column for _, column in X.items()]
        else:
            finite = "allow-nan" if self._takes_tables else True
            rows = _MIN_ROWS if reset else 1
            matrix = validate_data(
                self,
                X,
                reset=reset,
                accept_sparse=self._takes_tables and "csc",
                dtype=[np.float64, np.float32],
                ensure_all_finite=finite,
                ensure_min_samples=rows,
            )
            columns = (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()).T
        names = getattr(self, "feature_names_in_", [f"column_{i}" for i in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _run_search(self, search: Callable[[Any], Study]) -> None:
        """Calls `search` with a database, and sets the fitted attributes from its study."""
        with tempfile.TemporaryDirectory() as folder:
            study = search(self.database or Path(folder, "lockstep.db"))
            self.model_ = study.model()
            self.summary_ = study.summary
            self.trials_ = study.trials
        self.best_params_ = self.summary_["best"]["config"]
        self.best_objective_ = self.summary_["best"]["score"]

    def _predictions(self, X: ArrayLike, quantiles: ArrayLike = ()) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        return self.model_.predict(
            self._features(X, reset=False),
            quantiles=np.ravel(quantiles).tolist(),
            device=self.device,
        )


class Supervised(Estimator):
    """Tunes on all rows. A subclass gives its keys and its budget."""

    def _plan(self) -> tuple[dict[str, Any], dict[str, Any]]:
        raise NotImplementedError

    def _add_targets(self, events: Events, y: ArrayLike) -> None:
        raise NotImplementedError

    def fit(
        self: Fitted,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Fitted:
        """Runs `tune` on the rows, and keeps its final model as `model_`.

        Rows with equal `groups` stay in one fold.
        """
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        events = Events(self._features(X, reset=True), sample_weight)
        self._add_targets(events, y)
        if groups is not None:
            events.split_by(groups)
        own_keys, budget = self._plan()
        keys = {
            **events.keys,
            "seed": self._seed(),
            "data.split.test": 0,
            **own_keys,
            **(self.overrides or {}),
        }
        self._run_search(
            lambda database: tune(
                events.columns,
                database=database,
                overrides=keys,
                device=self.device,
                threads=self.threads,
                **budget,
            )
        )
        return self


class Classifier(ClassifierMixin, Supervised):
    def _add_targets(self, events: Events, y: ArrayLike) -> None:
        labels = column_or_1d(
            check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        check_consistent_length(range(events.rows), labels)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, and a classifier needs two.")
        names = [str(label) for label in self.classes_]
        if not all(re.fullmatch(r"[A-Za-z]\w*|0|[1-9]\d{0,8}", name) for name in names):
            names = [f"class_{i}" for i in range(len(names))]
            if len(names) == 2 and 1 in (given := self.classes_.tolist()):
                events.keys["data.signal"] = names[given.index(1)]
        self._class_names = names
        events.keys["data.target"] = events.add("target", pd.Categorical.from_codes(codes, names))
        events.keys |= {"data.task": "classification", "data.exact_classes": True}

    def _for_each_class(self, X: ArrayLike, prefix: str) -> NDArray[np.float64]:
        found = self._predictions(X)
        names = [prefix + name for name in self._class_names]
        # The model lacks a class whose rows all had a weight of 0.
        return np.array(found.reindex(columns=names, fill_value=0.0), np.float64)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Returns a column for each of `classes_`."""
        probabilities = self._for_each_class(X, "p_")
        return np.asarray(
            probabilities / probabilities.sum(axis=1, keepdims=True)
        )  # They were float32.

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Returns the most probable class, or the one that the objective's threshold gives."""
        names = self._predictions(X)["prediction"].astype(str)
        return np.asarray(self.classes_[pd.Index(self._class_names).get_indexer(names)])


class Regressor(RegressorMixin, Supervised):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _add_targets(self, events: Events, y: ArrayLike) -> None:
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        check_consistent_length(range(events.rows), targets)
        self._target_shape = targets.shape[1:]
        columns = targets.reshape(events.rows, -1).T
        self._target_names = [
            events.add("target" if len(columns) == 1 else f"target_{i}", column)
            for i, column in enumerate(columns)
        ]
        events.keys |= {"data.target": self._target_names, "data.task": "regression"}

    def _for_each_target(self, found: pd.DataFrame, stem: str) -> NDArray[np.float64]:
        names = [f"{stem}_{name}" for name in self._target_names]
        values = np.array(found[names if len(names) > 1 else [stem]], np.float64)
        return values.reshape(-1, *self._target_shape)

    def predict_quantiles(self, X: ArrayLike, quantiles: Sequence[float]) -> NDArray[np.float64]:
        """Returns the quantiles of the predictive distribution, along the last axis."""
        if np.size(quantiles) == 0:
            raise InputError("quantiles: expected at least one.")
        found = self._predictions(X, quantiles)
        stems = dict.fromkeys(name.split("_")[0] for name in found if name.startswith("q"))
        return np.stack([self._for_each_target(found, stem) for stem in stems], axis=-1)
