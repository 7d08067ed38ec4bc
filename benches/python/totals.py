"""Grouped totals beside DuckDB on zstd Parquet, and their time as files multiply."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from ledger import ledger
from timing import print_header, print_row, race, use_cores

import vxc

ROWS = 10_000_000
ROWS_IN_SMALL_FILE = 100


def our_totals(source: Path) -> pa.Table:
    return vxc.dataset(source).totals(by=["account"], sum=["amount"])


def duckdb_totals(connection: duckdb.DuckDBPyConnection, source: Path) -> pa.Table:
    totals = connection.read_parquet(str(source)).aggregate("account, count(*), sum(amount)")
    return totals.order("account").to_arrow_table()


def beside_duckdb(folder: Path) -> None:
    print_header("Keys", "Cores", "vxc, ms", "DuckDB, ms", "Times as fast")
    vortex, parquet = folder / "ledger.vortex", folder / "ledger.parquet"
    for keys in (1_000, 1_000_000):
        table = ledger(ROWS, keys)
        vxc.write_table(table, vortex)
        pq.write_table(table, parquet, compression="zstd")
        for cores in (1, 2):
            use_cores(cores)
            connection = duckdb.connect(
                config={"threads": cores, "autoinstall_known_extensions": False}
            )
            ours, theirs = partial(our_totals, vortex), partial(duckdb_totals, connection, parquet)
            expected = theirs()
            if ours().rename_columns(expected.column_names).cast(expected.schema) != expected:
                raise SystemExit("the totals differ")
            we, they = race(ours, theirs)
            print_row(
                f"{keys:,}", cores, f"{we * 1e3:.0f}", f"{they * 1e3:.0f}", f"{they / we:.2f}"
            )


def by_file_count(folder: Path) -> None:
    print_header("Cores", "1,000 files, ms", "10,000 files, ms", "Times the time")
    jobs = []
    for files in (1_000, 10_000):
        rows, lake = files * ROWS_IN_SMALL_FILE, folder / str(files)
        days = pa.array(row // ROWS_IN_SMALL_FILE for row in range(rows))
        table = ledger(rows, accounts=200).append_column("day", days)
        vxc.write_dataset(table, lake, partition_by=["day"])
        jobs.append(partial(our_totals, lake))
    for cores in (1, 2):
        use_cores(cores)
        few, many = race(*jobs)
        print_row(cores, f"{few * 1e3:.0f}", f"{many * 1e3:.0f}", f"{many / few:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        beside_duckdb(Path(scratch))
        by_file_count(Path(scratch))
