"""Vortex files as a pyarrow dataset."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import IO, TYPE_CHECKING, Any, NoReturn, TypeAlias, cast, get_args

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as pads
import pyarrow.fs

from vxc import _display, _native
from vxc._files import Path, Source, StorageOptions, location, open_file_object
from vxc._numbers import to_pandas
from vxc._rows import Filter, Rows, Wide
from vxc._scanner import Columns, Scanner
from vxc._totals import Names, Query, report
from vxc._warnings import warn
from vxc._wide import refuse_wide

if TYPE_CHECKING:
    import duckdb
    import pandas as pd

AsOf: TypeAlias = int | str | date | None
Types: TypeAlias = Mapping[str, str] | None


def dataset(
    source: Source,
    wide: Wide = "keep",
    *,
    as_of: AsOf = None,
    types: Types = None,
    storage_options: StorageOptions = None,
) -> "Dataset":
    """Opens a file, a folder, a table, a glob, a URL, a list of those, or a binary file object.

    A table stays at the version that was opened: the newest, or `as_of` a version or a time.
    `types` casts columns exactly as they are read, as in `{"value": "decimal(38,0)"}`.
    uint256 and decimals of more than 38 digits come as DuckDB's BIGNUM with `wide="bignum"`, and
    as exact text with `wide="text"`.
    `storage_options` override the environment's settings for an object store.
    """
    return Dataset(open_rows(source, wide, as_of, types, storage_options))


def read_table(
    source: Source,
    columns: Sequence[str] | None = None,
    filter: Filter = None,
    *,
    wide: Wide = "keep",
    as_of: AsOf = None,
    types: Types = None,
    storage_options: StorageOptions = None,
) -> pa.Table:
    """Reads some columns of the rows that pass a pyarrow expression or a SQL condition.

    The other options are those of `dataset`.
    """
    only = _native.Predicate(filter) if isinstance(filter, str) else None
    rows = open_rows(source, wide, as_of, types, storage_options, only)
    return Scanner(rows.where(filter), columns).to_table()


def open_rows(
    source: "Source | Dataset",
    wide: Wide = "keep",
    as_of: AsOf = None,
    types: Types = None,
    storage_options: StorageOptions = None,
    only: _native.Predicate | None = None,
) -> Rows:
    """The rows of a source. Files that `only` rules out are left unopened."""
    if wide not in get_args(Wide):
        raise ValueError(f'wide must be "keep", "bignum" or "text", not {wide!r}')
    if isinstance(source, Dataset):
        if wide not in ("keep", source._rows.wide) or as_of is not None or types:
            raise ValueError("give wide, as_of and types to vxc.dataset, where this was opened")
        return source._rows
    if hasattr(source, "read"):
        if as_of is not None:
            raise ValueError("as_of is for tables, and a file has no versions")
        return Rows(open_file_object(cast(IO[bytes], source), type_names(types)), wide)
    is_list = not isinstance(source, str | bytes | os.PathLike)
    paths = cast(Iterable[Path], source if is_list else [source])
    locations = [location(path, storage_options) for path in paths]
    files, skipped = _native.Dataset.open(
        locations, is_list, as_of_text(as_of), type_names(types), only
    )
    if skipped:
        warn([f"skipped {len(skipped)} file(s) of other kinds, such as {skipped[0]}"])
    return Rows(files, wide)


def as_of_text(as_of: AsOf) -> str | None:
    # To Python a datetime without a zone is local time.
    if isinstance(as_of, datetime):
        as_of = as_of.astimezone(UTC)
    return None if as_of is None else str(as_of)


def type_names(types: Types) -> dict[str, str]:
    return {column: str(name) for column, name in (types or {}).items()}


class Dataset(pads.UnionDataset):  # type: ignore[misc]
    """Vortex files as one table, for pyarrow, DuckDB and DataFusion. `vxc.dataset` opens one.

    A `filter` is a pyarrow expression or a SQL condition. Options of pyarrow's own readers, such
    as `use_threads`, are accepted and ignored.
    """

    def __init__(self, rows: Rows) -> None:
        """Use `vxc.dataset` to make one."""
        # pyarrow's C++ cannot call these methods. It gets a file that fails to open with an
        # explanation, since no dataset would crash it and an empty one would lose rows.
        explanation = "/a vxc dataset must be given to pyarrow as .scanner().to_reader()"
        unreadable = pads.FileSystemDataset.from_paths(
            [explanation], rows.schema, pads.IpcFileFormat(), pyarrow.fs.LocalFileSystem()
        )
        super().__init__(rows.schema, [unreadable])
        self._rows = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._rows,)

    def __repr__(self) -> str:
        return _display.as_text(self._rows)

    def _repr_html_(self) -> str:
        return _display.as_html(self._rows)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.scanner().__arrow_c_stream__(requested_schema)

    @property
    def files(self) -> list[str]:
        """The paths or URLs of the files, in the order of their rows."""
        return self._rows.files.files()

    @property
    def version(self) -> int | None:
        """The version of a table. Files and folders have none."""
        return self._rows.files.version()

    def scanner(
        self,
        columns: Columns = None,
        filter: Filter = None,
        batch_size: int | None = None,
        **_ignored: object,
    ) -> Scanner:
        """A scan of some columns, or of named expressions, in the rows that pass `filter`."""
        return Scanner(self._rows.where(filter), columns, batch_size)

    def to_table(self, columns: Columns = None, filter: Filter = None, **options: Any) -> pa.Table:
        """Reads a scan into memory."""
        return self.scanner(columns, filter, **options).to_table()

    def to_pandas(self, columns: Columns = None, filter: Filter = None) -> "pd.DataFrame":
        """Reads a scan into pandas. uint256 and integers beside nulls are exact Python integers."""
        rows = self._rows.where(filter)
        if rows.wide == "bignum":
            rows = replace(rows, wide="keep")
        return to_pandas(Scanner(rows, columns).to_table())

    def to_batches(
        self, columns: Columns = None, filter: Filter = None, **options: Any
    ) -> Iterator[pa.RecordBatch]:
        """Reads a scan in bounded memory."""
        return self.scanner(columns, filter, **options).to_batches()

    def head(
        self, num_rows: int, columns: Columns = None, filter: Filter = None, **options: Any
    ) -> pa.Table:
        """Reads the first rows of a scan."""
        return self.scanner(columns, filter, **options).head(num_rows)

    def take(
        self, indices: Iterable[int], columns: Columns = None, filter: Filter = None, **options: Any
    ) -> pa.Table:
        """Reads the rows at these positions of a scan, in this order."""
        return self.scanner(columns, filter, **options).take(indices)

    def count_rows(self, filter: Filter = None, **_ignored: object) -> int:
        """The number of rows that pass `filter`."""
        return self._rows.where(filter).count()

    def filter(self, expression: Filter) -> "Dataset":
        """The dataset of the rows that pass."""
        return Dataset(self._rows.where(expression))

    def get_fragments(self, filter: Filter = None) -> Iterator["Fragment"]:
        """Parts that can be read in parallel, without those that `filter` rules out."""
        return map(Fragment, self._rows.where(filter).splits(pa.cpu_count()))

    def sum(self, column: str, filter: Filter = None) -> Decimal | None:
        """The exact total of a column of integers, decimals or uint256. None without values."""
        total = self.totals(sum=column, filter=filter).column(1)[0].as_py()
        return None if total is None else Decimal(total)

    def totals(
        self,
        by: Names = (),
        sum: Names = (),
        min: Names = (),
        max: Names = (),
        mean: Names = (),
        filter: Filter = None,
    ) -> pa.Table:
        """Exact totals for each group, sorted by the keys and named as by `vxc totals`."""
        totals = Query.of(by, sum, min, max, mean).run(self._rows.where(filter))
        return report(totals, self._rows.wide)

    def to_duckdb(self, connection: "duckdb.DuckDBPyConnection") -> "duckdb.DuckDBPyRelation":
        """This dataset as a lazy relation, or an error that explains why DuckDB refuses it."""
        refuse_wide(self.schema, "DuckDB")
        return connection.from_arrow(self)

    def sort_by(self, *arguments: Any, **options: Any) -> pads.Dataset:
        """As in pyarrow, after reading all rows."""
        return pads.dataset(self.to_table()).sort_by(*arguments, **options)

    def join(self, right_dataset: pads.Dataset, *arguments: Any, **options: Any) -> pads.Dataset:
        """As in pyarrow, after reading all rows."""
        return pads.dataset(self.to_table()).join(_in_pyarrow(right_dataset), *arguments, **options)

    def join_asof(
        self, right_dataset: pads.Dataset, *arguments: Any, **options: Any
    ) -> pads.Dataset:
        """As in pyarrow, after reading all rows."""
        left = pads.dataset(self.to_table())
        return left.join_asof(_in_pyarrow(right_dataset), *arguments, **options)

    def replace_schema(self, schema: pa.Schema) -> NoReturn:
        """Not supported."""
        raise NotImplementedError("scan with columns={name: expression} to change the schema")


class Fragment:
    """A part of a dataset, with the methods of a pyarrow fragment that engines use."""

    partition_expression = pc.scalar(True)

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    @property
    def physical_schema(self) -> pa.Schema:
        return self._rows.schema

    def scanner(
        self,
        schema: pa.Schema | None = None,
        columns: Columns = None,
        filter: Filter = None,
        batch_size: int | None = None,
        **_ignored: object,
    ) -> Scanner:
        if schema is not None and schema != self.physical_schema:
            raise NotImplementedError("a fragment is read in the schema of its dataset")
        return Scanner(self._rows.where(filter), columns, batch_size)

    def to_batches(self, *arguments: Any, **options: Any) -> Iterator[pa.RecordBatch]:
        return self.scanner(*arguments, **options).to_batches()

    def to_table(self, *arguments: Any, **options: Any) -> pa.Table:
        return self.scanner(*arguments, **options).to_table()

    def count_rows(self, filter: Filter = None, **_ignored: object) -> int:
        return self._rows.where(filter).count()


def _in_pyarrow(rows: pads.Dataset) -> pads.Dataset:
    return pads.dataset(rows.to_table()) if isinstance(rows, Dataset) else rows
