"""Writing files and trees of partitions."""

import os
from typing import IO, Protocol

import pyarrow as pa
import pyarrow.dataset as pads

from vxc import _native
from vxc._files import Path, StorageOptions, location, writer_of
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
    storage_options: StorageOptions = None,
) -> None:
    """Writes one file, in bounded memory. At a path or a URL it appears whole or not at all.

    `edition` decides who can read it, and `vxc editions` lists them. `compact` gives a smaller
    file that is slower to write and to read.
    """
    batches = _reader(data)
    writer = writer_for(batches.schema, edition, compact)
    if isinstance(path, str | bytes | os.PathLike):
        warn(writer.write_file(batches, location(path, storage_options)))
    elif hasattr(path, "write"):
        warn(writer.write_file_object(batches, writer_of(path)))
    else:
        raise TypeError(f"expected a path, a URL or a binary file, not {type(path)}")


def write_dataset(
    data: ArrowStream,
    folder: Path,
    partition_by: Names = (),
    edition: str | None = None,
    compact: bool = False,
    *,
    file_name: str = "part-0.vortex",
    storage_options: StorageOptions = None,
) -> list[str]:
    """Writes a file in a folder `key=value` for each partition, and returns their locations.

    Each replaces a file called `file_name` and no other, so another name adds rows to a dataset.
    """
    if "/" in file_name or file_name.startswith((".", "_")) or not file_name.endswith(".vortex"):
        raise ValueError(f"a dataset would not find a file called {file_name!r}")
    batches = _reader(data)
    files, warnings = writer_for(batches.schema, edition, compact).write_partitions(
        batches, location(folder, storage_options), as_list(partition_by), file_name
    )
    warn(warnings)
    return [str(file) for file in files]


def writer_for(schema: pa.Schema, edition: str | None, compact: bool) -> _native.Writer:
    return _native.Writer(pa.RecordBatchReader.from_batches(schema, []), edition, compact)


def _reader(data: ArrowStream) -> pa.RecordBatchReader:
    # The C interface would turn the exceptions of these into mere text.
    if isinstance(data, pa.RecordBatchReader):
        return data
    if isinstance(data, pads.Dataset):
        return data.scanner().to_reader()
    return pa.RecordBatchReader.from_stream(data)
