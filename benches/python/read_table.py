"""Whole tables to Arrow on one core, beside vortex-data and pyarrow. Give it Parquet files."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import pyarrow as pa
import pyarrow.parquet as pq
import vortex
from timing import print_header, print_row, race, use_cores

import vxc

NEWEST = "vxc2027.01.0"


def readers(table: pa.Table, folder: Path) -> list[Callable[[], pa.Table]]:
    default, upstream, newest, parquet = (str(folder / name) for name in "abcd")
    vxc.write_table(table, default)
    vortex.io.write(table, upstream)
    vxc.write_table(table, newest, edition=NEWEST)
    pq.write_table(table, parquet, compression="zstd")
    return [
        lambda: vxc.read_table(default),
        lambda: vortex.open(upstream).to_arrow().read_all(),
        lambda: vxc.read_table(newest),
        lambda: pq.read_table(parquet, use_threads=False),
    ]


def main(paths: list[Path], folder: Path) -> None:
    use_cores(1)
    print_header("Table, in ms", "default", "vortex-data", NEWEST, "pyarrow zstd")
    ratios = []
    for path in paths:
        table = pq.read_table(path)
        jobs = readers(table, folder)
        if any(job().cast(table.schema) != table for job in jobs):
            raise SystemExit(f"{path} came back changed")
        default, upstream, newest, parquet = times = race(*jobs, turns=15)
        print_row(f"`{path.stem}`", *(f"{seconds * 1e3:.2f}" for seconds in times))
        ratios.append((upstream / default, parquet / newest))
    over_vortex, over_parquet = map(geometric_mean, zip(*ratios, strict=True))
    print(f"\nThe default edition is {over_vortex:.2f} times as fast as vortex-data.")
    print(f"{NEWEST} is {over_parquet:.2f} times as fast as pyarrow.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(path) for path in sys.argv[1:]], Path(scratch))
