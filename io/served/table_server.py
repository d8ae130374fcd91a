"""This server reads Parquet, Arrow and Excel files for lockstep, and writes Parquet.

It answers the requests of protocol.hpp. The build copies its text into the program, so it imports
nothing of lockstep's, and each library only when a request needs it.
"""

import csv
import datetime
import functools
import io
import re
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

SOCKET = 3
SIZE = struct.Struct("=Q")
MICROSECONDS_IN_A_DAY = 86_400_000_000
MAX_SHEET_CELLS = 100_000_000

Message = list[bytes]
Handlers = dict[bytes, Callable[..., Message]]


def path_in(address: bytes) -> Path:
    return Path(address.split(b" ", 1)[1].decode(sys.getfilesystemencoding(), "surrogateescape"))


def open_folder(path: Path) -> Any:
    """A partition's values stay text, as they are in the folders' names."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    found = ds.dataset(path, partitioning="hive")
    stored = pa.unify_schemas(
        [part.physical_schema for part in found.get_fragments()], promote_options="permissive"
    )
    keys = [pa.field(name, pa.string()) for name in found.schema.names if name not in stored.names]
    partitioning = ds.partitioning(pa.schema(keys), flavor="hive")
    metadata = {"keys": "\0".join(key.name for key in keys)}
    return ds.dataset(path, pa.schema([*stored, *keys], metadata), partitioning=partitioning)


@functools.cache
def dataset_at(address: bytes) -> Any:
    import pyarrow as pa
    import pyarrow.dataset as ds

    path = path_in(address)
    if path.is_dir():
        return open_folder(path)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"\xff" * 4:
        return ds.dataset(pa.ipc.open_stream(pa.memory_map(str(path))).read_all())
    return ds.dataset(str(path), format="parquet" if signature == b"PAR1" else "ipc")


def shape_of(kind: Any) -> bytes:
    """Returns the letter of protocol.hpp's Shape."""
    from pyarrow import types

    if types.is_dictionary(kind):
        inner = shape_of(kind.value_type)
        return b"c" if inner == b"n" else inner
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return b"a" if shape_of(kind.value_type) in b"nb" else b"?"
    shapes = {
        b"n": "int|uint|halffloat|float|double|decimal|duration|null",
        b"t": "string|large_string|binary|large_binary|time(?!stamp)",
        b"d": "date|timestamp",
        b"b": "bool",
    }
    return next((shape for shape, names in shapes.items() if re.match(names, str(kind))), b"?")


def list_columns(address: bytes, _tree: bytes) -> Message:
    dataset = dataset_at(address)
    keys = (dataset.schema.metadata or {}).get(b"keys", b"").decode().split("\0")
    reply = [b"%d" % dataset.count_rows()]
    for field in dataset.schema:
        if not field.name.startswith("__index_level_"):
            shape = b"n" if field.name in keys else shape_of(field.type)
            kind = str(field.type).encode()
            if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
                shape, kind = b"?", b"pandas' periods (save their timestamps instead)"
            reply += [field.name.encode(), shape, kind]
    return reply


def as_sent(column: Any) -> Any:
    """Returns text, 64-bit integers or doubles without nulls, or lists."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind, shape = column.type, shape_of(column.type)
    if shape == b"a":
        return column.cast(pa.large_list(kind.value_type))
    if pa.types.is_integer(kind) and column.null_count == 0:
        return column.cast(pa.uint64() if pa.types.is_unsigned_integer(kind) else pa.int64())
    if shape == b"t" or pa.types.is_integer(kind):
        return column.cast(pa.large_string()).fill_null("")
    if shape == b"d" or pa.types.is_duration(kind):
        ticks = column.cast(pa.timestamp("us") if shape == b"d" else pa.duration("us"), safe=False)
        column = pc.divide(ticks.cast("int64").cast("float64", safe=False), MICROSECONDS_IN_A_DAY)
    elif pa.types.is_decimal(kind):
        column = column.cast(pa.string())  # Only a text is rounded to the nearest double.
    return column.cast("float64").fill_null(float("nan"))


@functools.cache
def column_at(address: bytes, name: bytes) -> Any:
    return as_sent(dataset_at(address).to_table([name.decode()]).column(0))


def bytes_of(numbers: Any) -> bytes:
    return bytes(numbers.buffers()[1][8 * numbers.offset : 8 * (numbers.offset + len(numbers))])


def parts_of(cells: Any) -> Message:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_large_list(cells.type):
        ends = pc.cumulative_sum(cells.value_lengths().fill_null(0))
        values = cells.flatten().cast("float64", safe=False).fill_null(float("nan"))
        return [b"d", bytes_of(values) if len(values) else b"", bytes_of(ends)]
    if pa.types.is_large_string(cells.type):
        ends = pc.cumulative_sum(pc.binary_length(cells))
        row = pa.LargeListArray.from_arrays([0, len(cells)], cells)
        text = pc.binary_join(row, pa.scalar("", cells.type))[0].as_py()
        return [b"t", text.encode(), bytes_of(ends)]
    return [{"double": b"d", "int64": b"s", "uint64": b"u"}[str(cells.type)], bytes_of(cells), b""]


def read_columns(
    address: bytes, _tree: bytes, first: bytes, count: bytes, *names: bytes
) -> Message:
    slices = (column_at(address, name).slice(int(first), int(count)) for name in names)
    return [part for cells in slices for part in parts_of(cells.combine_chunks())]


def array_from(kind: bytes, values: bytes, ends: bytes) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if kind == b"t":
        buffers = [None, pa.py_buffer(SIZE.pack(0) + ends), pa.py_buffer(values)]
        texts = pa.Array.from_buffers(pa.large_string(), len(ends) // 8, buffers)
        return pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.string())
    stored = {b"s": pa.int64(), b"u": pa.uint64()}.get(kind, pa.float64())
    numbers = pa.Array.from_buffers(stored, len(values) // 8, [None, pa.py_buffer(values)])
    numbers = pc.if_else(pc.is_nan(numbers), None, numbers)
    if kind == b"D":
        ticks = pc.round(pc.multiply(numbers, MICROSECONDS_IN_A_DAY))
        return ticks.cast("int64").cast(pa.timestamp("us"))
    return numbers.cast("bool") if kind == b"B" else numbers


def write_parquet(_tree: bytes, *parts: bytes) -> Message:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = [array_from(*parts[i + 1 : i + 4]) for i in range(0, len(parts), 4)]
    file = io.BytesIO()
    pq.write_table(pa.table(arrays, [name.decode() for name in parts[::4]]), file)
    return [file.getvalue()]


@functools.cache
def workbook_at(address: bytes) -> Any:
    import openpyxl

    content = io.BytesIO(path_in(address).read_bytes())
    workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # Some programs state them wrongly.
    return workbook


def list_sheets(address: bytes) -> Message:
    return [
        sheet.title.encode()
        for sheet in workbook_at(address).worksheets
        if sheet.sheet_state == "visible"
        and any(value is not None for row in sheet.values for value in row)
    ]


def cell_of(cell: Any) -> object:
    """Returns a number, or the text that the sheet shows where that says more."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{100 * value:.15g}%"
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value


def sheet_as_csv(address: bytes, name: bytes) -> Message:
    rows: list[dict[int, object]] = []
    for row in workbook_at(address)[name.decode()].rows:
        rows.append({i: value for i, cell in enumerate(row) if (value := cell_of(cell)) != ""})
    while rows and not rows[-1]:
        rows.pop()
    columns = sorted(set().union(*rows))
    if len(rows) * len(columns) > MAX_SHEET_CELLS:
        raise ValueError(f"the sheet spans over {MAX_SHEET_CELLS:,} cells, which is the limit")
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([cells.get(i, "") for i in columns] for cells in rows)
    return [text.getvalue().encode()]


def answer(handlers: Handlers, verb: bytes, *arguments: bytes) -> Message:
    try:
        return [b"ok", *handlers[verb](*arguments)]
    except ImportError as error:
        library = (error.name or "pyarrow").split(".")[0]
        cause = (
            f'{sys.executable} lacks {library}. Install it, as with "pip install {library}", or '
            "name a Python that has it in LOCKSTEP_PYTHON"
        )
    except Exception as error:
        cause = (str(error) or type(error).__name__).splitlines()[0].rstrip(".")
    return [b"error", cause.encode(errors="replace")]


def serve(handlers: Handlers) -> None:
    with socket.socket(fileno=SOCKET).makefile("rwb") as peer:
        while head := peer.read(SIZE.size):
            count = SIZE.unpack(head)[0]
            request = (peer.read(*SIZE.unpack(peer.read(SIZE.size))) for _ in range(count))
            reply = answer(handlers, *request)
            peer.write(SIZE.pack(len(reply)))
            for part in reply:
                peer.write(SIZE.pack(len(part)) + part)
            peer.flush()


if __name__ == "__main__":
    serve(
        {
            b"trees": list_sheets,
            b"csv": sheet_as_csv,
            b"columns": list_columns,
            b"read": read_columns,
            b"write": write_parquet,
        }
    )
