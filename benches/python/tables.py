"""Tables of a synthetic ledger: requests for a total, opening a long log, and changes.

    python benches/python/tables.py [--scale 0.01]

It needs `minio` on the PATH, and `pip install deltalake`.
"""

import argparse
import itertools
import re
import runpy
import socket
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
from ledger import ledger
from timing import print_header, print_row, race

import vxc

LOOPBACK = Path(__file__).parents[2] / "crates/vxc-python/tests/loopback.py"
REQUEST_LINE = re.compile(rb"(?:GET|HEAD|PUT|POST|DELETE) /\S* HTTP/1\.1\r\n")


def on_day(day: int, rows: pa.Table) -> pa.Table:
    return rows.append_column("day", pa.repeat(day, len(rows)))


@contextmanager
def counting_proxy(endpoint: str, requests: list[bytes]) -> Iterator[str]:
    """Yields the URL of a proxy that notes the first line of each request."""
    host, port = endpoint.removeprefix("http://").split(":")

    def relay(source: socket.socket, target: socket.socket, lines: list[bytes]) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                lines += REQUEST_LINE.findall(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection((host, int(port))) as store:
                threading.Thread(target=relay, args=(store, self.request, []), daemon=True).start()
                relay(self.request, store, requests)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


def total_by_day(days: int, accounts: int) -> None:
    """One commit for each day, with a file for each account."""
    rows, books = ledger(20 * accounts, accounts), "s3://bucket/books"
    requests: list[bytes] = []
    with runpy.run_path(str(LOOPBACK))["s3_server"]() as store:
        for day in range(days):
            vxc.append(on_day(day, rows), books, ["day", "account"], storage_options=store)
        with counting_proxy(store["endpoint"], requests) as endpoint:
            table = vxc.dataset(books, storage_options=store | {"endpoint": endpoint})
            totals = table.totals(by="day", sum="amount")
    if totals["sum_amount"].to_pylist() != [sum(rows["amount"].to_pylist())] * days:
        raise SystemExit("the totals are wrong")
    print(f"A total by day over {len(table.files):,} files on S3: {len(requests)} requests")


def opening(folder: Path, commits: int, live_files: int) -> None:
    """Each commit replaces the one file of a day."""
    rows, lengths = ledger(100, accounts=10), (commits // 10, commits)
    for length in lengths:
        for commit in range(length):
            day = commit % live_files
            vxc.append(on_day(day, rows), folder / str(length), "day", replace_where=f"day = {day}")
    short, long = race(*(partial(vxc.dataset, folder / str(n)) for n in lengths), turns=25)
    print_header("Commits", "Live files", "Opening, ms", "Times the time")
    for length, seconds in zip(lengths, (short, long), strict=True):
        files = len(vxc.dataset(folder / str(length)).files)
        print_row(f"{length:,}", files, f"{seconds * 1e3:.2f}", f"{seconds / short:.2f}")


def beside_deltalake(folder: Path, days: int, rows_a_day: int) -> None:
    rows, ours, theirs = ledger(rows_a_day, accounts=1000), folder / "ours", folder / "theirs"
    our_days, their_days = itertools.count(), itertools.count()
    our_accounts, their_accounts = itertools.count(), itertools.count()

    def our_append() -> None:
        vxc.append(on_day(next(our_days), rows), ours, "day")

    def their_append() -> None:
        data = on_day(next(their_days), rows)
        deltalake.write_deltalake(theirs, data, partition_by="day", mode="append")

    def our_delete() -> None:
        vxc.delete(ours, f"account = {next(our_accounts)}")

    def their_delete() -> None:
        deltalake.DeltaTable(theirs).delete(f"account = {next(their_accounts)}")

    race(our_append, their_append, turns=days)
    print_header(f"{days} days of {rows_a_day:,} rows", "vxc, ms", "deltalake, ms", "Times as fast")
    for change, jobs in [
        ("Append a day", (our_append, their_append)),
        ("Delete an account", (our_delete, their_delete)),
    ]:
        we, they = race(*jobs)
        print_row(change, f"{we * 1e3:.0f}", f"{they * 1e3:.0f}", f"{they / we:.2f}")
    left = pa.table(deltalake.DeltaTable(theirs).scan())
    if vxc.dataset(ours).sum("amount") != pc.sum(left["amount"]).as_py():
        raise SystemExit("the tables differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full size")
    scale = parser.parse_args().scale
    total_by_day(days=100, accounts=round(100 * scale))
    with tempfile.TemporaryDirectory() as scratch:
        opening(Path(scratch), commits=round(10_000 * scale), live_files=round(100 * scale))
        beside_deltalake(Path(scratch), days=30, rows_a_day=round(100_000 * scale))


if __name__ == "__main__":
    main()
