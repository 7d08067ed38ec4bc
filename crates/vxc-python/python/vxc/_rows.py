"""The rows of a dataset that pass its filters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from vxc import _native
from vxc._expression import Node, columns_of, tree_of
from vxc._pushdown import NoSpellingError, Speller, terms

Filter: TypeAlias = pc.Expression | str | None
Wide: TypeAlias = Literal["keep", "text"]


def to_table(batches: _native.Batches) -> pa.Table:
    return pa.RecordBatchReader.from_stream(batches).read_all()


@dataclass(frozen=True)
class Rows:
    """Files, the SQL conditions that their scan applies, and a remainder that pyarrow applies."""

    files: _native.Dataset
    storage_options: dict[str, str]
    wide: Wide
    conditions: tuple[str, ...] = ()
    remainder: pc.Expression | None = None

    @cached_property
    def stored_schema(self) -> pa.Schema:
        return pa.RecordBatchReader.from_stream(self.files.schema()).schema

    @cached_property
    def schema(self) -> pa.Schema:
        return self.present(self.files.schema()).schema

    def present(self, batches: _native.Batches) -> pa.Table:
        """Stored rows in the types that users get."""
        return to_table(_native.present(batches, self.wide == "text"))

    def where(self, filter: Filter) -> Self:
        """The rows that also pass `filter`. What the scan cannot apply joins the remainder."""
        if filter is None:
            return self
        if isinstance(filter, str):
            self.files.check([filter])
            return replace(self, conditions=(*self.conditions, filter))
        pushed, is_whole = self._push(filter)
        rows = replace(self, conditions=(*self.conditions, *pushed))
        if is_whole:
            return rows
        # A wrong filter fails here, even if the scan leaves no row to try it on.
        pa.Table.from_batches([], self.schema).filter(filter)
        return replace(
            rows, remainder=filter if self.remainder is None else self.remainder & filter
        )

    def hinted(self, filter: pc.Expression) -> Self:
        """Fewer rows where that is cheap, among them all that pass `filter`."""
        return replace(self, conditions=(*self.conditions, *self._push(filter)[0]))

    def _push(self, filter: pc.Expression) -> tuple[list[str], bool]:
        """The terms that a scan can apply, and whether those are all."""
        if not isinstance(filter, pc.Expression):
            raise TypeError(f"a filter is SQL text or a pyarrow expression, not {type(filter)}")
        tree = tree_of(filter)
        spelled = [None] if tree is None else [self._spell(term) for term in terms(tree)]
        return [sql for sql in spelled if sql is not None], None not in spelled

    def _spell(self, term: Node) -> str | None:
        try:
            sql = Speller(self.stored_schema, self.schema).spell(term)
            self.files.check([sql])
        except (NoSpellingError, ValueError, NotImplementedError, RecursionError):
            return None
        return sql

    def columns_of(self, expression: pc.Expression) -> list[str]:
        """At least the columns that an expression reads."""
        tree, names = tree_of(expression), self.files.column_names
        read = set(names) if tree is None else columns_of(tree)
        return [name for name in names if name in read]

    def splits(self, count: int) -> list[Self]:
        """From one to `count` parts that can be read apart, without files that are ruled out."""
        parts = self.files.splits(list(self.conditions), count)
        # DataFusion cannot plan a scan of no parts, and Ray would learn no schema from it.
        return [replace(self, files=part) for part in parts] or [self]

    def count(self) -> int:
        if self.remainder is None:
            return self.files.count(list(self.conditions))
        return sum(table.num_rows for table in self.tables([]))

    def table(self, columns: Sequence[str], indices: list[int] | None = None) -> pa.Table:
        """All rows at once, or those at `indices`. There must be no remainder."""
        reader = self.files.scan(list(columns), list(self.conditions), rows=indices)
        return self.present(reader.read())

    def tables(
        self, columns: Sequence[str], limit: int | None = None, *, as_stored: bool = False
    ) -> Iterator[pa.Table]:
        """A few rows at a time. `limit` only allows reading to stop early."""
        if self.remainder is None:
            tested: list[str] = []
        else:
            tested, limit = self.columns_of(self.remainder), None
        names = [*columns, *(name for name in tested if name not in columns)]
        reader = self.files.scan(names, list(self.conditions), limit=limit)
        while (table := self.present(batches := reader.read(1))).num_rows:
            wanted = (to_table(batches) if as_stored else table).select(range(len(columns)))
            if self.remainder is not None:
                tests = table.select([names.index(name) for name in tested])
                wanted = _filter(wanted, _evaluate(self.remainder, tests))
            if wanted.num_rows:
                yield wanted

    def __reduce__(self) -> tuple[Any, ...]:
        rest = (self.wide, self.conditions, self.remainder)
        return _unpickle, (self.files.to_bytes(), self.storage_options, *rest)


def _unpickle(manifest: bytes, storage_options: dict[str, str], *rest: Any) -> Rows:
    return Rows(_native.Dataset.from_bytes(manifest, storage_options), storage_options, *rest)


def project(table: pa.Table, columns: dict[str, pc.Expression]) -> pa.Table:
    """The values of expressions, worked out on the caller's thread."""
    from pyarrow.acero import Declaration, ProjectNodeOptions, TableSourceNodeOptions

    source = Declaration("table_source", TableSourceNodeOptions(table))
    options = ProjectNodeOptions(list(columns.values()), list(columns))
    return Declaration("project", options, [source]).to_table(use_threads=False)


def _evaluate(condition: pc.Expression, table: pa.Table) -> pa.ChunkedArray:
    return project(table, {"passes": condition}).column(0)


def _filter(table: pa.Table, passes: pa.ChunkedArray) -> pa.Table:
    # pyarrow's filter loses the count of rows where there is no column.
    return (
        table.filter(passes) if table.num_columns else table.slice(0, pc.sum(passes).as_py() or 0)
    )
