"""`vxc.ray.totals` on a cluster of so many workers. It must run without a network:

unshare --net sh -c 'ip link set lo up && python benches/python/ray_totals.py 2'
"""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from ledger import ledger
from timing import race

import vxc

FILES, ROWS_IN_FILE, ACCOUNTS = 40, 5_000_000, 1_000
LOOPBACK = Path(__file__).parents[2] / "crates/vxc-python/tests/loopback.py"


def main(workers: int, lake: Path) -> None:
    table = ledger(ROWS_IN_FILE, ACCOUNTS)
    for index in range(FILES):
        vxc.write_table(table, lake / f"{index}.vortex")
    command = [sys.executable, "-m", "vxc", "totals", str(lake), "--by=account", "--sum=amount"]
    expected = subprocess.check_output(command, text=True).splitlines()[1:]

    with runpy.run_path(str(LOOPBACK))["ray_cluster"](workers):
        from vxc.ray import totals

        rows = totals(lake, by=["account"], sum=["amount"]).to_pylist()
        if [f"{row['account']},{row['rows']},{row['sum_amount']:f}" for row in rows] != expected:
            raise SystemExit("the totals differ from the command's")
        [seconds] = race(lambda: totals(lake, by=["account"], sum=["amount"]))
    print(f"{FILES * ROWS_IN_FILE:,} rows on {workers} workers: {seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]), Path(scratch))
