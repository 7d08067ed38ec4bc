"""Writing and reading a table on one core and on two, by the clock. Give it a Parquet file."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from timing import print_header, print_row, race, use_cores

import vxc

ROUNDS = 4


def on_one_and_two(job: Callable[[], object]) -> tuple[float, float]:
    """The shortest times. The cores take turns, as a shared machine's speed drifts."""
    times = []
    for cores in (1, 2) * ROUNDS:
        use_cores(cores)
        times += race(job)
    return min(times[::2]), min(times[1::2])


def main(source: Path, path: Path) -> None:
    table = pq.read_table(source).combine_chunks()
    jobs = {"Write": lambda: vxc.write_table(table, path), "Read": lambda: vxc.read_table(path)}
    print_header(f"`{source.stem}`", "One core, ms", "Two cores, ms", "Times as fast")
    for name, job in jobs.items():
        one, two = on_one_and_two(job)
        print_row(name, f"{one * 1e3:.0f}", f"{two * 1e3:.0f}", f"{one / two:.2f}")
    if vxc.read_table(path).cast(table.schema) != table:
        raise SystemExit("the table came back changed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch) / "table.vortex")
