"""This module reads a file's tables with Python's libraries."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import pandas as pd
import scipy.io.arff
import uproot

ELEMENTS = 6  # of each array
PROBEN_HEADER_LINES = 7
PFILE_HEADER_BYTES = 32768


@dataclass(frozen=True)
class Reference:
    address: str
    table: Any  # It is a DataFrame, whose column names are compared if they are text.
    flags: list[str] = field(default_factory=list)


def read_text(path: Path, **options: Any) -> Any:
    """Converts numbers with Python's float(), which rounds correctly."""
    table = pd.read_csv(path, dtype=str, **options)
    for name in table:
        if pd.to_numeric(table[name], errors="coerce").count() == table[name].count():
            table[name] = table[name].map(float)
    return table


def read_csv(path: Path) -> Any:
    """A first line that starts with a digit is data, or a title if the next line is wider."""
    first = pd.read_csv(path, header=None, nrows=1, dtype=str).iloc[0]
    if not first[0][0].isdigit():
        return read_text(path)
    second = pd.read_csv(path, header=None, skiprows=1, nrows=1).iloc[0]
    return read_text(path, header=None, skiprows=int(len(first) < len(second)))


def read_arff(path: Path) -> Any:
    columns = {}
    for name, values in pd.DataFrame(scipy.io.arff.loadarff(path)[0]).items():
        texts = values.dtype == object
        cells = [None if v == b"?" else v.decode().strip("'") for v in values] if texts else values
        columns[name.strip("'")] = cells
    return pd.DataFrame(columns)


def read_fann(path: Path) -> Any:
    numbers = np.array(path.read_text().split(), float)
    return pd.DataFrame(numbers[3:].reshape(int(numbers[0]), -1))


def read_pfile(path: Path) -> Any:
    lines = path.read_bytes()[:PFILE_HEADER_BYTES].split(b"\0")[0].decode().splitlines()
    header = dict(line.split()[:2] for line in lines if " " in line.strip())
    kinds = [">i4"] * 2 + [">f4"] * int(header["-num_features"])
    kinds += [">i4"] * int(header["-num_labels"])
    rows = np.fromfile(path, ",".join(kinds), int(header["-num_frames"]), offset=PFILE_HEADER_BYTES)
    return pd.DataFrame(rows.tolist())


def read_json(path: Path) -> Any:
    content = json.loads(path.read_text())
    return pd.DataFrame({name: one for name, one in content.items() if isinstance(one, list)})


def read_root(path: Path) -> Iterator[Reference]:
    with uproot.open(path) as file:
        for tree in file.keys(cycle=False):
            arrays = file[tree].arrays()
            flat = [name for name in arrays.fields if arrays[name].ndim == 1]
            yield Reference(f"{path}:{tree}", pd.DataFrame({n: arrays[n].to_list() for n in flat}))
            elements = {
                f"{name}[{i}]": ak.pad_none(arrays[name], ELEMENTS)[:, i].to_list()
                for name in arrays.fields
                for i in range(ELEMENTS)
                if name not in flat
            }
            if elements:
                table = pd.DataFrame(elements).astype(float)
                yield Reference(f"{path}:{tree}", table, ["--column", ",".join(elements)])


def references_in(path: Path) -> Iterator[Reference]:
    readers = {
        ".csv": read_csv,
        ".gz": read_csv,
        ".data": read_csv,
        ".dt": lambda p: read_text(p, skiprows=PROBEN_HEADER_LINES, sep=r"\s+", header=None),
        ".train": read_fann,
        ".test": read_fann,
        ".arff": read_arff,
        ".pfile": read_pfile,
        ".json": read_json,
    }
    if path.suffix == ".root":
        yield from read_root(path)
    elif path.suffix in readers:
        yield Reference(str(path), readers[path.suffix](path))


def numpy_references(folder: Path) -> Iterator[Reference]:
    """Writes NumPy files of every type and order, and yields their tables."""
    values = np.random.default_rng(0).uniform(0, 100, (50, 3))
    for kind in ("f2", "f4", ">f8", "i1", ">i2", "u4", "i8", "u8", "?"):
        for order in "CF":
            path = folder / f"{kind.replace('>', 'big-').replace('?', 'bool')}-{order}.npy"
            array = values.astype(kind, order=order)
            np.save(path, array)
            yield Reference(str(path), pd.DataFrame(array.astype(float)))
    table = pd.DataFrame({"x": values[:, 0], "n": np.arange(50), "name": ["é", "NA"] * 25})
    columns = {"x": table.x.to_numpy(), "n": table.n.to_numpy(), "name": np.array(table.name, "U2")}
    np.save(folder / "records.npy", np.rec.fromarrays(columns.values(), names=list(columns)))
    np.savez(folder / "stored.npz", **columns)
    np.savez_compressed(folder / "deflated.npz", **columns)
    for name in ("records.npy", "stored.npz", "deflated.npz"):
        yield Reference(str(folder / name), table)
