"""What pandas records beside a frame stays true."""

import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import vxc

pytestmark = pytest.mark.usefixtures("here")

LARGE = 10**18
LABELLED = pd.DataFrame({"n": pd.array([3, 2, 1], "Int64")}, index=pd.RangeIndex(10, 13))


def command(*arguments):
    subprocess.run([sys.executable, "-m", "vxc", *arguments], check=True)


def test_a_frame_comes_back():
    vxc.write_table(LABELLED, "t.vortex")
    pd.testing.assert_frame_equal(vxc.read_table("t.vortex").to_pandas(), LABELLED)
    pd.testing.assert_frame_equal(vxc.dataset("t.vortex").to_pandas(), LABELLED)


@pytest.mark.parametrize("kind", ["folder", "table"])
def test_nullable_integers_of_two_frames_stay_exact(kind):
    for name, values in [("a.vortex", [LARGE + 1, None]), ("b.vortex", [LARGE + 3])]:
        frame = pd.DataFrame({"n": pd.array(values, "Int64")})
        if kind == "table":
            vxc.append(frame, "lake")
        else:
            vxc.write_dataset(frame, "lake", file_name=name)
    back = vxc.read_table("lake").to_pandas()["n"]
    assert (back.dtype, sorted(back.dropna())) == ("Int64", [LARGE + 1, LARGE + 3])


def test_integers_beside_nulls_never_become_floats():
    rows = pa.table({"n": [LARGE + 1, None], "list": [[LARGE + 1, None], None]})
    vxc.write_table(rows, "t.vortex")
    frame = vxc.dataset("t.vortex").to_pandas()
    assert (list(frame["n"]), list(frame["list"][0])) == ([LARGE + 1, None],) * 2


def test_labels_do_not_land_on_other_rows():
    vxc.write_table(LABELLED, "t.vortex")
    vxc.write_table(LABELLED, "sorted.vortex", sort_by="n")
    vxc.write_dataset(LABELLED.assign(k=[2, 1, 0]), "lake", "k")
    command("decompress", "t.vortex", "rows.parquet", "--rows", "2,1,0")
    ledger = vxc.dataset("t.vortex")
    for reordered in [
        ledger.take([2, 1, 0]),
        ledger.take([2, 1, 0], filter=pc.field("n") * 1 > 0),
        ledger.sort_by("n").to_table(),
        vxc.read_table("sorted.vortex"),
        vxc.read_table("lake"),
        pq.read_table("rows.parquet"),
    ]:
        assert reordered.to_pandas()["n"].to_dict() == {0: 1, 1: 2, 2: 3}


def test_a_column_of_another_type_can_be_read():
    LABELLED.to_parquet("t.parquet")
    vxc.write_table(LABELLED, "t.vortex")
    vxc.convert("t.parquet", "text.vortex", types={"n": "text"})
    for table in [vxc.read_table("text.vortex"), vxc.read_table("t.vortex", types={"n": "text"})]:
        assert table.to_pandas()["n"].to_dict() == {10: "3", 11: "2", 12: "1"}
