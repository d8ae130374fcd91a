"""This module samples a Bayesian network with lockstep, and reads the draws back."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from comparison.program import json_of


@dataclass(frozen=True)
class Posterior:
    """Describes a network and its events, which are standardised so that lockstep keeps them."""

    x: Any
    y: Any
    hidden: tuple[int, ...]
    classes: int = 0  # A regression has none.
    infers_scales: bool = False
    noise_varies: bool = False  # If set, it has Student's t distribution.


def standardised(values: Any) -> Any:
    return (values - values.mean(0)) / values.std(0)


def write_table(path: Path, x: Any, y: Any) -> Path:
    names = [*(f"x{i}" for i in range(x.shape[1])), "y"]
    np.savetxt(path, np.column_stack([x, y]), delimiter=",", header=",".join(names), comments="")
    return path


@dataclass(frozen=True)
class Lockstep:
    program: Path
    device: str
    folder: Path

    def sample(self, name: str, posterior: Posterior, sampler: dict[str, float]) -> Any:
        """Runs a study that tunes itself and keeps every draw, and returns its summary."""
        noise = {"noise_shape": "student_t"} if posterior.noise_varies else {"noise": "constant"}
        study = {
            "model": "bnn",
            "data": {
                "path": str(write_table(self.folder / f"{name}.csv", posterior.x, posterior.y)),
                "target": "y",
                "task": "classification" if posterior.classes else "regression",
                "split": {"validation": 0, "test": 0},
            },
            "space": {
                "hidden": posterior.hidden,
                "prior_scales": "inferred" if posterior.infers_scales else "fixed",
                **({} if posterior.classes else noise),
            },
            "sampler": {**sampler, "keep": sampler["chains"] * sampler["draws"]},
        }
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(study))
        return json_of(self.program, "run", path, "--db", self.database, "--device", self.device)

    @property
    def database(self) -> Path:
        return self.folder / "samples.db"

    def export(self) -> list[str]:
        """Exports the last study's draws, and returns the files."""
        output = self.folder / f"fit{len(list(self.folder.iterdir()))}.csv"
        written = json_of(
            self.program, "export", self.database, "--format", "stan-csv", "-o", output
        )
        return list(written["files"])

    def draws(self) -> dict[str, Any]:
        """Returns the last study's draws, each as [chain, draw, Stan's indices]."""
        chains = []
        for file in self.export():
            header, *rows = (r for r in Path(file).read_text().splitlines() if r[0] != "#")
            chains.append(np.loadtxt(rows, delimiter=","))
        values = np.stack(chains)
        indices_by_name: dict[str, list[tuple[int, list[int]]]] = {}
        for column, label in enumerate(header.split(",")):
            name, *indices = label.split(".")
            indices_by_name.setdefault(name, []).append((column, [int(i) - 1 for i in indices]))
        draws = {}
        for name, cells in indices_by_name.items():
            draws[name] = np.zeros((*values.shape[:2], *(i + 1 for i in cells[-1][1])))
            for column, index in cells:
                cell = (slice(None), slice(None), *index)
                draws[name][cell] = values[:, :, column]
        return draws
