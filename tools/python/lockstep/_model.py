"""This module defines Model, which applies and exports a trained model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from . import _core
from ._arguments import (
    Path,
    TableRegistry,
    as_overrides,
    assignments_of,
    device_of,
    encoding_key,
    levels_of,
    whole_number,
)
from ._calls import call
from ._tables import Data, frame_of, predictions_of


class Model:
    """A Model includes its preprocessing, needs no database or GPU, and can be pickled."""

    def __init__(self, core: _core.Model) -> None:
        self._core = core

    @property
    def features(self) -> list[str]:
        """Lists the columns or expressions that the model reads."""
        return [name for name, _, _ in self._core.features().columns()]

    @property
    def findings(self) -> dict[str, Any]:
        """Gives a fit's estimates or a mixture's components, as `lockstep best --json` does."""
        return dict(json.loads(self._core.findings()))

    def predict(
        self,
        data: Data,
        *,
        quantiles: Sequence[float] = (),
        parameters: Mapping[str, float] | None = None,
        encoding: str | None = None,
        device: str = "auto",
    ) -> pd.DataFrame:
        """Returns the columns of `lockstep predict`, and keeps a DataFrame's index."""
        levels, values = levels_of(quantiles), assignments_of(parameters)
        with TableRegistry() as registry:
            path, keys = registry.path_of(data), as_overrides(encoding_key(encoding))
            chosen = device_of(device, None)
            table = call(
                lambda context: self._core.predict(path, keys, levels, values, chosen, context)
            )
        return predictions_of(table, data)

    def generate(self, events: int, *, seed: int = 0) -> pd.DataFrame:
        """Draws events from a fit or a mixture."""
        count = whole_number("events", events, 1, 10**8)
        return frame_of(self._core.generate(count, whole_number("seed", seed, 0, 2**63 - 1)))

    def export(self, format: str, path: Path, *, quantiles: Sequence[float] = ()) -> list[str]:
        """Writes it as "onnx", "cpp", "tmva", "stan-csv" or "toys", and returns the files."""
        written = call(
            lambda context: self._core.export(format, path, levels_of(quantiles), context)
        )
        return list(json.loads(written)["files"])

    def __repr__(self) -> str:
        return f"<lockstep.Model of {', '.join(self.features)}>"
