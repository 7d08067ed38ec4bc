"""Scans of a file on a web server that answers 20 ms late: the command beside vortex-data.

    python benches/python/remote.py target/release/vxc lineitem.vortex l_extendedprice

It needs Linux and `pip install vortex-data==0.97.0`, and prints a Markdown table. The command is
timed from its start until it has written an Arrow stream to nowhere. vortex-data is timed from
opening the file to the last Arrow batch, without starting Python. Peak memory is the process's.
"""

import argparse
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DELAY_SECONDS = 0.020
RUNS = 7
UPSTREAM = """
import sys, time, pyarrow, vortex, vortex.store
root, *columns = sys.argv[1:]
start = time.perf_counter()
store = vortex.store.HTTPStore.from_url(root, client_options={"allow_http": True})
file = vortex.open("file.vortex", store=store, without_segment_cache=True)
for batch in file.to_arrow(columns or None):
    pass
print(time.perf_counter() - start)
"""


class Server(ThreadingHTTPServer):
    """Serves one file under any name, and notes the size of each reply."""

    request_queue_size = 1024

    def __init__(self, path: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.path = path
        self.replies: list[int] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        size = self.server.path.stat().st_size
        first, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
        start = int(first) if first else max(0, size - int(last))
        end = min(size, int(last) + 1) if first and last else size
        time.sleep(DELAY_SECONDS)
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Length", str(end - start))
        self.send_header("Content-Range", f"bytes {start}-{end - 1}/{size}")
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.server.replies.append(end - start if self.command == "GET" else 0)
        if self.command == "GET":
            with self.server.path.open("rb") as file:
                self.connection.sendfile(file, start, end - start)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass


@dataclass(order=True)
class Run:
    seconds: float
    requests: int
    megabytes: float
    peak_megabytes: float


def run(server: Server, command: list[str], times_itself: bool) -> Run:
    server.replies.clear()
    start = time.perf_counter()
    stdout = subprocess.PIPE if times_itself else subprocess.DEVNULL
    with subprocess.Popen(command, stdout=stdout) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{command[0]} failed")
        if process.stdout:
            seconds = float(process.stdout.read())
    return Run(seconds, len(server.replies), sum(server.replies) / 1e6, usage.ru_maxrss / 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vxc", help="a release build of the command")
    parser.add_argument("file", type=Path, help="a Vortex file in the default edition")
    parser.add_argument("column", help="the column of the one-column scan")
    arguments = parser.parse_args()

    server = Server(arguments.file)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root = f"http://127.0.0.1:{server.server_port}"
    print("| Scan | Reader | Milliseconds | Requests | MB read | Peak MB |")
    print("|---|---|--:|--:|--:|--:|")
    for scan, columns in (("All", []), ("One column", [arguments.column])):
        ours = [arguments.vxc, "decompress", f"{root}/file.vortex", "-", "--format", "arrow"]
        ours += [f"--columns={column}" for column in columns]
        theirs = [sys.executable, "-c", UPSTREAM, root, *columns]
        pairs = [(run(server, ours, False), run(server, theirs, True)) for _ in range(RUNS)]
        for reader, runs in zip(("vxc", "vortex-data"), zip(*pairs, strict=True), strict=True):
            best, peak = min(runs), max(each.peak_megabytes for each in runs)
            figures = f"{best.seconds * 1e3:.0f} | {best.requests} | {best.megabytes:.1f}"
            print(f"| {scan} | {reader} | {figures} | {peak:.0f} |")


if __name__ == "__main__":
    main()
