"""The tree inside a pyarrow expression, which pyarrow does not show.

A pickled expression is an Arrow IPC file. Its schema's metadata lists the nodes depth first, and
its one row holds the constants. That form is private, so any other gives no tree, and pyarrow then
applies the whole filter.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from vxc import _native


@dataclass(frozen=True)
class Field:
    path: list[str]


@dataclass(frozen=True)
class Constant:
    value: pa.Array
    """It has one row."""


@dataclass
class Call:
    function: str
    arguments: list["Node"] = field(default_factory=list)
    options: pa.StructScalar | None = None


Node: TypeAlias = Field | Constant | Call


def tree_of(expression: pc.Expression) -> Node | None:
    """The expression's tree, or None if it cannot be had."""
    try:
        _, (ipc_file,) = expression.__reduce__()
        constants = pa.ipc.open_file(ipc_file).get_batch(0)
        return _parse(iter(_native.schema_metadata(ipc_file.to_pybytes())), constants)
    except (pa.ArrowException, ValueError, TypeError, IndexError, StopIteration):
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


def _parse(entries: Iterator[tuple[str, str]], constants: pa.RecordBatch) -> Node:
    root = Call("")
    open_calls = [root]
    for kind, text in entries:
        call = open_calls[-1]
        match kind:
            case "literal":
                call.arguments.append(Constant(constants.column(int(text))))
            case "field_ref":
                call.arguments.append(Field([text]))
            case "nested_field_ref":
                call.arguments.append(Field([next(entries)[1] for _ in range(int(text))]))
            case "call":
                open_calls.append(Call(text))
                call.arguments.append(open_calls[-1])
            case "options":
                call.options = constants.column(int(text))[0]
            case "end":
                open_calls.pop()
            case _:
                raise ValueError(f"unknown node {kind!r}")
    (tree,) = root.arguments
    return tree
