"""This estimator searches for a Gaussian mixture."""

from collections.abc import Sequence
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ._arguments import Keys, Path
from ._estimator import Estimator, Events
from ._running import run


class GaussianMixtureSearch(DensityMixin, Estimator):
    """Fits each number of `components` with each kind of `covariance`, and keeps the best.

    `objective` is "bic", "aic", or "log_likelihood" on a fifth of the rows. A `sample_weight` is a
    count. Whatever their kind, `covariances_` are full matrices.
    """

    _takes_tables = False

    def __init__(
        self,
        *,
        components: int | Sequence[int] = (1, 2, 3, 4, 5, 6, 7, 8),
        covariance: str | Sequence[str] = ("full", "tied", "diagonal", "spherical"),
        restarts: int = 10,
        objective: str = "bic",
        overrides: Keys | None = None,
        device: str = "auto",
        threads: int | None = None,
        database: Path | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.components = components
        self.covariance = covariance
        self.restarts = restarts
        self.objective = objective
        self.overrides = overrides
        self.device = device
        self.threads = threads
        self.database = database
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> "GaussianMixtureSearch":
        """`y` is ignored."""
        events = Events(self._features(X, reset=True), sample_weight)
        validation = 0.2 if self.objective == "log_likelihood" else 0
        study: dict[str, Any] = {
            "model": "gmm",
            "seed": self._seed(),
            "data": {"split": {"validation": validation, "test": 0}},
            "space": {
                "components": self.components,
                "covariance": self.covariance,
                "restarts": self.restarts,
            },
            "objective": self.objective,
            "search": {"method": "grid"},
        }
        keys = {**events.keys, **(self.overrides or {})}
        study["name"] = f"mixture-{joblib.hash((study, keys, events.columns))[:8]}"
        self._run_search(
            lambda database: run(
                study,
                events.columns,
                database=database,
                overrides=keys,
                device=self.device,
                threads=self.threads,
            )
        )
        parts = self.model_.findings["components"]
        self.weights_ = np.array([part["weight"] for part in parts])
        self.means_ = np.array([part["mean"] for part in parts])
        self.covariances_ = np.array([part["covariance"] for part in parts])
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Returns each component's responsibility for each row."""
        found = self._predictions(X)
        return np.array(found[[f"p_{k}" for k in range(len(self.weights_))]], np.float64)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Returns the component with the largest responsibility."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[Any]:
        return self.fit(X, y, sample_weight).predict(X)

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Returns the log density of each row."""
        return np.array(self._predictions(X)["log_density"], np.float64)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Returns the mean of score_samples."""
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def sample(self, n_samples: int = 1) -> NDArray[np.float64]:
        """Draws rows from the mixture."""
        check_is_fitted(self, "model_")
        drawn = self.model_.generate(n_samples, seed=self._seed())
        return np.array(drawn[self.model_.features], np.float64)
