"""Secrets and rows that were not chosen appear nowhere, and users' text stays text."""

import http.server
import pickle
import threading
import traceback

import polars as pl
import pyarrow as pa
import pytest

import vxc

SECRET = "hunter2"


@pytest.fixture
def address(tmp_path):
    """A web server with one Vortex file, `t.vortex`."""
    vxc.write_table(pa.table({"n": [1, 2]}), tmp_path / "t.vortex")
    content = (tmp_path / "t.vortex").read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/t.vortex"):
                return self.send_error(404)
            first, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
            start = int(first) if first else max(len(content) - int(last), 0)
            part = content[start : int(last) + 1 if first and last else None]
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("Content-Length", len(part))
            self.send_header(
                "Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(content)}"
            )
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(part)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_dataset_shows_no_credential(address):
    ledger = vxc.dataset(f"http://user:{SECRET}@{address}/t.vortex?sig={SECRET}")
    for each in [ledger, pickle.loads(pickle.dumps(ledger))]:
        assert each.sum("n") == 3
        shown = [each, each._repr_html_(), each.files, vars(each), vars(each.scanner())]
        assert address in repr(each) and SECRET not in repr(shown)


def test_an_error_shows_no_credential(address):
    store = {"endpoint": f"http://{address}", "access_key_id": "id", "secret_access_key": SECRET}
    for source, options in [
        (f"http://user:{SECRET}@{address}/missing.vortex?sig={SECRET}", None),
        (f"http://user:{SECRET}@[{address}/t.vortex?sig={SECRET}", None),
        ("s3://bucket/missing", store | {"region": "us-east-1"}),
    ]:
        for call in [vxc.dataset, vxc.history, vxc.verify]:
            with pytest.raises((OSError, ValueError, NotImplementedError)) as caught:
                call(source, storage_options=options)
            assert SECRET not in "".join(traceback.format_exception(caught.value))


def held(table):
    buffers = (
        part for column in table.columns for chunk in column.chunks for part in chunk.buffers()
    )
    return b"".join(buffer.to_pybytes() for buffer in buffers if buffer)


def test_text_under_a_null_is_in_no_file_and_no_buffer(tmp_path):
    texts = ["shown to everybody", f"{SECRET} is for nobody"]
    frame = pl.DataFrame({"struct": [{"text": t} for t in texts], "list": [[t] for t in texts]})
    masked = frame.select(pl.when(pl.int_range(pl.len()) == 0).then(pl.all()).name.keep())
    vxc.write_table(masked, tmp_path / "t.vortex")
    back = vxc.read_table(tmp_path / "t.vortex")
    assert back.to_pylist() == masked.to_dicts()
    assert SECRET.encode() not in held(back) + (tmp_path / "t.vortex").read_bytes()


def test_a_filtered_copy_holds_no_other_category(tmp_path):
    clients = pa.DictionaryArray.from_arrays([0, 1], ["alice", SECRET], ordered=True)
    vxc.write_table(pa.table({"client": clients}), tmp_path / "all.vortex")
    chosen = vxc.dataset(tmp_path / "all.vortex").filter("client = 'alice'")
    vxc.write_table(chosen, tmp_path / "alice.vortex")
    back = vxc.read_table(tmp_path / "alice.vortex")
    assert back["client"].chunk(0).dictionary.to_pylist() == ["alice"]


def test_a_dataset_is_described_with_its_text_escaped(tmp_path):
    name, folder = "<script>\x1b[2J", tmp_path / "<u>"
    vxc.append(pa.table({name: [1, 2], "s": [{"<i>": 1}] * 2}), folder)
    ledger = vxc.dataset(folder)
    assert repr(ledger).splitlines()[:3] == [
        f"vxc.Dataset of {folder}",
        "version 0, 2 rows, 1 file",
        f"  {name!r}: int64",
    ]
    html = ledger._repr_html_()
    assert "&lt;script&gt;" in html and "version 0, 2 rows" in html
    assert not any(text in html for text in ["<script>", "<u>", "<i>", "\x1b"])
    assert "2 rows before its filter" in repr(ledger.filter("false"))
