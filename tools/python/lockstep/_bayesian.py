"""Estimators that sample a Bayesian network."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Keys, Path
from ._core import InputError
from ._estimator import Classifier, Regressor, Supervised

Fitted = TypeVar("Fitted", bound="_Sampler")


class _Sampler(Supervised):
    def __init__(
        self,
        *,
        hidden: int | Sequence[int] | None = None,
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        overrides: Keys | None = None,
        device: str = "auto",
        threads: int | None = None,
        database: Path | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden = hidden
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.overrides = overrides
        self.device = device
        self.threads = threads
        self.database = database
        self.random_state = random_state

    def _plan(self) -> tuple[dict[str, Any], dict[str, Any]]:
        keys = {
            "model": "bnn",
            "space.hidden": [self.hidden] if np.isscalar(self.hidden) else self.hidden,
            "sampler.chains": self.chains,
            "sampler.warmup": self.warmup,
            "sampler.draws": self.draws,
        }
        return {key: value for key, value in keys.items() if value is not None}, {}

    def fit(
        self: Fitted, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Fitted:
        """Tunes the sampler and draws from the posterior. It warns if the chains have not mixed."""
        self._fit(X, y, sample_weight)
        return self


class BayesianNetClassifier(Classifier, _Sampler):
    """A network's posterior, by Hamiltonian Monte Carlo. What is None is chosen as `tune` does."""

    def predict_proba_std(self, X: ArrayLike) -> NDArray[np.float64]:
        """The standard deviation of each probability over the draws."""
        return self._for_each_class(X, "sd_model_")


class BayesianNetRegressor(Regressor, _Sampler):
    """A network's posterior, by Hamiltonian Monte Carlo. What is None is chosen as `tune` does."""

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The posterior mean; with `return_std`, also the spread of a new target about it."""
        found = self._predictions(X)
        mean = self._for_each_target(found, "prediction")
        return (mean, self._for_each_target(found, "sd")) if return_std else mean

    def predict_quantiles(self, X: ArrayLike, quantiles: Sequence[float]) -> NDArray[np.float64]:
        """Those of a new target, along the last axis."""
        if np.size(quantiles) == 0:
            raise InputError("quantiles: expected at least one.")
        found = self._predictions(X, quantiles)
        stems = dict.fromkeys(name.split("_")[0] for name in found if name.startswith("q"))
        return np.stack([self._for_each_target(found, stem) for stem in stems], axis=-1)
