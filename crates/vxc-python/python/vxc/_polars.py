"""A lazy source for Polars."""

import io
import json
import operator
from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from vxc._dataset import Dataset, open_rows
from vxc._files import Source, StorageOptions
from vxc._rows import Wide
from vxc._wide import refuse_decimal256

if TYPE_CHECKING:
    import polars as pl

_COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtEq": operator.le,
    "Gt": operator.gt,
    "GtEq": operator.ge,
}
_CONNECTIVES = {"And": operator.and_, "Or": operator.or_}


def scan_polars(
    source: Source | Dataset, wide: Wide = "keep", *, storage_options: StorageOptions = None
) -> "pl.LazyFrame":
    """A lazy frame that reads only the columns, files and rows that its query needs.

    Polars has no decimals of more than 38 digits. `wide="text"` gives them as exact text.
    """
    import polars as pl
    from polars.io.plugins import register_io_source

    rows = open_rows(source, wide, storage_options)
    refuse_decimal256(rows.schema, "Polars")
    names = rows.files.column_names
    schema = pl.DataFrame(pa.Table.from_batches([], rows.schema).rename_columns(names)).schema

    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = names if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        # A frame without columns has no height.
        read = list(dict.fromkeys([*wanted, *tested])) or names[:1]
        # The limit counts rows before the predicate, so then none may be skipped.
        hints = _hints(predicate, schema) if predicate is not None and limit is None else []
        for table in reduce(type(rows).hinted, hints, rows).tables(read, limit):
            frame = pl.DataFrame(table.rename_columns(read))
            if limit is not None:
                frame = frame.head(limit)
                limit -= frame.height
            yield (frame if predicate is None else frame.filter(predicate)).select(wanted or read)
            if limit == 0:
                return

    return register_io_source(frames, schema=schema)


def _hints(predicate: "pl.Expr", schema: "pl.Schema") -> list[pc.Expression]:
    """Expressions that every row passes for which the predicate holds."""
    import polars as pl

    try:
        pending, hints = [json.loads(predicate.meta.serialize(format="json"))], []
    except (pl.exceptions.PolarsError, RecursionError):
        return []
    while pending:
        match node := pending.pop():
            case {"BinaryExpr": {"left": left, "op": "And", "right": right}}:
                pending += [left, right]
            case _:
                try:
                    hints.append(_expression(node, schema))
                except (NotImplementedError, pl.exceptions.PolarsError, RecursionError):
                    continue
    return hints


def _expression(node: Any, schema: "pl.Schema") -> pc.Expression:
    match node:
        case {"Column": name}:
            return _field(name, schema)
        case {"Literal": {"Scalar": _}}:
            return pc.scalar(_scalar(node))
        case {"BinaryExpr": {"left": left, "op": op, "right": right}}:
            if combine := _COMPARISONS.get(op) or _CONNECTIVES.get(op):
                return combine(_expression(left, schema), _expression(right, schema))
        case {"Function": {"input": [first, *rest], "function": {"Boolean": function}}}:
            operand = _expression(first, schema)
            match function, rest:
                case "Not", []:
                    return ~operand
                case "IsNull", []:
                    return operand.is_null()
                case "IsNotNull", []:
                    return operand.is_valid()
                case {"IsBetween": {"closed": closed}}, [low, high]:
                    above = operator.ge if closed in ("Both", "Left") else operator.gt
                    below = operator.le if closed in ("Both", "Right") else operator.lt
                    low, high = _expression(low, schema), _expression(high, schema)
                    return above(operand, low) & below(operand, high)
                case {"IsIn": {"nulls_equal": False}}, [{"Literal": {"Scalar": {"List": _}}}]:
                    return operand.isin(_scalar(rest[0]).values)
    raise NotImplementedError


def _field(name: str, schema: "pl.Schema") -> pc.Expression:
    import polars as pl

    # Polars orders NaN and the values of an enum otherwise than pyarrow does.
    if schema[name].is_float() or isinstance(schema[name], pl.Enum):
        raise NotImplementedError
    return pc.field(name)


def _scalar(literal: Any) -> pa.Scalar:
    import polars as pl

    expression = pl.Expr.deserialize(io.StringIO(json.dumps(literal)), format="json")
    return pl.select(expression).to_series().to_arrow()[0]
