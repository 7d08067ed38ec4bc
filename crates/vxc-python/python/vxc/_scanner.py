"""Some columns of some rows, read as pyarrow's scanner would."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import index
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from vxc._rows import Rows, present, project, renamed

Columns: TypeAlias = Sequence[str] | Mapping[str, pc.Expression] | None


class Scanner:
    """A scan with the methods of `pyarrow.dataset.Scanner`. Each of them reads anew."""

    def __init__(self, rows: Rows, columns: Columns = None, batch_size: int | None = None) -> None:
        """Use `Dataset.scanner` to make one."""
        if isinstance(columns, str):
            raise TypeError("columns must be a list of names, not one name")
        if batch_size is not None and batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        self._rows = rows
        self._batch_size = batch_size
        self._expressions = dict(columns) if isinstance(columns, Mapping) else None
        if self._expressions is not None:
            read = (name for each in self._expressions.values() for name in rows.columns_of(each))
            self._names = list(dict.fromkeys(read))
        else:
            self._names = rows.files.column_names if columns is None else list(columns)

    @property
    def dataset_schema(self) -> pa.Schema:
        """The schema of the dataset."""
        return self._rows.schema

    @property
    def projected_schema(self) -> pa.Schema:
        """The schema of the batches."""
        no_rows = self._rows.files.scan(self._names, self._rows.predicate).schema()
        return self._project(present(no_rows, self._rows.wide)).schema

    def count_rows(self) -> int:
        """The number of rows that pass the filter."""
        return self._rows.count()

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """The rows in order, in bounded memory."""
        return self._batches(limit=None)

    def to_reader(self) -> pa.RecordBatchReader:
        """`to_batches` as a reader."""
        return pa.RecordBatchReader.from_batches(self.projected_schema, self.to_batches())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def to_table(self) -> pa.Table:
        """All the rows."""
        if self._rows.remainder is None and self._batch_size is None:
            return self._project(self._rows.table(self._names))
        return pa.Table.from_batches(self.to_batches(), self.projected_schema)

    def head(self, num_rows: int) -> pa.Table:
        """The first rows. Reading stops there."""
        if num_rows < 0:
            raise ValueError("num_rows must not be negative")
        return pa.Table.from_batches(self._batches(limit=num_rows), self.projected_schema)

    def take(self, indices: Iterable[int]) -> pa.Table:
        """The rows at these positions among those that pass the filter."""
        if isinstance(indices, pa.Array | pa.ChunkedArray):
            indices = indices.to_pylist()
        positions, count = [index(position) for position in indices], self.count_rows()
        if (wrong := next((at for at in positions if not 0 <= at < count), None)) is not None:
            raise IndexError(f"there is no row {wrong} among {count}")
        if not self._rows.filters:
            return self._project(self._rows.table(self._names, positions))
        # Unlike the scan's, this schema has no pandas labels, which would land on other rows.
        schema = self._project(self._rows.table(self._names, [])).schema
        if not schema.names:
            return pa.table({"": pa.nulls(len(positions))}).select([])
        first = self.head(max(positions, default=-1) + 1)
        return first.take(pa.array(positions, pa.int64())).replace_schema_metadata(schema.metadata)

    def _batches(self, limit: int | None) -> Iterator[pa.RecordBatch]:
        for table in self._rows.tables(self._names, limit):
            if limit is not None:
                table = table.slice(0, min(limit, table.num_rows))
                limit -= table.num_rows
            yield from self._project(table).to_batches(self._batch_size)
            if limit == 0:
                return

    def _project(self, table: pa.Table) -> pa.Table:
        if self._expressions is None:
            return table
        return project(renamed(table, self._names), self._expressions)
