"""Columns that some engines cannot take."""

import pyarrow as pa


def refuse_decimal256(schema: pa.Schema, engine: str) -> None:
    """Raises a TypeError that names the way out, if a column holds 256-bit decimals."""
    for field in schema:
        if _holds_decimal256(field.type):
            raise TypeError(
                f"column {field.name!r} is {field.type}, and {engine} has no 256-bit decimals; "
                'pass wide="text" to get such columns as exact text'
            )


def _holds_decimal256(of: pa.DataType) -> bool:
    if pa.types.is_dictionary(of):
        return _holds_decimal256(of.value_type)
    inner = (of.field(index).type for index in range(of.num_fields))
    return pa.types.is_decimal256(of) or any(map(_holds_decimal256, inner))
