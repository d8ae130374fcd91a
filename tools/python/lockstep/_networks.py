"""These estimators search for an ensemble of networks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from ._arguments import Keys, Path
from ._estimator import Classifier, Regressor, Supervised
from ._metric import MetricLike


class _Search(Supervised):
    def __init__(
        self,
        *,
        seconds: float | None = None,
        trials: int | None = None,
        space: Keys | None = None,
        objective: str | MetricLike | None = None,
        overrides: Keys | None = None,
        device: str = "auto",
        threads: int | None = None,
        database: Path | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.seconds = seconds
        self.trials = trials
        self.space = space
        self.objective = objective
        self.overrides = overrides
        self.device = device
        self.threads = threads
        self.database = database
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.trials is None or self.seconds is not None
        return tags

    def _plan(self) -> tuple[dict[str, Any], dict[str, Any]]:
        keys = {f"space.{name}": values for name, values in (self.space or {}).items()}
        return keys, {"seconds": self.seconds, "trials": self.trials, "objective": self.objective}


class LockstepClassifier(Classifier, _Search):
    """Runs `lockstep tune` as a classifier. X may have categories and missing values.

    It takes 30 `seconds` by default. With `trials` alone, a `random_state` repeats it exactly.
    `space` changes some of what is searched, and `overrides` any dotted key of the study.
    """


class LockstepRegressor(Regressor, _Search):
    """Runs `lockstep tune` as a regressor, with the parameters of LockstepClassifier."""

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Returns predictions in the shape of y."""
        return self._for_each_target(self._predictions(X), "prediction")
