"""Whether lockstep reads every cell as Python's libraries do."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pandas as pd

from comparison.program import ProgramError
from comparison.readers.references import Reference, numpy_references, references_in


def cells_of(column: Any) -> list[Any]:
    return [None if pd.isna(cell) else cell for cell in column]


def difference(lockstep: Path, reference: Reference) -> str | None:
    command = [str(lockstep), "convert", reference.address, "--json", *reference.flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return done.stderr.strip()
    ours, theirs = pd.DataFrame(json.loads(done.stdout)), reference.table
    if ours.shape != theirs.shape:
        return f"its shape is {ours.shape}, and not {theirs.shape}"
    for (name, found), (expected_name, expected) in zip(ours.items(), theirs.items(), strict=True):
        if isinstance(expected_name, str) and name != expected_name:
            return f"column {expected_name} is called {name}"
        if cells_of(found) != cells_of(expected):
            return f"column {name} differs"
    return None


def compare_values(lockstep: Path, folders: list[Path], scratch: Path) -> bool:
    references = list(numpy_references(scratch))
    for folder in folders:
        found = [one for path in sorted(folder.rglob("*")) for one in references_in(path)]
        if not found:
            raise ProgramError(f"{folder} holds no table.")
        references += found
    faults = 0
    for reference in references:
        if fault := difference(lockstep, reference):
            print(f"{reference.address}: {fault}")
            faults += 1
    print(f"{len(references) - faults} of {len(references)} tables are equal in every cell.")
    return faults == 0
