"""A lazy source for Polars."""

import io
import json
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from vxc._dataset import AsOf, Dataset, Types, open_rows
from vxc._files import Source, StorageOptions
from vxc._native import Column, Columns, Predicate
from vxc._pushdown import MAX_DEPTH, Comparison, translate_terms
from vxc._rows import Wide, renamed
from vxc._wide import refuse_wide

if TYPE_CHECKING:
    import polars as pl

_COMPARISONS: dict[str, Comparison] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtEq": operator.le,
    "Gt": operator.gt,
    "GtEq": operator.ge,
}
_CONNECTIVES = {"And": Predicate.all, "Or": Predicate.any}


def scan_polars(
    source: Source | Dataset,
    wide: Wide = "keep",
    *,
    as_of: AsOf = None,
    types: Types = None,
    storage_options: StorageOptions = None,
) -> "pl.LazyFrame":
    """A lazy frame that reads only the columns, files and rows that its query needs.

    The options are those of `vxc.dataset`. Polars has no decimals of more than 38 digits, so such
    columns need `types` or `wide="text"`.
    """
    import polars as pl
    from polars.io.plugins import register_io_source

    rows = open_rows(source, wide, as_of, types, storage_options)
    refuse_wide(rows.schema, "Polars")
    names = rows.files.column_names
    schema = pl.DataFrame(rows.empty_table()).schema

    def frames(
        columns: list[str] | None, filter: pl.Expr | None, limit: int | None, _batch: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = names if columns is None else columns
        tested = [] if filter is None else filter.meta.root_names()
        # A frame without columns has no height.
        read = list(dict.fromkeys([*wanted, *tested])) or names[:1]
        chosen = rows
        # The limit counts rows before the filter, so then none may be skipped.
        if filter is not None and limit is None:
            chosen = rows.narrowed(from_polars(filter, schema, rows.columns))
        for table in chosen.tables(read, limit):
            frame = pl.DataFrame(renamed(table, read))
            if limit is not None:
                frame = frame.head(limit)
                limit -= frame.height
            yield (frame if filter is None else frame.filter(filter)).select(wanted or read)
            if limit == 0:
                return

    return register_io_source(frames, schema=schema)


def from_polars(filter: "pl.Expr", schema: "pl.Schema", columns: Columns) -> Predicate:
    """A predicate that holds wherever `filter` does."""
    import polars as pl

    try:
        terms = _operands(json.loads(filter.meta.serialize(format="json")), "And")
        return translate_terms(terms, _Translator(schema, columns).predicate, columns)[0]
    except (pl.exceptions.PolarsError, RecursionError):
        return Predicate.all([])


def _operands(node: Any, connective: str) -> Iterator[Any]:
    pending = [node]
    while pending:
        match node := pending.pop():
            case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op == connective:
                pending += [right, left]
            case _:
                yield node


class _Translator:
    """Polars orders floats and treats nulls as predicates do."""

    def __init__(self, schema: "pl.Schema", columns: Columns) -> None:
        self._schema = schema
        self._columns = columns

    def predicate(self, node: Any, depth: int = 0) -> Predicate:
        """Raises NotImplementedError if no predicate is known to mean the same."""
        import polars as pl

        if depth > MAX_DEPTH:
            raise NotImplementedError
        match node:
            case {"BinaryExpr": {"op": op}} if join := _CONNECTIVES.get(op):
                return join([self.predicate(part, depth + 1) for part in _operands(node, op)])
            case {"Function": {"input": [inner], "function": {"Boolean": "Not"}}}:
                return ~self.predicate(inner, depth + 1)
            case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _COMPARISONS:
                return _COMPARISONS[op](self._column(left), _constant(right))
            case {"Function": {"input": [first, *rest], "function": function}}:
                return _test(self._column(first), function, [_constant(each) for each in rest])
        return self._column(node).is_in(pl.DataFrame({"value": [True]}))

    def _column(self, node: Any) -> Column:
        import polars as pl

        fields: list[str] = []
        while True:
            match node:
                case {
                    "Function": {"input": [node], "function": {"StructExpr": {"FieldByName": name}}}
                }:
                    fields.insert(0, name)
                case {"Column": name}:
                    break
                case _:
                    raise NotImplementedError
        dtype: Any = self._schema[name]
        for field in fields:
            dtype = dtype.to_schema()[field]
        # An enum is ordered by its categories, and a predicate goes by their text.
        if isinstance(dtype, pl.Enum):
            raise NotImplementedError
        return self._columns.find([name, *fields])


def _test(column: Column, function: Any, constants: "list[pl.DataFrame]") -> Predicate:
    import polars as pl

    match function, constants:
        case {"Boolean": "IsNull"}, []:
            return column.is_null()
        case {"Boolean": "IsNotNull"}, []:
            return ~column.is_null()
        case {"Boolean": {"IsBetween": {"closed": closed}}}, [low, high]:
            above = column >= low if closed in ("Both", "Left") else column > low
            below = column <= high if closed in ("Both", "Right") else column < high
            return Predicate.all([above, below])
        case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [values]:
            if isinstance(items := values.item(), pl.Series):
                return column.is_in(items.to_frame())
        case {"StringExpr": "StartsWith"}, [text] if isinstance(text.item(), str):
            return column.contains(text.item(), at_start=True)
        case {"StringExpr": "EndsWith"}, [text] if isinstance(text.item(), str):
            return column.contains(text.item(), at_end=True)
    raise NotImplementedError


def _constant(node: Any) -> "pl.DataFrame":
    import polars as pl

    match node:
        case {"Literal": {"Scalar": _}}:
            return pl.select(pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json"))
    raise NotImplementedError
