"""A trained model."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from . import _core
from ._arguments import Loans, Path, whole_number
from ._calls import call
from ._core import InputError
from ._tables import Data, frame_of, predictions_of


class Model:
    """With its preprocessing. It needs no database, events or GPU, and can be pickled."""

    def __init__(self, core: _core.Model) -> None:
        self._core = core

    @property
    def features(self) -> list[str]:
        """The columns or expressions that it reads."""
        return [name for name, _, _ in self._core.features().parts()]

    @property
    def findings(self) -> dict[str, Any]:
        """A fit's estimates or a mixture's components, as `lockstep best --json` has them."""
        return dict(json.loads(self._core.findings()))

    def predict(self, data: Data, *, quantiles: Sequence[float] = ()) -> pd.DataFrame:
        """The columns of `lockstep predict`, with a DataFrame's own index."""
        levels = [float(level) for level in quantiles]
        if not all(0 < level < 1 for level in levels) or len(set(levels)) < len(levels):
            raise InputError(
                f"quantiles: expected distinct numbers above 0 and below 1, but found {levels}."
            )
        with Loans() as loans:
            path = loans.path_of(data)
            table = call(lambda channel: self._core.predict(path, levels, channel))
        return predictions_of(table, data)

    def generate(self, events: int, *, seed: int = 0) -> pd.DataFrame:
        """Draws events from a fit or a mixture."""
        count = whole_number("events", events, 1, 10**8)
        return frame_of(self._core.generate(count, whole_number("seed", seed, 0, 2**63 - 1)))

    def export(self, format: str, path: Path) -> list[str]:
        """Writes it as "onnx", "cpp", "tmva" or "stan-csv", and returns the files' names."""
        facts = call(lambda channel: self._core.export(format, path, channel))
        return list(json.loads(facts)["files"])

    def __repr__(self) -> str:
        return f"<lockstep.Model of {', '.join(self.features)}>"
