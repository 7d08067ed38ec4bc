"""Columns that some engines cannot take."""

import json
from collections.abc import Iterator

import pyarrow as pa


def refuse_wide(schema: pa.Schema, engine: str) -> None:
    """Raises a TypeError that names the ways out, if a column is too wide for DuckDB or Polars."""
    for field in schema:
        for leaf in _leaves(field.type):
            is_bignum = isinstance(leaf, pa.OpaqueType) and leaf.type_name == "bignum"
            if pa.types.is_decimal256(leaf) or (is_bignum and engine != "DuckDB"):
                places = 0 if is_bignum else min(max(leaf.scale, 0), 38)
                types = json.dumps({field.name: f"decimal(38,{places})"}, ensure_ascii=False)
                raise TypeError(
                    f"column {field.name!r} holds {'BIGNUM' if is_bignum else leaf}, which "
                    f"{engine} lacks. If its values fit 38 digits, pass types={types}. For DuckDB, "
                    'wide="bignum" gives whole numbers of any size. wide="text" gives exact text, '
                    "which is not ordered as numbers"
                )


def _leaves(of: pa.DataType) -> Iterator[pa.DataType]:
    if pa.types.is_dictionary(of):
        yield from _leaves(of.value_type)
    elif of.num_fields == 0:
        yield of
    for index in range(of.num_fields):
        yield from _leaves(of.field(index).type)
