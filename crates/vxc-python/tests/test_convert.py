from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vxc

pytestmark = pytest.mark.usefixtures("here")


def test_the_flags_of_the_command_are_keywords():
    Path("t.txt").write_text("Report\n01|1.234,5\n02|NA\n03|-\n")
    flags = {"format": "csv", "separator": "|", "skip_lines": 1, "no_header": True, "trim": False}
    flags |= {"null": ["NA", "-"], "decimal_mark": "comma", "types": {"column_1": "text"}}
    assert vxc.convert("t.txt", "t.vortex", **flags)["rows"] == 3
    assert vxc.read_table("t.vortex").to_pydict() == {
        "column_1": ["01", "02", "03"],
        "column_2": [Decimal("1234.5"), None, None],
    }
    assert vxc.verify("t.vortex", "t.txt", **flags) == {"files": 1, "rows": 3}
    with pytest.raises(ValueError, match="seperator"):
        vxc.convert("t.txt", "t.vortex", seperator="|")


def test_a_tree_converts_once_and_is_proved():
    pq.write_to_dataset(pa.table({"day": [1, 2, 2], "n": [3, 2, 1]}), "lake", ["day"])
    assert vxc.convert(Path("lake"), Path("out"))["files"] == 2
    assert vxc.convert("lake", "out")["up_to_date"] == 2
    vxc.verify("out", against="lake")

    vxc.convert("lake", "sorted.vortex", sort_by="n")
    vxc.verify("sorted.vortex", against="lake", unordered=True)
    with pytest.raises(ValueError, match='"n"'):
        vxc.verify("sorted.vortex", against="lake")


def test_damage_is_found():
    vxc.write_table(pa.table({"n": range(1000)}), "t.vortex")
    with open("t.vortex", "r+b") as file:
        file.seek(8)
        file.write(b"damage")
    with pytest.raises(OSError, match="checksum"):
        vxc.verify("t.vortex")


def test_the_failure_of_a_tree_names_each_file():
    pq.write_to_dataset(pa.table({"n": [1]}), "lake")
    Path("lake/cut.parquet").write_text("PAR1")
    with pytest.raises((ValueError, OSError), match=r"cut\.parquet"):
        vxc.convert("lake", "out")
