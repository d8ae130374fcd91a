"""This module checks that lockstep reads every cell as Python's libraries do."""

from pathlib import Path
from typing import Any

import pandas as pd

from comparison.program import ProgramError, json_of
from comparison.readers.references import Reference, numpy_references, references_in


def cells_of(column: Any) -> list[Any]:
    return [None if pd.isna(cell) else cell for cell in column]


def difference(lockstep: Path, reference: Reference) -> str | None:
    try:
        rows = json_of(lockstep, "convert", reference.address, *reference.flags)
    except ProgramError as error:
        return str(error)
    ours, theirs = pd.DataFrame(rows), reference.table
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
    mismatches = 0
    for reference in references:
        if mismatch := difference(lockstep, reference):
            print(f"{reference.address}: {mismatch}")
            mismatches += 1
    print(f"{len(references) - mismatches} of {len(references)} tables are equal in every cell.")
    return mismatches == 0
