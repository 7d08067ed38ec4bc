"""Exact totals."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self, TypeAlias

import pyarrow as pa

from vxc import _native
from vxc._numbers import NumberText, with_numbers
from vxc._rows import NO_ROWS, Rows, Wide, present, renamed

Names: TypeAlias = str | Sequence[str]


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Query:
    """The keys of the groups, and the columns of each total."""

    by: list[str]
    sum: list[str]
    min: list[str]
    max: list[str]
    mean: list[str]

    @classmethod
    def of(cls, by: Names, sum: Names, min: Names, max: Names, mean: Names) -> Self:
        return cls(*map(as_list, (by, sum, min, max, mean)))

    def empty(self, rows: Rows) -> _native.Totals:
        """The totals of no rows, to which others can be added."""
        return _native.Totals(rows.files, self, NO_ROWS)

    def run(self, rows: Rows) -> _native.Totals:
        if rows.remainder is None:
            return _native.Totals(rows.files, self, rows.predicate)
        totals = self.empty(rows)
        columns = list(dict.fromkeys(name for names in astuple(self) for name in names))
        for table in rows.tables(columns, keep_wide=True):
            totals.add(renamed(table, columns))
        return totals


def report(totals: _native.Totals, wide: Wide) -> pa.Table:
    """A row for each group. However a number is held, Python and pandas get a number."""
    batches = totals.finish()
    table = with_numbers(present(batches, "keep"))
    if wide == "text":
        for at, text in enumerate(present(batches, "text").columns):
            if text.type == pa.string() != table.field(at).type:
                table = table.set_column(at, table.field(at).name, text.cast(NumberText()))
    return table
