"""Converting Parquet, Arrow, CSV and JSON files, and proving the result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias, TypedDict

from vxc import _native
from vxc._dataset import AsOf, Types, as_of_text, type_names
from vxc._files import Path, StorageOptions, location
from vxc._totals import Names, as_list
from vxc._warnings import warn
from vxc._write import Storage

Flag: TypeAlias = bool | int | str | Sequence[str] | None


class Conversion(TypedDict):
    """What `convert` wrote. Files that were up to date count only as such."""

    files: int
    up_to_date: int
    rows: int
    bytes: int
    edition: str


class Verification(TypedDict):
    """What `verify` read."""

    files: int
    rows: int


def convert(
    source: Path,
    target: Path,
    partition_by: Names = (),
    *,
    types: Types = None,
    overwrite: bool = False,
    edition: str | None = None,
    compact: bool = False,
    sort_by: Names = (),
    index: Names = (),
    as_of: AsOf = None,
    storage_options: StorageOptions = None,
    **input_flags: Flag,
) -> Conversion:
    """Does what `vxc compress` does: turns a file, a folder or a glob into Vortex, exactly.

    A `target` without a suffix is a folder. Each flag by which the command reads its input is a
    keyword, as in `separator=";"`, `no_header=True` and `null=["NA", "-"]`.
    """
    conversion, warnings = _native.convert(
        location(source, storage_options),
        location(_file_or_folder(target), storage_options),
        Reading.of(input_flags, types, as_of),
        as_list(partition_by),
        Storage.of(edition, compact, sort_by, index),
        overwrite,
    )
    warn(warnings)
    return conversion


def verify(
    target: Path,
    against: Path | None = None,
    *,
    unordered: bool = False,
    types: Types = None,
    as_of: AsOf = None,
    storage_options: StorageOptions = None,
    **input_flags: Flag,
) -> Verification:
    """Does what `vxc verify` does: raises an exception unless every value can be read.

    With `against`, which is read as by `convert`, they must also equal those of that source.
    `unordered` allows any order of the rows.
    """
    verification, warnings = _native.verify(
        location(target, storage_options),
        None if against is None else location(against, storage_options),
        Reading.of(input_flags, types, as_of),
        unordered,
    )
    warn(warnings)
    return verification


def _file_or_folder(target: Path) -> str:
    """The command knows a new folder by a slash at its end, which a `pathlib.Path` cannot keep."""
    text = os.fsdecode(target)
    has_suffix = "." in os.path.basename(text)
    return text if has_suffix or text.endswith("/") else f"{text}/"


@dataclass(frozen=True)
class Reading:
    """How a source is read."""

    flags: list[str]
    types: dict[str, str]
    as_of: str | None

    @classmethod
    def of(cls, keywords: Mapping[str, Flag], types: Types, as_of: AsOf) -> Self:
        flags = []
        for keyword, value in keywords.items():
            flag = "--" + keyword.replace("_", "-")
            match value:
                case True:
                    flags.append(flag)
                case False | None:
                    pass
                case int() | str():
                    flags.append(f"{flag}={value}")
                case _:
                    flags += (f"{flag}={each}" for each in value)
        return cls(flags, type_names(types), as_of_text(as_of))
