"""Size and speed of the same whole files on one core, beside vortex-data and zstd Parquet.

    python benches/python/files.py TABLE.parquet...

Each job opens its file anew, is checked before it is timed, and counts by its least processor time.
`find` reads the rows with one value of the text column that has the most, and `take` 100 rows.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as pads
import pyarrow.parquet as pq
import vortex
import vortex.expr
from timing import print_header, print_row, race, use_cores

import vxc

DEFAULT, NEWEST = "preview2026.11.0", "vxc2027.01.0"
OURS = {"Default edition": (DEFAULT, False), NEWEST: (NEWEST, False), "compact": (NEWEST, True)}
JOBS = ("write", "read", "find", "take")

Jobs = list[Callable[[], Any]]


@dataclass(frozen=True)
class Workload:
    table: pa.Table
    column: str
    value: Any
    rows: list[int]

    @classmethod
    def of(cls, table: pa.Table) -> "Workload":
        rng = random.Random(0)
        texts = [field.name for field in table.schema if field.type == pa.string()]
        column = max(texts or table.column_names, key=lambda name: len(table[name].unique()))
        value = rng.choice(table[column].drop_null().unique()).as_py()
        return cls(table, column, value, sorted(rng.sample(range(len(table)), 100)))

    @property
    def filter(self) -> pc.Expression:
        return pc.field(self.column) == self.value

    def in_vxc(self, path: str, edition: str, compact: bool) -> Jobs:
        return [
            lambda: vxc.write_table(self.table, path, edition, compact),
            lambda: vxc.read_table(path),
            lambda: vxc.read_table(path, filter=self.filter),
            lambda: vxc.dataset(path).take(self.rows),
        ]

    def in_vortex(self, path: str) -> Jobs:
        found, schema = vortex.expr.column(self.column) == self.value, self.table.schema
        indices = vortex.array(pa.array(self.rows, pa.uint64()))
        return [
            lambda: vortex.io.write(self.table, path, edition=DEFAULT),
            lambda: vortex.open(path).to_arrow(schema=schema).read_all(),
            lambda: vortex.open(path).to_arrow(expr=found, schema=schema).read_all(),
            lambda: vortex.open(path).scan(indices=indices).to_arrow().read_all(),
        ]

    def in_parquet(self, path: str) -> Jobs:
        settings = {"compression": "zstd", "compression_level": 3, "row_group_size": 1 << 17}
        return [
            lambda: pq.write_table(self.table, path, **settings),
            lambda: pq.read_table(path),
            lambda: pq.read_table(path, filters=self.filter),
            lambda: pads.dataset(path).take(self.rows),
        ]

    def check(self, name: str, jobs: Jobs) -> None:
        write, *reads = jobs
        write()
        expected = self.table, self.table.filter(self.filter), self.table.take(self.rows)
        if any(
            read().cast(want.schema) != want for read, want in zip(reads, expected, strict=True)
        ):
            raise SystemExit(f"{name} gave other rows")


def measure(work: Workload, folder: Path) -> dict[str, list[float]]:
    """For each contestant the bytes of its file, and then the seconds of each job."""
    lineup = {name: work.in_vxc(str(folder / name), *options) for name, options in OURS.items()}
    lineup["Vortex"] = work.in_vortex(str(folder / "Vortex"))
    lineup["Parquet"] = work.in_parquet(str(folder / "Parquet"))
    for name, jobs in lineup.items():
        work.check(name, jobs)
    each_job = zip(*lineup.values(), strict=True)
    seconds = [race(*jobs, turns=3, clock=time.process_time) for jobs in each_job]
    return {
        name: [(folder / name).stat().st_size, *(job[at] for job in seconds)]
        for at, name in enumerate(lineup)
    }


def main(paths: list[Path], folder: Path) -> None:
    use_cores(1)
    tables = []
    for path in paths:
        tables.append(measure(Workload.of(pq.read_table(path).combine_chunks()), folder))
        print_header(f"`{path.stem}`", "kB", *(f"{job}, ms" for job in JOBS))
        for name, (size, *seconds) in tables[-1].items():
            print_row(name, f"{size / 1e3:,.0f}", *(f"{each * 1e3:.1f}" for each in seconds))
    for peer in ("Vortex", "Parquet"):
        print_header(f"Beside {peer}", "size", *(f"{job}, times as fast" for job in JOBS))
        for name in OURS:
            size, *times = (
                geometric_mean(table[name][at] / table[peer][at] for table in tables)
                for at in range(1 + len(JOBS))
            )
            print_row(name, f"{size:.2f}", *(f"{1 / each:.2f}" for each in times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(path) for path in sys.argv[1:]], Path(scratch))
