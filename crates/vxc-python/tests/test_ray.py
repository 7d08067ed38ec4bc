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


@pytest.fixture
def killed_worker(tmp_path, monkeypatch):
    """One task dies once after it has written files, some in a partition that no retry has."""
    marker = tmp_path / "killed"

    class Dying(vxc.ray._Sink):
        def write(self, blocks, ctx):
            if ctx.task_idx != 1 or marker.exists():
                return super().write(blocks, ctx)
            marker.touch()
            rows = pa.concat_tables(blocks)
            at = rows.schema.get_field_index("desk")
            stray = rows.set_column(at, "desk", pa.array(["stray"] * len(rows)))
            super().write([rows, stray], ctx)
            os._exit(1)

    monkeypatch.setattr(vxc.ray, "_Sink", Dying)
    yield
    assert marker.exists()


@pytest.mark.usefixtures("killed_worker")
def test_an_append_is_one_commit_though_a_worker_is_killed(table, lake, place):
    books, options = place
    rows = vxc.ray.read(lake, override_num_blocks=4)
    commit = vxc.ray.append(rows, books, ["desk"], id="job", storage_options=options)
    assert (commit["version"], commit["rows_added"]) == (0, len(table))
    assert not vxc.ray.append(rows, books, id="job", storage_options=options)["committed"]

    first = vxc.ray.read(books, ["id"], storage_options=options)
    vxc.delete(books, "id >= 10", storage_options=options)
    assert sorted(row["id"] for row in first.take_all()) == table["id"].to_pylist()
    totals = vxc.ray.totals(books, sum="wide", as_of=0, storage_options=options)
    assert totals == vxc.dataset(lake).totals(sum="wide")


def test_an_append_replaces_rows_with_blocks_of_pandas_or_changes_nothing(tmp_path):
    import ray.data

    vxc.append(pa.table({"id": range(6), "n": [0] * 6}), tmp_path)
    rows = ray.data.range(4, override_num_blocks=2)
    new = rows.map_batches(lambda frame: frame.assign(n=1), batch_format="pandas")
    vxc.ray.append(new, tmp_path, key="id")
    with pytest.raises(Exception, match="id"):
        vxc.ray.append(new, tmp_path, replace_where=pc.field("id") < 2)
    ledger = vxc.dataset(tmp_path)
    assert (ledger.version, ledger.count_rows(), ledger.sum("n")) == (1, 6, 4)
    with pytest.raises(ValueError, match="append"):
        vxc.ray.write(new, tmp_path)


def test_a_write_adds_to_a_folder_and_no_rows_keep_their_schema(lake, here):
    for filter, count in [("id < 0", 0), ("id < 5", 5), ("id < 2", 7)]:
        vxc.ray.write(vxc.ray.read(lake, ["id", "desk"], filter), "./out", "desk")
        back = vxc.read_table("out")
        assert (back.column_names, back.num_rows) == (["id", "desk"], count)


def test_what_ray_exports_of_a_job_holds_no_secret(lake):
    from ray.data._internal.metadata_exporter import sanitize_for_struct

    with s3_server() as options:
        for write, folder in [(vxc.ray.write, "s3://bucket/a"), (vxc.ray.append, "s3://bucket/b")]:
            rows = vxc.ray.read(lake, ["id"])
            write(rows, folder, storage_options=options)
            back = vxc.ray.read(folder, storage_options=options)
            for job in [rows._write_ds, back]:
                exported = sanitize_for_struct(job._logical_plan.dag._get_args())
                assert options["secret_access_key"] not in repr([exported, job])


@pytest.mark.usefixtures("killed_worker")
def test_a_killed_writer_leaves_no_duplicates_and_totals_equal_the_command_s(table, lake, place):
    folder, options = place
    rows = vxc.ray.read(lake, override_num_blocks=4)
    vxc.ray.write(rows, folder, ["desk"], storage_options=options)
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


def test_the_example_runs(examples, here):
    first, *_, last = examples("README.md")
    exec(first + last, {})
    assert vxc.dataset("by_account").count_rows() == 3
