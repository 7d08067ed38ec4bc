"""The examples of the manual run as they stand."""

import re
import subprocess
import sys
from pathlib import Path

import deltalake
import pyarrow as pa
import pyiceberg.table
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import vxc

PACKAGE = Path(__file__).parents[1]
AMOUNTS = pa.table({"day": [1, 1, 1], "amount": [10, 20, 30]})


@pytest.mark.parametrize("page", ["README.md", "../../README.md"])
def test_the_examples_run(examples, page, tmp_path):
    (tmp_path / "fixtures").symlink_to(PACKAGE.parents[1] / "fixtures")
    blocks = [block for block in examples(page) if "vxc.ray" not in block]
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def conversion(system, folders):
    """The manual's line for a system, which the refusal of each folder must give too."""
    (line,) = re.findall(rf"^\| {system} \| `(.*)` \|$", (PACKAGE / "README.md").read_text(), re.M)
    for folder in folders:
        with pytest.raises(NotImplementedError, match=re.escape(line)):
            vxc.convert(folder, "refused/")
    return line


def test_a_delta_table_converts_through_its_own_reader(here):
    deltalake.write_deltalake("delta", AMOUNTS, partition_by="day")
    deltalake.DeltaTable("delta").delete("amount = 30")
    line = conversion("Delta", ["delta", "delta/day=1", "delta/day=1/*.parquet"])
    exec(line, {"vxc": vxc, "deltalake": deltalake, "PATH": "delta", "OUT": "out"})
    assert vxc.dataset("out").sum("amount") == 30


def test_an_iceberg_table_converts_through_its_own_reader(here):
    catalog = SqlCatalog("test", uri="sqlite:///catalog.db", warehouse=here.as_uri())
    catalog.create_namespace("books")
    ledger = catalog.create_table("books.ledger", AMOUNTS.schema)
    ledger.append(AMOUNTS)
    ledger.delete("amount = 30")
    line = conversion("Iceberg", ["books/ledger", "books/ledger/data"])
    names = {"vxc": vxc, "pyiceberg": pyiceberg, "METADATA_JSON": ledger.metadata_location}
    exec(line, names | {"OUT": "out"})
    assert vxc.dataset("out").sum("amount") == 30


def test_the_refusal_of_a_ducklake_table_gives_the_manual_s_line(here):
    """DuckDB would download its extension, so the line is not run."""
    Path("lake/main/ledger").mkdir(parents=True)
    Path("lake/main/ledger/ducklake-0199a1b2-7c3d-7e4f-8a5b-6c7d8e9f0a1b.parquet").write_text(
        "PAR1"
    )
    conversion("DuckLake", ["lake/main/ledger"])
