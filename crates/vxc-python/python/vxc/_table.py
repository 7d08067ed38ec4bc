"""Tables: folders that change by atomic commits."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TypeAlias, TypedDict

import pyarrow.compute as pc

from vxc import _native
from vxc._files import Path, StorageOptions, location
from vxc._pushdown import from_pyarrow
from vxc._totals import Names
from vxc._write import ArrowStream, Data, Storage, optional_list

Condition: TypeAlias = pc.Expression | str


class Commit(TypedDict):
    """What one version of a table changed."""

    version: int
    time: datetime
    operation: str
    id: str | None
    rows_added: int
    rows_removed: int
    files_added: int
    files_removed: int
    totals: dict[str, Decimal]
    """The exact change in the total of each amount column."""
    committed: bool
    """False if there was nothing to do, or the table had seen the `id`."""


class Vacuumed(TypedDict):
    """What `vacuum` removed, and the oldest version that can still be read."""

    files: int
    bytes: int
    oldest_version: int


def append(
    data: ArrowStream,
    table: Path,
    partition_by: Names | None = None,
    *,
    replace_where: Condition | None = None,
    key: Names | None = None,
    id: str | None = None,
    add_columns: bool = False,
    sort_by: Names | None = None,
    index: Names | None = None,
    edition: str | None = None,
    compact: bool | None = None,
    storage_options: StorageOptions = None,
) -> Commit:
    """Creates a table, or adds rows to it, in one commit.

    `replace_where` also removes the rows that meet a condition, as all new rows must. `key`
    replaces the rows that have the keys of new ones. A table takes an `id` only once, so that a job
    is safe to run again. Columns that the table lacks need `add_columns`. A table remembers its
    partitions and the options of `write_table`.
    """
    rows, target = Data.of(data), open_table(table, storage_options)
    options = AppendOptions(
        optional_list(partition_by),
        Storage.of(edition, compact, sort_by, index),
        None if replace_where is None else exact_predicate(replace_where, target, rows.schema),
        optional_list(key),
        id,
        add_columns,
    )
    return target.append(rows, options)


def delete(table: Path, filter: Condition, *, storage_options: StorageOptions = None) -> Commit:
    """Removes the rows that pass `filter`. Earlier versions keep them until `vacuum`."""
    target = open_table(table, storage_options)
    return target.delete(exact_predicate(filter, target))


def optimize(
    table: Path,
    *,
    sort_by: Names | None = None,
    index: Names | None = None,
    edition: str | None = None,
    compact: bool | None = None,
    storage_options: StorageOptions = None,
) -> Commit:
    """Merges small files. With options of `write_table`, the table is stored that way from now."""
    storage = Storage.of(edition, compact, sort_by, index)
    return open_table(table, storage_options).optimize(storage)


def history(table: Path, *, storage_options: StorageOptions = None) -> list[Commit]:
    """The commits of a table, oldest first."""
    return open_table(table, storage_options).history()


def vacuum(
    table: Path, keep: timedelta | str | None = None, *, storage_options: StorageOptions = None
) -> Vacuumed:
    """Removes the files that only versions older than `keep` need.

    The default is "7d", and "0s" keeps only the newest version.
    """
    if not isinstance(keep, timedelta | str | None):
        raise TypeError(f'keep is a timedelta, or text such as "7d" or "0s", not {keep!r}')
    return open_table(table, storage_options).vacuum(keep)


@dataclass(frozen=True)
class AppendOptions:
    partition_by: list[str] | None
    storage: Storage
    replace_where: _native.Predicate | None
    key: list[str] | None
    id: str | None
    add_columns: bool


def open_table(table: Path, storage_options: StorageOptions) -> _native.Table:
    return _native.Table(location(table, storage_options))


def exact_predicate(
    condition: Condition, table: _native.Table, new_schema: _native.Batches | None = None
) -> _native.Predicate:
    """The predicate of a condition on a table, which takes `new_schema` if it does not exist."""
    if isinstance(condition, str):
        return _native.Predicate(condition)
    if (schema := table.schema() or new_schema) is None:
        raise FileNotFoundError(f"there is no table at {table}")
    predicate, is_whole = from_pyarrow(condition, _native.Columns(schema, "keep"))
    if not is_whole:
        raise ValueError(
            f"nothing was changed, as vxc cannot carry out {condition} exactly. It can compare a "
            "column of the table with constants of its kind, test it for nulls or substrings, and "
            "join such terms with &, | and ~"
        )
    return predicate
