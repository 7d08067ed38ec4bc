"""Vortex files with exact wide decimals, for pyarrow, pandas, Polars, DuckDB and Ray."""

import importlib
from types import ModuleType

from vxc._convert import Conversion, Verification, convert, verify
from vxc._dataset import Dataset, dataset, read_table
from vxc._native import VERSION as __version__
from vxc._native import ConflictError
from vxc._polars import scan_polars
from vxc._scanner import Scanner
from vxc._table import Commit, Vacuumed, append, delete, history, optimize, vacuum
from vxc._warnings import VxcWarning
from vxc._write import write_dataset, write_table

__all__ = [
    "Commit",
    "ConflictError",
    "Conversion",
    "Dataset",
    "Scanner",
    "Vacuumed",
    "Verification",
    "VxcWarning",
    "__version__",
    "append",
    "convert",
    "dataset",
    "delete",
    "history",
    "optimize",
    "read_table",
    "scan_polars",
    "vacuum",
    "verify",
    "write_dataset",
    "write_table",
]


def __getattr__(name: str) -> ModuleType:
    # Ray is optional and slow to import, so `vxc.ray` loads on first use.
    if name == "ray":
        return importlib.import_module("vxc.ray")
    raise AttributeError(f"module 'vxc' has no attribute {name!r}")
