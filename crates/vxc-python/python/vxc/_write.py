"""Writing files and folders."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any, Protocol, Self

import pyarrow as pa
import pyarrow.dataset as pads

from vxc import _native
from vxc._dataset import Dataset
from vxc._files import Path, StorageOptions, location, writer_of
from vxc._scanner import Scanner
from vxc._totals import Names, as_list
from vxc._warnings import warn


class ArrowStream(Protocol):
    """A table or a stream of pyarrow, pandas, Polars, DuckDB or any other Arrow library."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def write_table(
    data: ArrowStream,
    path: Path | IO[bytes],
    edition: str | None = None,
    compact: bool = False,
    *,
    sort_by: Names = (),
    index: Names = (),
    storage_options: StorageOptions = None,
) -> None:
    """Writes one file, in bounded memory. At a path or a URL it appears whole or not at all.

    `edition` decides who can read it, and `vxc editions` lists them. `compact` gives a smaller
    file that is slower to write and to read. `sort_by` sorts the rows, and `index` names columns
    in which a value is to be found from a few small reads.
    """
    rows, storage = Data.of(data), Storage.of(edition, compact, sort_by, index)
    if isinstance(path, str | bytes | os.PathLike):
        warn(_native.write_file(rows, location(path, storage_options), storage))
    elif hasattr(path, "write"):
        warn(_native.write_file_object(rows, writer_of(path), storage))
    else:
        raise TypeError(f"expected a path, a URL or a binary file, not {type(path)}")


def write_dataset(
    data: ArrowStream,
    folder: Path,
    partition_by: Names = (),
    edition: str | None = None,
    compact: bool = False,
    *,
    file_name: str | None = None,
    overwrite: bool = False,
    sort_by: Names = (),
    index: Names = (),
    storage_options: StorageOptions = None,
) -> list[str]:
    """Writes a file in a folder `key=value` for each partition, and returns their locations.

    A folder that holds rows is refused, unless the call says what it means. `overwrite` replaces
    them all. `file_name` adds to them, in place of all that was written under that name before.
    The other options are those of `write_table`.
    """
    files, warnings = _native.write_folder(
        Data.of(data),
        location(folder, storage_options),
        as_list(partition_by),
        Storage.of(edition, compact, sort_by, index),
        file_name,
        overwrite,
    )
    warn(warnings)
    return files


@dataclass(frozen=True)
class Storage:
    """How rows are stored. None is as the target has it, or else the default."""

    edition: str | None
    compact: bool | None
    sort_by: list[str] | None
    index: list[str] | None

    @classmethod
    def of(
        cls, edition: str | None, compact: bool | None, sort_by: Names | None, index: Names | None
    ) -> Self:
        return cls(edition, compact, optional_list(sort_by), optional_list(index))


def optional_list(names: Names | None) -> list[str] | None:
    return None if names is None else as_list(names)


@dataclass(frozen=True)
class Data:
    """The rows of a write."""

    schema: _native.Batches
    tables: Iterable[ArrowStream]
    source: _native.Dataset | None = None
    """The dataset that they are read from, if it is one of ours."""
    is_filtered: bool = False

    @classmethod
    def of(cls, data: ArrowStream) -> Self:
        # The C interface would turn the exceptions of datasets and readers into mere text.
        if isinstance(data, pads.Dataset):
            scanner = data.scanner()
            data = scanner if isinstance(data, Dataset) else scanner.to_reader()
        if isinstance(data, Scanner):
            schema, rows = native_schema(data.projected_schema), data._rows
            return cls(schema, data.to_batches(), rows.files, bool(rows.filters))
        if isinstance(data, pa.Table):
            return cls(native_schema(data.schema), data.to_batches())
        if not isinstance(data, pa.RecordBatchReader):
            data = pa.RecordBatchReader.from_stream(_with_arrow_types(data))
        reader: pa.RecordBatchReader = data
        return cls(native_schema(reader.schema), reader)


def native_schema(schema: pa.Schema) -> _native.Batches:
    return _native.Batches(pa.Table.from_batches([], schema))


def _with_arrow_types(data: Any) -> Any:
    """Arrow lacks the 128-bit integers of Polars, so they become decimals of 38 digits."""
    pl = sys.modules.get("polars")
    if pl is None or not isinstance(data, pl.DataFrame):
        return data

    def arrow_type(dtype: Any) -> Any:
        match dtype:
            case pl.Int128() | pl.UInt128():
                return pl.Decimal(38, 0)
            case pl.List():
                return pl.List(arrow_type(dtype.inner))
            case pl.Array():
                return pl.Array(arrow_type(dtype.inner), dtype.size)
            case pl.Struct():
                return pl.Struct({field.name: arrow_type(field.dtype) for field in dtype.fields})
        return dtype

    for at, column in enumerate(data):
        if (dtype := arrow_type(column.dtype)) != column.dtype:
            try:
                data = data.clone().replace_column(at, column.cast(dtype))
            except pl.exceptions.InvalidOperationError as error:
                raise ValueError(
                    f"column {column.name!r} has an integer of 39 digits, and Arrow has no 128-bit "
                    "integers; cast it to pl.String, and read it with types="
                ) from error
    return data
