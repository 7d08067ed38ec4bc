"""Python numbers for values that Arrow holds as bytes or text.

These types are not registered with pyarrow. Other tables keep plain columns, which it can compare,
sort and join.
"""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pyarrow as pa

if TYPE_CHECKING:
    import pandas as pd


class _Objects:
    """A pandas dtype, as far as pyarrow needs one, that holds the values of `as_py`."""

    def __from_arrow__(self, values: pa.ChunkedArray) -> Any:
        import pandas as pd

        return pd.Series(values.to_pylist(), dtype=object).array


class _UInt256Scalar(pa.ExtensionScalar):  # type: ignore[misc]
    def as_py(self, **_options: object) -> int | None:
        return None if self.value is None else int.from_bytes(self.value.as_py())


class _NumberTextScalar(pa.ExtensionScalar):  # type: ignore[misc]
    def as_py(self, **_options: object) -> Decimal | None:
        return None if self.value is None else Decimal(self.value.as_py())


class _Number(pa.ExtensionType):  # type: ignore[misc]
    NAME: ClassVar[str]
    STORAGE: ClassVar[pa.DataType]
    SCALAR: ClassVar[type]

    def __init__(self) -> None:
        super().__init__(self.STORAGE, self.NAME)

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, _storage: pa.DataType, _serialized: bytes) -> Self:
        return cls()

    def __arrow_ext_scalar_class__(self) -> type:
        return self.SCALAR

    def to_pandas_dtype(self) -> _Objects:
        return _Objects()


class UInt256(_Number):
    """32 big-endian bytes."""

    NAME, STORAGE, SCALAR = "vxc.uint256", pa.binary(32), _UInt256Scalar


class NumberText(_Number):
    """Exact text, for a number that is too long for a decimal."""

    NAME, STORAGE, SCALAR = "vxc.number", pa.string(), _NumberTextScalar


_BY_NAME = {kind.NAME.encode(): kind for kind in (UInt256, NumberText)}


def with_numbers(table: pa.Table) -> pa.Table:
    """The table with these types wherever its fields' metadata names them."""
    for at, field in enumerate(table.schema):
        if (typed := _typed(field)) != field:
            table = table.set_column(at, typed, table.column(at).cast(typed.type))
    return table


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """A frame in which no number is bytes or has passed through a float."""
    import pandas as pd

    numbers = with_numbers(table)
    # pyarrow does not look for extension types within lists and structs.
    types = zip(table.schema.types, numbers.schema.types, strict=True)
    changed = [new for old, new in types if old != new]
    frame: pd.DataFrame = numbers.to_pandas(
        integer_object_nulls=True, types_mapper=lambda of: _Objects() if of in changed else None
    )
    for at, dtype in enumerate(frame.dtypes):
        # pyarrow leaves them in a wrapper, which it cannot read back.
        if isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.name == "object":
            frame.isetitem(at, frame.iloc[:, at].to_numpy())
    return frame


def _typed(field: pa.Field) -> pa.Field:
    of = field.type
    if kind := _BY_NAME.get((field.metadata or {}).get(b"ARROW:extension:name", b"")):
        return pa.field(field.name, kind(), field.nullable)
    children = [_typed(of.field(at)) for at in range(of.num_fields)]
    if all(child == of.field(at) for at, child in enumerate(children)):
        return field
    if pa.types.is_struct(of):
        return field.with_type(pa.struct(children))
    if pa.types.is_map(of):
        return field.with_type(pa.map_(*children[0].type))
    return field.with_type(pa.large_list(children[0]))
