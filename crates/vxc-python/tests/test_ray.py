import csv
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from loopback import ray_cluster, s3_server

import vxc

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("cluster")]


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(nodes=2):
        yield


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    """An empty folder and its storage options."""
    if request.param == "folder":
        yield str(tmp_path / "out"), {}
    else:
        with s3_server() as options:
            yield "s3://bucket/out", options


def test_one_file_is_read_by_several_tasks_with_pushdown(tmp_path):
    from ray.data.expressions import col

    numbers = pa.array(range(200_000))
    vxc.write_table(
        pa.table({"n": numbers, "twice": pc.multiply(numbers, 2)}), tmp_path / "t.vortex"
    )
    rows = vxc.ray.read(tmp_path / "t.vortex", override_num_blocks=4)
    assert len(rows._logical_plan.dag.datasource.get_read_tasks(4)) > 1
    assert (rows.count(), rows.sum("n")) == (len(numbers), pc.sum(numbers).as_py())
    assert rows.filter(expr=col("n") == 7).select_columns(["twice"]).take_all() == [{"twice": 14}]
    assert rows.filter(expr=col("n") * 2 < 3).count() == 2
    assert vxc.ray.read(tmp_path / "t.vortex", filter="n < 0").take_all() == []


def test_a_killed_writer_leaves_no_duplicates_and_totals_equal_the_command_s(
    table, lake, place, tmp_path
):
    folder, options = place
    marker = tmp_path / "killed"

    class Dying(vxc.ray._VxcDatasink):
        """Dies once after it has written files, some in a partition that no retry has."""

        def write(self, blocks, ctx):
            if ctx.task_idx != 1 or marker.exists():
                return super().write(blocks, ctx)
            marker.touch()
            rows = pa.concat_tables(blocks)
            at = rows.schema.get_field_index("desk")
            stray = rows.set_column(at, "desk", pa.array(["stray"] * len(rows)))
            super().write([rows, stray], ctx)
            os._exit(1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vxc.ray, "_VxcDatasink", Dying)
        rows = vxc.ray.read(lake, override_num_blocks=4)
        vxc.ray.write(rows, folder, ["desk"], storage_options=options)
    assert marker.exists()
    back = vxc.ray.read(folder, ["id"], storage_options=options).take_all()
    assert sorted(row["id"] for row in back) == table["id"].to_pylist()

    totals = vxc.ray.totals(
        folder, "desk", "wide", mean="wide", wide="text", storage_options=options
    )
    command = [Path(sys.executable).with_name("vxc"), "totals", folder, "--by", "desk"]
    settings = os.environ | {f"AWS_{key.upper()}": value for key, value in options.items()}
    printed = subprocess.check_output(
        [*command, "--sum", "wide", "--mean", "wide"], env=settings, text=True
    )
    spelled = [{key: str(value or "") for key, value in row.items()} for row in totals.to_pylist()]
    assert spelled == list(csv.DictReader(printed.splitlines()))


def test_a_failed_write_leaves_no_file(lake, tmp_path):
    def fail_late(batch):
        if batch["desk"][0].as_py() == "rates":
            raise KeyError("late")
        return batch

    rows = vxc.ray.read(lake, override_num_blocks=4)
    rows = rows.map_batches(fail_late, batch_format="pyarrow", batch_size=None)
    with pytest.raises(Exception, match="late"):
        vxc.ray.write(rows, tmp_path, concurrency=1)
    assert not list(tmp_path.rglob("*.vortex"))


def test_the_example_runs(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, *_, last = examples("README.md")
    exec(first + last, {})
    assert vxc.dataset("by_account").count_rows() == 3
