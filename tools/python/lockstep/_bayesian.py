"""These estimators sample a Bayesian network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from ._arguments import Keys, Path
from ._estimator import Classifier, Regressor, Supervised


class _Sampler(Supervised):
    def __init__(
        self,
        *,
        seconds: float | None = None,
        trials: int | None = None,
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
        self.seconds = seconds
        self.trials = trials
        self.hidden = hidden
        self.chains = chains
        self.warmup = warmup
        self.draws = draws
        self.overrides = overrides
        self.device = device
        self.threads = threads
        self.database = database
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        sizes = (self.trials, self.chains, self.warmup, self.draws)
        tags.non_deterministic = self.seconds is not None or all(size is None for size in sizes)
        return tags

    def _plan(self) -> tuple[dict[str, Any], dict[str, Any]]:
        keys = {
            "model": "bnn",
            "space.hidden": [self.hidden] if np.isscalar(self.hidden) else self.hidden,
            "sampler.chains": self.chains,
            "sampler.warmup": self.warmup,
            "sampler.draws": self.draws,
        }
        given = {key: value for key, value in keys.items() if value is not None}
        return given, {"seconds": self.seconds, "trials": self.trials}


class BayesianNetClassifier(Classifier, _Sampler):
    """Runs `lockstep tune --model bnn` as a classifier, by default for 30 `seconds`.

    Without `seconds` or `trials`, any of `chains`, `warmup` and `draws` samples just one network.
    """

    def predict_proba_std(self, X: ArrayLike) -> NDArray[np.float64]:
        """Returns the standard deviation of each probability over the draws."""
        return self._for_each_class(X, "sd_model_")


class BayesianNetRegressor(Regressor, _Sampler):
    """Runs `lockstep tune --model bnn`, with the parameters of BayesianNetClassifier."""

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Returns the posterior mean and, with `return_std`, the predictive standard deviation."""
        found = self._predictions(X)
        mean = self._for_each_target(found, "prediction")
        return (mean, self._for_each_target(found, "sd")) if return_std else mean
