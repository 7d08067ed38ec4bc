"""Exact totals."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self, TypeAlias

from vxc import _native
from vxc._rows import Rows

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
        return _native.Totals(rows.files, self, ["false"])

    def run(self, rows: Rows) -> _native.Totals:
        if rows.remainder is None:
            return _native.Totals(rows.files, self, list(rows.conditions))
        totals = self.empty(rows)
        columns = dict.fromkeys(name for names in astuple(self) for name in names)
        for table in rows.tables(list(columns), as_stored=True):
            totals.add(table)
        return totals
