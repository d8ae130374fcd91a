"""Hyperparameter search that trains thousands of small models at once."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _core
from ._calls import LockstepWarning
from ._core import InputError

if TYPE_CHECKING:
    from ._bayesian import BayesianNetClassifier, BayesianNetRegressor
    from ._evaluate import Evaluator, evaluate
    from ._metric import Metric
    from ._mixture import GaussianMixtureSearch
    from ._model import Model
    from ._networks import LockstepClassifier, LockstepRegressor
    from ._running import run, tune
    from ._study import Report, Study, load_study

__version__ = _core.version()
__all__ = [
    "BayesianNetClassifier",
    "BayesianNetRegressor",
    "Evaluator",
    "GaussianMixtureSearch",
    "InputError",
    "LockstepClassifier",
    "LockstepRegressor",
    "LockstepWarning",
    "Metric",
    "Model",
    "Report",
    "Study",
    "evaluate",
    "load_study",
    "run",
    "tune",
]

# pandas and scikit-learn take a second to import, which the command should not wait for.
_MODULES = (
    "_metric",
    "_model",
    "_study",
    "_running",
    "_evaluate",
    "_networks",
    "_bayesian",
    "_mixture",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            if (found := getattr(import_module(f".{module}", __name__), name, None)) is not None:
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
