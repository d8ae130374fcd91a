"""This server reads and writes ROOT files through uproot, where lockstep-root was not built.

It answers the requests of protocol.hpp, and names its columns as lockstep-root does.
"""

import functools
import io
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from table_server import Message, path_in, serve

TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")


class Column(NamedTuple):
    branch: Any
    members: tuple[str, ...]  # These lead from the branch's records to the column.
    shape: bytes
    type_name: str


@functools.lru_cache(maxsize=1)
def file_at(address: bytes) -> Any:
    """Opens it as a file object, since uproot would take a colon in its name for its own syntax."""
    import uproot

    path = path_in(address)
    folder = uproot.open(path.open("rb"), array_cache=None)
    size = path.stat().st_size
    if size < folder.file.fEND:
        raise ValueError(f"it has {size:,} of its {folder.file.fEND:,} bytes")
    if folder.fSeekKeys == 0:
        raise ValueError(
            "its writer never closed it, so it may lack entries. To take what it has, copy it "
            "with hadd"
        )
    return folder


def list_trees(address: bytes) -> Message:
    names = file_at(address).keys(cycle=False, filter_classname=TREE_CLASSES)
    return [name.encode() for name in dict.fromkeys(names)]


def shape_of(kind: Any) -> bytes:
    """Returns the letter of protocol.hpp's Shape, for the awkward type of one entry."""
    from awkward import types

    if kind.parameter("__array__") == "string":
        return b"t"
    if isinstance(kind, types.NumpyType):
        return b"n"
    if not isinstance(kind, types.ListType | types.RegularType):
        return b"?"
    while isinstance(kind := kind.content, types.RegularType):
        continue
    return b"a" if isinstance(kind, types.NumpyType) else b"?"


def members_of(cells: Any, members: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not cells.fields:
        yield members, cells.type.content
    for field in cells.fields:
        yield from members_of(cells[field], (*members, field))


def branch_columns(branch: Any) -> Iterator[tuple[str, Column]]:
    import awkward as ak
    import uproot

    name = branch.name.split("[")[0]
    top = branch
    while not top.top_level:
        top = top.parent
    if not name.startswith(top.name.rstrip(".")):
        name = f"{top.name.rstrip('.')}.{name}"
    try:
        form = branch.interpretation.awkward_form(branch.file)
    except (
        uproot.interpretation.objects.CannotBeAwkward,
        uproot.interpretation.identify.UnknownInterpretation,
    ):
        yield name, Column(branch, (), b"?", branch.typename)
        return
    for members, kind in members_of(ak.Array(form.length_zero_array())):
        type_name = re.sub(r"\bstd::", "", branch.typename)
        yield ".".join((name, *members)), Column(branch, members, shape_of(kind), type_name)


def field_columns(field: Any) -> Iterator[tuple[str, Column]]:
    for members, kind in members_of(field.array(entry_stop=0)):
        name = ".".join((field.name, *(f"_{one}" if one.isdigit() else one for one in members)))
        yield name, Column(field, members, shape_of(kind), field.typename)


@functools.lru_cache(maxsize=1)
def tree_at(address: bytes, name: bytes) -> tuple[int, dict[str, Column]]:
    """Returns the number of entries, and the columns."""
    tree = file_at(address)[name.decode()]
    if hasattr(tree, "branches"):
        found = [branch_columns(one) for one in tree.itervalues() if not one.branches]
    else:
        found = [field_columns(one) for one in tree.fields]
    return tree.num_entries, {key: column for part in found for key, column in part}


def list_columns(address: bytes, tree: bytes) -> Message:
    entries, columns = tree_at(address, tree)
    reply = [b"%d" % entries]
    for name, column in columns.items():
        reply += [name.encode(), column.shape, column.type_name.encode()]
    return reply


def parts_between(column: Column, first: int, end: int) -> Message:
    import awkward as ak
    import numpy as np

    cells = column.branch.array(entry_start=first, entry_stop=end)
    for member in column.members:
        cells = cells[member]
    if column.shape == b"n":
        numbers = ak.to_numpy(cells)
        kind, sent = {"int64": (b"s", "i8"), "uint64": (b"u", "u8")}.get(
            numbers.dtype.name, (b"d", "f8")
        )
        return [kind, numbers.astype(sent).tobytes(), b""]
    cells = ak.without_parameters(cells)
    while cells.ndim > 2:
        cells = ak.flatten(cells, axis=2)
    values = ak.to_numpy(ak.flatten(cells))
    ends = np.cumsum(ak.to_numpy(ak.num(cells)), dtype=np.uint64).tobytes()
    if column.shape == b"t":
        return [b"t", values.tobytes(), ends]
    return [b"d", values.astype("f8").tobytes(), ends]


def read_columns(address: bytes, tree: bytes, first: bytes, count: bytes, *names: bytes) -> Message:
    entries, columns = tree_at(address, tree)
    reply = []
    for name in map(bytes.decode, names):
        if (own := columns[name].branch.num_entries) < entries:
            raise ValueError(
                f"branch {name} has {own} entries, and its tree {entries}. Leave the branch out"
            )
        reply += parts_between(columns[name], int(first), int(first) + int(count))
    return reply


def branch_from(kind: bytes, values: bytes, ends: bytes) -> Any:
    import awkward as ak
    import numpy as np

    if kind != b"t":
        return np.frombuffer(values, {b"s": "i8", b"u": "u8"}.get(kind, "f8"))
    lengths = np.diff(np.frombuffer(ends, "i8"), prepend=0)
    return ak.enforce_type(ak.unflatten(np.frombuffer(values, "u1"), lengths), "string")


def write_tree(tree: bytes, *parts: bytes) -> Message:
    import uproot

    branches = {
        parts[i].decode(): branch_from(*parts[i + 1 : i + 4]) for i in range(0, len(parts), 4)
    }
    content = io.BytesIO()
    file = uproot.recreate(content)
    file.mktree(tree.decode(), branches)
    return [content.getvalue()]


if __name__ == "__main__":
    serve(
        {
            b"trees": list_trees,
            b"columns": list_columns,
            b"read": read_columns,
            b"write": write_tree,
        }
    )
