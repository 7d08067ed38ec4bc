"""Tables, which change by commits."""

import multiprocessing
import pickle
import shutil
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import datafusion
import deltalake
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import vxc

pytestmark = pytest.mark.usefixtures("here")

SCHEMA = pa.schema([("id", pa.int64()), ("day", pa.int64()), ("amount", pa.decimal256(76, 2))])


def entries(*rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def amounts(**options):
    rows = vxc.read_table("books", **options).to_pylist()
    return {row["id"]: row["amount"] for row in rows}


def test_each_change_is_a_version_that_stays_readable():
    vxc.append(entries((1, 1, 10), (2, 1, 20), (3, 2, 30)), "books", "day")
    between = datetime.now()
    vxc.append(entries((4, 2, 40)), "books", replace_where=pc.field("day") == 2)
    vxc.append(entries((2, 1, 25), (5, 3, 10**70)), "books", key="id")
    deleted = vxc.delete("books", "amount < 11")
    assert [amounts(as_of=version) for version in range(4)] == [
        {1: 10, 2: 20, 3: 30},
        {1: 10, 2: 20, 4: 40},
        {1: 10, 2: 25, 4: 40, 5: 10**70},
        {2: 25, 4: 40, 5: 10**70},
    ]
    assert amounts(as_of=between) == amounts(as_of=0)

    history = vxc.history("books")
    assert history[-1] == deleted
    assert [(each["operation"], each["totals"]["amount"]) for each in history] == [
        ("append", 60),
        ("replace", 10),
        ("upsert", 10**70 + 5),
        ("delete", -10),
    ]
    assert vxc.verify("books")["rows"] == 3


def test_a_job_with_an_id_runs_once():
    assert vxc.append(entries((1, 1, 10)), "books", id="monday")["committed"]
    assert not vxc.append(entries((1, 1, 10)), "books", id="monday")["committed"]
    assert vxc.dataset("books").count_rows() == 1


def test_what_does_not_fit_changes_nothing():
    def failing():
        yield from entries((2, 1, 20)).to_batches()
        raise KeyError("midway")

    row = entries((1, 1, 10))
    vxc.append(row, "books")
    noted = row.append_column("note", pa.array(["late"]))
    for kind, words, change in [
        (ValueError, "note", lambda: vxc.append(noted, "books")),
        (ValueError, "day", lambda: vxc.append(row, "books", replace_where="day = 2")),
        (ValueError, "both", lambda: vxc.append(row, "books", replace_where="true", key="id")),
        (ValueError, "append", lambda: vxc.write_dataset(row, "books", overwrite=True)),
        (ValueError, "append", lambda: vxc.write_table(row, "books/more.vortex")),
        (ValueError, "exactly", lambda: vxc.delete("books", pc.field("id") * 2 == 2)),
        (ValueError, "exactly", lambda: vxc.delete("books", (pc.field("id") > 0) & pc.field("x"))),
        (TypeError, "filter", lambda: vxc.delete("books", None)),
        (
            KeyError,
            "midway",
            lambda: vxc.append(pa.RecordBatchReader.from_batches(SCHEMA, failing()), "books"),
        ),
    ]:
        with pytest.raises(kind, match=words):
            change()
    assert (vxc.dataset("books").version, amounts()) == (0, {1: 10})
    vxc.append(noted, "books", add_columns=True)
    assert vxc.read_table("books")["note"].to_pylist() == [None, "late"]


def test_a_delete_removes_the_rows_that_pyarrow_would_choose(table):
    vxc.append(table, "all", "desk")
    for at, filter in enumerate(
        [
            pc.field("rate") > 0,
            ~(pc.field("share") <= 0.5),
            ~pc.field("account").isin(["cash", ""]) & (pc.field("amount") < Decimal("0.5")),
            pc.field("desk").is_null() | pc.field("paid"),
        ]
    ):
        shutil.copytree("all", copy := f"copy{at}")
        chosen = set(table.filter(filter)["id"].to_pylist())
        assert vxc.delete(copy, filter)["rows_removed"] == len(chosen) > 0
        assert set(vxc.read_table(copy)["id"].to_pylist()) == set(range(len(table))) - chosen


def test_optimize_merges_and_vacuum_removes():
    for id in [3, 1, 2]:
        vxc.append(entries((id, 1, id)), "books")
    assert vxc.optimize("books", sort_by="id")["files_removed"] == 3
    assert list(amounts()) == [1, 2, 3]
    assert vxc.vacuum("books")["files"] == 0
    assert vxc.vacuum("books", keep=timedelta(0))["files"] == 3
    assert len(list(Path("books").rglob("*.vortex"))) == 1
    with pytest.raises((ValueError, OSError), match="vacuum"):
        amounts(as_of=0)


def test_engines_stay_at_the_version_that_was_opened():
    vxc.append(entries((1, 1, 10), (2, 2, 20)), "books", "day")
    types = {"amount": "decimal(38,2)"}
    ledger, frame = vxc.dataset("books", types=types), vxc.scan_polars("books", types=types)
    context = datafusion.SessionContext()
    context.register_table("ledger", ledger)
    vxc.append(entries((3, 2, 1)), "books", replace_where="day = 2")

    query = "select sum(amount) as total from ledger where day >= 1"
    assert duckdb.connect().sql(query).fetchall() == [(30,)]
    assert context.sql(query).to_pydict() == {"total": [30]}
    assert frame.select(pl.sum("amount")).collect().item() == 30
    assert vxc.scan_polars("books", as_of=0, types=types).collect().equals(frame.collect())
    copy = pickle.loads(pickle.dumps(ledger))
    assert (copy.version, copy.sum("amount"), vxc.dataset("books").sum("amount")) == (0, 30, 11)


def append_three(writer):
    for turn in range(3):
        vxc.append(entries((3 * writer + turn, 1, 1)), "books")


def test_processes_append_at_once():
    with multiprocessing.get_context("fork").Pool(4) as pool:
        pool.map(append_three, range(4))
    assert (vxc.dataset("books").version, sorted(amounts())) == (11, list(range(12)))


def test_a_conflict_changes_nothing():
    def overtaken():
        yield from entries((1, 1, 11)).to_batches()
        vxc.append(pa.table({"other": ["schema"]}), "books")

    with pytest.raises((vxc.ConflictError, ValueError)):
        vxc.append(pa.RecordBatchReader.from_batches(SCHEMA, overtaken()), "books")
    assert vxc.read_table("books").to_pylist() == [{"other": "schema"}]


def assert_deltalake_lists_the_files(version):
    theirs = deltalake.DeltaTable("books", version=version).file_uris()
    ours = vxc.dataset("books", as_of=version).files
    assert sorted(Path(unquote(uri)) for uri in theirs) == sorted(
        Path(unquote(file)).resolve() for file in ours
    )


def test_deltalake_reads_the_log_and_its_checkpoints_and_refuses_to_write(table):
    vxc.append(table.slice(0, 100), "books", ["desk"])
    while not list(Path("books/_delta_log").glob("*.checkpoint.parquet")):
        version = vxc.dataset("books").version
        vxc.append(table.slice(100 + 5 * version, 5), "books")
        vxc.delete("books", f"id = {version}")
    newest = vxc.optimize("books")["version"]
    for version in range(newest + 1):
        assert_deltalake_lists_the_files(version)

    # Only a checkpoint is left of the earlier commits.
    vxc.vacuum("books", keep="0s")
    newest = vxc.dataset("books").version
    checkpoint = max(Path("books/_delta_log").glob("*.checkpoint.parquet"))
    for commit in Path("books/_delta_log").glob("0*.json"):
        if commit.name[:20] < checkpoint.name[:20]:
            commit.unlink()
    assert_deltalake_lists_the_files(newest)

    vxc.append(pa.table({"n": [1]}), "plain")
    with pytest.raises(deltalake.exceptions.DeltaError, match="feature"):
        deltalake.write_deltalake("plain", pa.table({"n": [2]}), mode="append")
    assert vxc.read_table("plain").to_pydict() == {"n": [1]}
