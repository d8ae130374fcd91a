"""This module converts NumPy, pandas, Arrow and Awkward tables to the library's, and back."""

import datetime
import decimal
import numbers
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from . import _core
from ._core import InputError

# Data is a file, a table, or a pair of features and targets, as docs/reference/python.md says.
Data: TypeAlias = Any

_READ_IN_PLACE = (np.dtype("f8"), np.dtype("f4"), np.dtype("i8"), np.dtype("u8"))


def _text_of(value: object) -> str:
    """Writes a number as the library does, so that 3.0 and 3 are one category."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating | bool | np.bool_) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _add_categories(
    columns: _core.Columns, name: str, codes: Any, levels: Iterable[object]
) -> None:
    codes, levels = np.asarray(codes, np.int64), list(levels)
    if levels and all(isinstance(level, bool | np.bool_) for level in levels):
        columns.add_numbers(name, np.array([*levels, np.nan], np.float64)[codes])
        columns.declare_last("booleans")
        return
    columns.add_text(name, codes, [_text_of(level) for level in levels])
    if all(isinstance(level, numbers.Real) for level in levels):
        columns.declare_last("categories")


def _add_objects(columns: _core.Columns, name: str, values: NDArray[Any]) -> None:
    is_missing = pd.isna(values)
    kinds = set(map(type, values[~is_missing]))

    def all_are(*bases: type) -> bool:
        return all(issubclass(kind, bases) for kind in kinds)

    if kinds and all_are(bool, np.bool_):
        _add_categories(columns, name, *pd.factorize(values))
    elif kinds and all_are(numbers.Integral) and not is_missing.any():
        _add_array(columns, name, np.array(values.tolist()))
    elif all_are(numbers.Real, decimal.Decimal, np.bool_):
        columns.add_numbers(name, np.where(is_missing, np.nan, values).astype(np.float64))
    elif all_are(datetime.date):
        _add_series(columns, name, pd.Series(pd.to_datetime(values, utc=True)))
    elif all_are(str, bytes, numbers.Real, np.bool_):
        _add_categories(columns, name, *pd.factorize(values))
    elif all_are(list, np.ndarray):
        try:
            _add_arrow(columns, name, pa.array(values, from_pandas=True))
        except pa.ArrowException:
            columns.add_unreadable(name, len(values), "lists of several kinds")
    else:
        columns.add_unreadable(
            name, len(values), " and ".join(sorted(kind.__name__ for kind in kinds))
        )


def _add_array(columns: _core.Columns, name: str, values: NDArray[Any]) -> None:
    kind = values.dtype.kind
    if values.ndim == 0:
        raise InputError(f"column {name!r} is a single value. Give it one for each row.")
    if np.ma.is_masked(values) and values.ndim == 1:
        _add_objects(columns, name, np.ma.filled(values.astype(object), np.nan))
    elif values.ndim == 2 and kind in "biuf":
        flat = np.ma.filled(values.astype(np.float64), np.nan).ravel()
        columns.add_arrays(name, flat, np.arange(len(values) + 1) * values.shape[1])
    elif values.ndim > 1 or kind not in "biufMmUSTO":
        columns.add_unreadable(name, len(values), f"{values.dtype} of shape {values.shape[1:]}")
    elif kind in "Mm":
        since = values - np.datetime64("1970-01-01") if kind == "M" else values
        columns.add_numbers(name, since / np.timedelta64(1, "D"))
        if kind == "M":
            columns.declare_last("dates")
    elif kind == "O":
        _add_objects(columns, name, values)
    elif kind in "UST":
        _add_categories(columns, name, *pd.factorize(values))
    elif values.dtype in _READ_IN_PLACE:
        columns.add_numbers(name, values)
    else:
        columns.add_numbers(name, values.astype({"i": "i8", "u": "u8"}.get(kind, "f8")))
        if kind == "b":
            columns.declare_last("booleans")


def _add_series(columns: _core.Columns, name: str, values: pd.Series) -> None:
    if isinstance(values.dtype, pd.CategoricalDtype):
        _add_categories(columns, name, values.cat.codes, values.cat.categories)
    elif isinstance(values.dtype, pd.PeriodDtype):
        _add_array(columns, name, values.dt.start_time.to_numpy())
    elif isinstance(values.dtype, pd.DatetimeTZDtype):
        _add_array(columns, name, values.dt.tz_convert(None).to_numpy())
    elif hasattr(values.array, "__arrow_array__") and values.dtype.kind in "biufOU":
        _add_arrow(columns, name, pa.array(values))
    else:
        _add_array(columns, name, values.to_numpy())


def _is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in tests)


def _add_arrow(columns: _core.Columns, name: str, values: pa.Array | pa.ChunkedArray) -> None:
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    kind = values.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        values = values.dictionary_encode()
    if isinstance(values, pa.DictionaryArray):
        _add_categories(
            columns, name, values.indices.cast("int64").fill_null(-1), values.dictionary.to_pylist()
        )
    elif not pa.types.is_nested(kind):
        _add_array(columns, name, values.to_numpy(zero_copy_only=False))
    elif hasattr(kind, "value_type") and _is_number(kind.value_type):
        sizes = values.value_lengths().fill_null(0).to_numpy()
        flat = values.flatten().cast("float64", safe=False).to_numpy(zero_copy_only=False)
        columns.add_arrays(name, flat, np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]))
    else:
        columns.add_unreadable(name, len(values), str(kind))


def _add_column(columns: _core.Columns, name: str, values: Any) -> None:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        _add_arrow(columns, name, values)
    elif _is_awkward(values):
        _add_arrow(columns, name, sys.modules["awkward"].to_arrow(values, extensionarray=False))
    elif isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list | tuple):
        _add_series(columns, name, pd.Series(values))
    else:
        _add_array(columns, name, np.asanyarray(values))


def _is_awkward(data: object) -> bool:
    return "awkward" in sys.modules and isinstance(data, sys.modules["awkward"].Array)


def _named_columns(data: Data, stem: str = "column") -> list[tuple[Any, Any]]:
    if isinstance(data, tuple) and len(data) == 2:
        return _named_columns(data[0]) + _named_targets(data[1])
    if isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values())):
        return [(name, [cell]) for name, cell in data.items()]
    if isinstance(data, pd.DataFrame | Mapping):
        return list(data.items())
    if _is_awkward(data) and data.fields:
        return [(field, data[field]) for field in data.fields]
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        table = pa.table(data)
        return list(zip(table.column_names, table.columns, strict=True))
    array = np.asanyarray(data)
    if array.dtype.names:
        return [(field, array[field]) for field in array.dtype.names]
    if array.ndim != 2:
        raise InputError(
            f"expected a table, but found a {type(data).__name__} of shape {array.shape}. Give a "
            "DataFrame, an Arrow table, a dict of columns, or an array with a row for each event."
        )
    return [(f"{stem}_{i}", np.asanyarray(column).reshape(-1)) for i, column in enumerate(array.T)]


def _named_targets(targets: Data) -> list[tuple[Any, Any]]:
    return [("target", targets)] if np.ndim(targets) == 1 else _named_columns(targets, "target")


def name_of(label: object) -> str:
    """Prefixes a numeric label, which the library would take for a position."""
    return f"column_{label}" if isinstance(label, numbers.Integral) else str(label)


def targets_of_pair(pair: Data) -> list[str]:
    return [name_of(label) for label, _ in _named_targets(pair[-1])]


def columns_of(data: Data) -> _core.Columns:
    columns = _core.Columns()
    for name, values in _named_columns(data):
        _add_column(columns, name_of(name), values)
    return columns


def frame_of(table: _core.Table) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: values if levels is None else np.array([*levels, None], object)[values]
            for name, values, levels in table.columns()
        }
    )


def predictions_of(table: _core.Table, data: Data) -> pd.DataFrame:
    """Keeps the index of `data`, and gives classes the type that their labels had."""
    frame = frame_of(table)
    name, codes, levels = table.columns()[0]
    kind = table.label_kind()
    if kind == "unknown" and levels and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", x) for x in levels):
        kind = "numbers"
    if levels and kind in ("numbers", "booleans"):
        truths = [level.lower() == "true" for level in levels]
        labels = pd.Series(truths if kind == "booleans" else pd.to_numeric(levels))
        frame[name] = labels.reindex(codes).to_numpy()
    return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame
