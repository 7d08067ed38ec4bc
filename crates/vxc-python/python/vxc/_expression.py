"""The tree inside a pyarrow expression, which pyarrow does not show.

A pickled expression is an Arrow IPC file. Its schema's metadata lists the nodes depth first, and
its one row holds the constants. That form is private, so any other gives no tree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from vxc import _native


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]


@dataclass(frozen=True)
class Constant:
    value: pa.Scalar


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    options: pa.StructScalar | None


Node: TypeAlias = Field | Constant | Call


def tree_of(expression: pc.Expression) -> Node | None:
    """The expression's tree, or None if it cannot be had."""
    try:
        _, (ipc_file,) = expression.__reduce__()
        constants = pa.ipc.open_file(ipc_file).get_batch(0)
        entries = iter(_native.schema_metadata(ipc_file.to_pybytes()))
        return _node(*next(entries), entries, constants)
    except (pa.ArrowException, ValueError, TypeError, StopIteration, RecursionError):
        return None


def columns_of(node: Node) -> set[str]:
    """The names of the columns that a tree reads."""
    columns, pending = set(), [node]
    while pending:
        match pending.pop():
            case Field(path):
                columns.add(path[0])
            case Call(_, arguments):
                pending.extend(arguments)
    return columns


def _node(
    kind: str, text: str, entries: Iterator[tuple[str, str]], constants: pa.RecordBatch
) -> Node:
    if kind == "literal":
        return Constant(constants.column(int(text))[0])
    if kind == "field_ref":
        return Field((text,))
    if kind == "nested_field_ref":
        return Field(tuple(next(entries)[1] for _ in range(int(text))))
    if kind != "call":
        raise ValueError(f"unknown node {kind!r}")
    arguments, options = [], None
    while (entry := next(entries))[0] != "end":
        if entry[0] == "options":
            options = constants.column(int(entry[1]))[0]
        else:
            arguments.append(_node(*entry, entries, constants))
    return Call(text, tuple(arguments), options)
