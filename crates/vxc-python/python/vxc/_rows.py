"""The rows of a dataset that pass its filters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal, Self, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from vxc import _native
from vxc._expression import columns_of, tree_of
from vxc._native import Predicate
from vxc._pushdown import from_pyarrow

Filter: TypeAlias = pc.Expression | str | None
Wide: TypeAlias = Literal["keep", "bignum", "text"]

ALL_ROWS = Predicate.all([])
NO_ROWS = Predicate.any([])


def present(batches: _native.Batches, wide: Wide, first_row: int = 0) -> pa.Table:
    """Stored rows in the types that users get."""
    return pa.RecordBatchReader.from_stream(_native.present(batches, wide, first_row)).read_all()


@dataclass(frozen=True)
class Rows:
    """Files and their filters: a predicate that the scan applies, and a remainder for pyarrow."""

    files: _native.Dataset
    wide: Wide
    filters: tuple[Filter, ...] = ()
    predicate: Predicate = ALL_ROWS
    remainder: pc.Expression | None = None

    @cached_property
    def schema(self) -> pa.Schema:
        return present(self.files.schema(), self.wide).schema

    @property
    def columns(self) -> _native.Columns:
        return _native.Columns(self.files.schema(), self.wide)

    def empty_table(self) -> pa.Table:
        """The columns, under the names that select them."""
        return renamed(pa.Table.from_batches([], self.schema), self.files.column_names)

    def where(self, filter: Filter) -> Self:
        """The rows that also pass `filter`. What the scan cannot apply joins the remainder."""
        if filter is None:
            return self
        remainder = self.remainder
        if isinstance(filter, str):
            self.columns.check(predicate := Predicate(filter))
        else:
            predicate, is_whole = from_pyarrow(filter, self.columns)
            if not is_whole:
                # A wrong filter fails here, even if the scan leaves no row to try it on.
                self.empty_table().filter(filter)
                remainder = filter if remainder is None else remainder & filter
        filters = (*self.filters, filter)
        return replace(self.narrowed(predicate), filters=filters, remainder=remainder)

    def narrowed(self, predicate: Predicate) -> Self:
        """The rows that also pass a predicate, which a pickle does not keep."""
        return replace(self, predicate=Predicate.all([self.predicate, predicate]))

    def columns_of(self, expression: pc.Expression) -> list[str]:
        """At least the columns that an expression reads."""
        tree, names = tree_of(expression), self.files.column_names
        read = set(names) if tree is None else columns_of(tree)
        return [name for name in names if name in read]

    def splits(self, count: int) -> list[Self]:
        """From one to `count` parts that can be read apart, without files that are ruled out."""
        parts = self.files.splits(self.predicate, count)
        # DataFusion cannot plan a scan of no parts, and Ray would learn no schema from it.
        return [replace(self, files=part) for part in parts] or [self]

    def count(self) -> int:
        if self.remainder is not None:
            return sum(table.num_rows for table in self.tables([]))
        return self.files.count(self.predicate) if self.filters else self.files.rows()

    def table(self, columns: Sequence[str], indices: list[int] | None = None) -> pa.Table:
        """All rows at once, or those at `indices`. The remainder is not applied."""
        reader = self.files.scan(list(columns), self.predicate, rows=indices)
        return present(reader.read(), self.wide)

    def tables(
        self, columns: Sequence[str], limit: int | None = None, *, keep_wide: bool = False
    ) -> Iterator[pa.Table]:
        """A few rows at a time. `limit` only allows reading to stop early."""
        if self.remainder is None:
            tested: list[str] = []
        else:
            tested, limit = self.columns_of(self.remainder), None
        names = [*columns, *(name for name in tested if name not in columns)]
        reader, first_row = self.files.scan(names, self.predicate, limit=limit), 0
        while (table := present(batches := reader.read(1), self.wide, first_row)).num_rows:
            first_row += table.num_rows
            wanted = (present(batches, "keep") if keep_wide else table).select(range(len(columns)))
            if self.remainder is not None:
                tests = renamed(table, names).select(tested)
                wanted = _filter(wanted, project(tests, {"passes": self.remainder}).column(0))
            if wanted.num_rows:
                yield wanted

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.files, self.wide, self.filters)


def _unpickle(files: _native.Dataset, wide: Wide, filters: tuple[Filter, ...]) -> Rows:
    return reduce(Rows.where, filters, Rows(files, wide))


def renamed(table: pa.Table, names: list[str]) -> pa.Table:
    """The columns under the names that select them, where the schema repeats one."""
    return table if table.column_names == names else table.rename_columns(names)


def project(table: pa.Table, columns: dict[str, pc.Expression]) -> pa.Table:
    """The values of expressions, worked out on the caller's thread."""
    from pyarrow.acero import Declaration, ProjectNodeOptions, TableSourceNodeOptions

    source = Declaration("table_source", TableSourceNodeOptions(table))
    options = ProjectNodeOptions(list(columns.values()), list(columns))
    return Declaration("project", options, [source]).to_table(use_threads=False)


def _filter(table: pa.Table, passes: pa.ChunkedArray) -> pa.Table:
    # pyarrow's filter loses the count of rows where there is no column.
    return (
        table.filter(passes) if table.num_columns else table.slice(0, pc.sum(passes).as_py() or 0)
    )
