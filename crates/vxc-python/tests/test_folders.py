"""A write to a folder neither loses nor doubles a row, and a dataset is one state of its files."""

import os
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vxc

pytestmark = pytest.mark.usefixtures("here")

FIRST = pa.table({"day": [1, 2], "amount": [10, 20]})
SECOND = pa.table({"day": [2, 3], "amount": [1, 2]})


def total(source="lake"):
    return vxc.dataset(source).sum("amount")


def test_a_second_write_must_say_whether_it_replaces_or_adds():
    vxc.write_dataset(FIRST, "lake", "day")
    with pytest.raises(FileExistsError, match=r"(?s)(?=.*overwrite=True)(?=.*file_name)"):
        vxc.write_dataset(SECOND, "lake", "day")
    assert total() == 30
    vxc.write_dataset(SECOND, "lake", "day", file_name="second.vortex")
    assert total() == 33
    vxc.write_dataset(SECOND, "lake", "day", overwrite=True)
    assert total() == 3


def test_a_name_replaces_all_of_its_files_however_the_folder_is_spelled(here):
    vxc.write_dataset(FIRST, "lake", "day", file_name="a.vortex")
    files = vxc.write_dataset(SECOND, here / "." / "lake", "day", file_name="a.vortex")
    assert total() == total(["lake", "./lake", here / "lake"]) == 3
    assert sorted(map(Path, files)) == sorted(here.glob("lake/*/*.vortex"))


@pytest.mark.parametrize("name", ["../up.vortex", "_hidden.vortex", "a.parquet"])
def test_a_name_that_no_dataset_would_find_is_refused(name):
    with pytest.raises(ValueError, match=name):
        vxc.write_dataset(FIRST, "lake", file_name=name)


def test_what_is_added_must_fit_the_keys_and_the_types():
    vxc.write_dataset(FIRST, "lake", "day")
    as_text = pa.table({"day": [3], "amount": ["x"]})
    for data, keys in [(SECOND, "amount"), (SECOND, ()), (as_text, "day")]:
        with pytest.raises(ValueError):
            vxc.write_dataset(data, "lake", keys, file_name="more.vortex")
    assert total() == 30


def test_a_dataset_is_not_written_into_itself():
    vxc.write_dataset(FIRST, "lake", "day")
    ledger = vxc.dataset("lake")
    for write in [
        lambda: vxc.write_dataset(ledger, "lake", "day"),
        lambda: vxc.write_dataset(ledger, "./lake", "day", file_name="copy.vortex"),
        lambda: vxc.write_dataset(ledger.scanner(filter="day = 1"), "lake/more"),
        lambda: vxc.write_table(ledger, "lake/all.vortex"),
    ]:
        with pytest.raises((ValueError, FileExistsError)):
            write()
        assert total() == 30


@pytest.mark.parametrize("keys", [(), "day"])
def test_no_rows_keep_their_schema(keys):
    vxc.write_dataset(FIRST.slice(0, 0), "lake", keys)
    assert vxc.read_table("lake").select(FIRST.column_names) == FIRST.slice(0, 0)
    vxc.write_dataset(FIRST, "lake", keys, file_name="more.vortex")
    assert vxc.read_table("lake").select(FIRST.column_names) == FIRST


def test_a_list_of_one_file_has_the_partition_columns():
    files = vxc.write_dataset(FIRST, "lake", "day")
    assert vxc.read_table(files[:1]).to_pylist() == [{"amount": 10, "day": 1}]


def test_a_polars_enum_as_a_key_keeps_its_order_or_is_refused():
    level = pl.Series("level", ["high", "low"], pl.Enum(["low", "high"]))
    try:
        vxc.write_dataset(pl.DataFrame([level, pl.Series("n", [1, 2])]), "lake", "level")
    except (ValueError, NotImplementedError) as refusal:
        assert "level" in str(refusal)
    else:
        assert vxc.scan_polars("lake").sort("level").collect()["n"].to_list() == [2, 1]


def test_files_that_are_replaced_under_a_dataset_are_an_error():
    def write(amount):
        rows = pa.table({"day": range(20), "amount": [amount] * 20})
        vxc.write_dataset(rows, "lake", "day", overwrite=True)

    write(1)
    ledger = vxc.dataset("lake")
    write(2)
    with pytest.raises(OSError):
        ledger.to_table()


def test_a_dataset_keeps_its_files_when_the_process_changes_folder():
    for place, amount in [("a", 1), ("b", 2)]:
        vxc.write_dataset(
            pa.table({"day": range(20), "amount": [amount] * 20}), f"{place}/t", "day"
        )
    os.chdir("a")
    ledger = vxc.dataset("t")
    os.chdir("../b")
    assert ledger.sum("amount") == 20


def test_a_folder_that_is_half_parquet_is_refused():
    vxc.write_dataset(FIRST, "lake")
    Path("lake/README.md").write_text("Notes")
    with pytest.warns(vxc.VxcWarning, match="README"):
        assert total() == 30
    pq.write_table(SECOND, "lake/more.parquet")
    with pytest.raises(ValueError, match=r"more\.parquet"):
        total()
