"""Paths, URLs and file objects."""

import io
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import IO, TypeAlias

from vxc import _native

Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Iterable[Path] | IO[bytes]
StorageOptions: TypeAlias = Mapping[str, str] | None


def location(path: Path, storage_options: StorageOptions) -> _native.Location:
    return _native.Location(os.fsdecode(path), dict(storage_options or {}))


def open_file_object(file: IO[bytes], types: dict[str, str]) -> _native.Dataset:
    """The whole of a seekable binary file, which must stay open while it is scanned."""
    _require_binary(file)
    lock = threading.Lock()

    def read(offset: int, length: int) -> bytes:
        parts = []
        with lock:
            file.seek(offset)
            while length and (part := file.read(length)):
                parts.append(part)
                length -= len(part)
        if length:
            raise OSError("the file has become shorter")
        return b"".join(parts)

    file.seek(0, os.SEEK_END)
    name = str(getattr(file, "name", "<file>"))
    return _native.Dataset.open_file(name, read, file.tell(), types)


def writer_of(file: IO[bytes]) -> Callable[[bytes], int]:
    """A function that writes some bytes and returns how many."""
    _require_binary(file)

    def write(data: bytes) -> int:
        taken = file.write(data)
        # Many file-like classes take everything and return nothing.
        return len(data) if taken is None and not isinstance(file, io.RawIOBase) else taken

    return write


def _require_binary(file: object) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file must be opened in binary mode")
