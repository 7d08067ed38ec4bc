import io
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as pads
import pytest

import vxc


def without_floats(table):
    return table.drop_columns(["rate", "share"]).sort_by("id")


@pytest.mark.filterwarnings("ignore:.*Vortex reads only from:vxc.VxcWarning")
@pytest.mark.parametrize("edition", [None, "core2025.05.0", "vxc2026.12.1", "vxc2027.01.0"])
@pytest.mark.parametrize("compact", [False, True])
def test_a_table_comes_back(table, tmp_path, edition, compact):
    vxc.write_table(table, tmp_path / "t.vortex", edition, compact)
    back = vxc.read_table(tmp_path / "t.vortex")
    assert back.schema == table.schema
    assert repr(back.to_pylist()) == repr(table.to_pylist())


def test_a_partitioned_table_comes_back(table, lake):
    assert without_floats(vxc.read_table(lake)) == without_floats(table)
    assert len(vxc.dataset(lake).files) == 4


def test_file_objects_are_written_and_read(table):
    file = io.BytesIO()
    vxc.write_table(table, file)
    assert vxc.read_table(file, ["wide"], "id < 3") == table.select(["wide"]).slice(0, 3)
    with pytest.raises(ValueError, match="no location"):
        pickle.dumps(vxc.dataset(file))


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda rows: duckdb.connect().from_arrow(pa.table(rows))]
)
def test_other_libraries_are_written_and_text_can_be_filtered(make, tmp_path):
    rows = {"n": [1, 2], "s": ["a", "a text of more than twelve bytes"]}
    vxc.write_table(make(rows), tmp_path / "t.vortex")
    back = vxc.read_table(tmp_path / "t.vortex")
    assert back.to_pydict() == rows
    assert back.filter(pc.field("n") == 1)["s"].to_pylist() == ["a"]


def test_the_methods_of_a_dataset_agree_with_pyarrow(table, tmp_path):
    table = without_floats(table)
    vxc.write_table(table, tmp_path / "t.vortex")
    pushed, kept_back = pc.field("count") > 1, pc.field("count") * 2 > pc.field("id") - 900
    right = pads.dataset(pa.table({"id": [3, 5], "note": ["x", "y"]}))
    for ask in [
        lambda rows: rows.take([5, 0, 5, 2999]),
        lambda rows: rows.take(pa.array([7, 1]), filter=kept_back),
        lambda rows: rows.head(7, filter=pushed),
        lambda rows: rows.head(7, columns=["day"], filter=kept_back),
        lambda rows: rows.head(0),
        lambda rows: rows.count_rows(filter=pushed & kept_back),
        lambda rows: rows.to_table(columns=[], filter=kept_back).num_rows,
        lambda rows: rows.to_table(columns={"twice": pc.field("id") * 2}, filter=pushed),
        lambda rows: rows.filter(pushed).filter(kept_back).to_table(),
        lambda rows: max(len(batch) for batch in rows.to_batches(batch_size=700)),
        lambda rows: sum(part.count_rows() for part in rows.get_fragments()),
        lambda rows: rows.sort_by([("id", "descending")]).head(2),
        lambda rows: rows.join(right, "id", join_type="inner").to_table().sort_by("id"),
    ]:
        assert ask(vxc.dataset(tmp_path / "t.vortex")) == ask(pads.dataset(table))


def test_pyarrow_s_own_scanner_explains_that_it_cannot_read(lake):
    with pytest.raises(OSError, match="to_reader"):
        pads.Scanner.from_dataset(vxc.dataset(lake)).to_table()


@pytest.mark.parametrize("wide", ["keep", "text"])
@pytest.mark.parametrize("filter", ["wide > 0", pc.field("count") * 1 > 0])
def test_totals_are_exact_past_256_bits(table, lake, wide, filter):
    column = "wide" if isinstance(filter, str) else "count"
    rows = [row for row in table.to_pylist() if (row[column] or 0) > 0]
    ledger = vxc.dataset(lake, wide)
    assert ledger.sum("wide", filter) == sum(int(row["wide"] or 0) for row in rows)
    totals = ledger.totals(by="desk", sum=["wide"], max=["id"], filter=filter)
    assert totals.column_names == ["desk", "rows", "sum_wide", "max_id"]
    for group in totals.to_pylist():
        own = [row for row in rows if row["desk"] == group["desk"]]
        assert (group["rows"], group["max_id"]) == (len(own), own[-1]["id"])
        assert int(group["sum_wide"]) == sum(int(row["wide"] or 0) for row in own)


def test_a_sum_of_no_values_is_none(lake):
    assert vxc.dataset(lake).sum("amount", "id < 0") is None


def test_the_command_reports_failure():
    command = [Path(sys.executable).with_name("vxc"), "sum", "missing.vortex", "x"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "missing.vortex" in done.stderr) == (1, True)


def test_a_filtered_dataset_pickles(lake):
    ledger = vxc.dataset(lake, "text").filter("id < 50").filter(pc.field("count") * 2 > 0)
    copy = pickle.loads(pickle.dumps(ledger))
    assert copy.count_rows() > 0
    assert without_floats(copy.to_table()) == without_floats(ledger.to_table())


def test_a_dataset_works_after_fork(lake):
    ledger = vxc.dataset(lake)
    want = ledger.sum("wide"), ledger.to_table(["id"])

    def compare():
        sys.exit((ledger.sum("wide"), ledger.to_table(["id"])) != want)

    child = multiprocessing.get_context("fork").Process(target=compare, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.fixture
def ctrl_c_is_heeded():
    """A shell starts background jobs, as these tests may be, with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_is_heeded")
def test_a_signal_ends_a_read_that_waits(table):
    release = threading.Event()

    class Stalled(io.BytesIO):
        def read(self, size):
            os.kill(os.getpid(), signal.SIGINT)
            release.wait(120)
            return super().read(size)

    file = Stalled()
    vxc.write_table(table, file)
    with pytest.raises(KeyboardInterrupt):
        vxc.read_table(file)
    release.set()


def test_a_failing_stream_keeps_its_exception_and_the_old_file(table, tmp_path):
    def batches():
        yield from table.to_batches()
        raise KeyError("midway")

    (tmp_path / "t.vortex").write_text("old")
    with pytest.raises(KeyError, match="midway"):
        stream = pa.RecordBatchReader.from_batches(table.schema, batches())
        vxc.write_table(stream, tmp_path / "t.vortex")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_errors_have_fitting_classes(table, lake, tmp_path):
    damaged = tmp_path / "damaged.vortex"
    vxc.write_table(table, damaged)
    content = bytearray(damaged.read_bytes())
    content[100] ^= 1
    damaged.write_bytes(content)
    intervals = pa.table({"x": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})
    for kind, words, fail in [
        (FileNotFoundError, "missing", lambda: vxc.dataset(tmp_path / "missing.vortex")),
        (OSError, "checksum", lambda: vxc.read_table(damaged)),
        (ValueError, "nope", lambda: vxc.read_table(lake, ["nope"])),
        (ValueError, "nope", lambda: vxc.read_table(lake, filter=pc.field("nope") > 1)),
        (ValueError, "amount", lambda: vxc.read_table(lake, filter="amount = 'x'")),
        (ValueError, "wide", lambda: vxc.dataset(lake, wide="float")),
        (ValueError, "edition", lambda: vxc.write_table(table, damaged, "next")),
        (IndexError, "3000", lambda: vxc.dataset(lake).take([3000])),
        (TypeError, "binary", lambda: vxc.dataset(io.StringIO())),
        (NotImplementedError, '"x"', lambda: vxc.write_table(intervals, damaged)),
    ]:
        with pytest.raises(kind, match=words):
            fail()


def test_warnings_point_at_the_caller(tmp_path):
    too_long = pa.array([Decimal(1000)], pa.decimal128(4, 0)).view(pa.decimal128(2, 0))
    with pytest.warns(vxc.VxcWarning, match="more digits") as caught:
        vxc.write_table(pa.table({"x": too_long}), tmp_path / "t.vortex")
    assert caught[0].filename == __file__


def test_the_rows_of_a_take_are_counted_without_columns(lake):
    for filter in [None, "id > 5", pc.field("id") * 2 > 10]:
        assert vxc.dataset(lake).take([1, 0], [], filter=filter).shape == (2, 0)


def test_a_repeated_name_is_tested_with_its_suffix(tmp_path):
    vxc.write_table(pa.table([[1, 2], [2, 1]], names=["a", "a"]), path := tmp_path / "t.vortex")
    for filter in ["a_2 = 1", pc.field("a_2") == 1, pc.field("a_2") * 1 == 1]:
        assert vxc.read_table(path, ["a"], filter).to_pydict() == {"a": [2]}
        assert vxc.dataset(path).sum("a_2", filter) == 1
    assert vxc.scan_polars(path).filter(pl.col("a_2") == 1).collect().rows() == [(2, 1)]


def test_rows_are_sorted_and_indexed_on_request(table, tmp_path):
    path, rows = tmp_path / "t.vortex", without_floats(table)
    vxc.write_table(rows, path, "vxc2027.01.0", sort_by="account", index=["wide"])
    ordered, wanted = rows.sort_by("account"), pc.field("wide") == rows["wide"].drop_null()[0]
    assert vxc.read_table(path) == ordered
    assert vxc.read_table(path, filter=wanted) == ordered.filter(wanted)
    with pytest.raises(ValueError, match=r"vxc2027\.01\.0"):
        vxc.write_table(rows, path, index="wide")


def test_a_stream_is_read_on_the_thread_of_the_caller(table):
    threads = set()

    def batches():
        for batch in table.to_batches(1000):
            threads.add(threading.current_thread())
            yield batch

    vxc.write_table(pa.RecordBatchReader.from_batches(table.schema, batches()), io.BytesIO())
    assert threads == {threading.current_thread()}


def test_polars_s_128_bit_integers_are_kept_or_refused_by_name(tmp_path):
    schema = {"n": pl.Int128, "list": pl.List(pl.UInt128)}
    frame = pl.DataFrame({"n": [-(10**37), None], "list": [[10**38 - 1], []]}, schema)
    vxc.write_table(frame, tmp_path / "t.vortex")
    assert vxc.read_table(tmp_path / "t.vortex").to_pylist() == frame.to_dicts()
    assert frame.schema == schema
    with pytest.raises(ValueError, match="'huge'"):
        vxc.write_table(pl.Series("huge", [2**127 - 1], pl.Int128).to_frame(), io.BytesIO())


def test_polars_s_string_views_are_totalled_under_any_filter(tmp_path):
    vxc.write_table(pl.DataFrame({"k": ["a", "b", "a"], "n": [1, 2, 3]}), tmp_path / "t.vortex")
    totals = vxc.dataset(tmp_path / "t.vortex").totals("k", "n", filter=pc.field("n") * 1 > 1)
    assert totals.to_pydict() == {"k": ["a", "b"], "rows": [1, 1], "sum_n": [3, 2]}
