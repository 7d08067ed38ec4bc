"""Reading, writing and exact totals on a Ray cluster. It needs the extra `vxc[ray]`.

Every node must see the same paths, and have the environment's settings for an object store.
"""

import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import ray
import ray.data
from ray.data.block import Block, BlockAccessor, BlockMetadata
from ray.data.datasource import Datasink, Datasource, ReadTask, WriteResult

from vxc import _native
from vxc._dataset import AsOf, Dataset, Types, open_rows
from vxc._files import Path, Source, StorageOptions, location
from vxc._rows import Filter, Rows, Wide
from vxc._scanner import Scanner
from vxc._table import AppendOptions, Commit, Condition, exact_predicate, open_table
from vxc._totals import Names, Query, as_list, report
from vxc._warnings import warn
from vxc._write import Data, Storage, native_schema, optional_list

__all__ = ["append", "read", "totals", "write"]

_Written = TypeVar("_Written")

# A task that totals takes about this much of the files, so that a lost one costs little.
_BYTES_PER_TASK = 1 << 30
# Ray sizes its tasks by the decoded bytes, which the tails of the files do not state.
_ASSUMED_COMPRESSION_RATIO = 5


def read(
    source: Source | Dataset,
    columns: list[str] | None = None,
    filter: Filter = None,
    wide: Wide = "keep",
    *,
    as_of: AsOf = None,
    types: Types = None,
    storage_options: StorageOptions = None,
    **ray_options: Any,
) -> ray.data.Dataset:
    """A Ray dataset whose tasks read parts of files. Other options go to `read_datasource`."""
    rows = open_rows(source, wide, as_of, types, storage_options).where(filter)
    tasks: ray.data.Dataset = ray.data.read_datasource(_VxcDatasource(rows, columns), **ray_options)
    return tasks


def write(
    ray_dataset: ray.data.Dataset,
    folder: Path,
    partition_by: Names = (),
    edition: str | None = None,
    compact: bool = False,
    *,
    sort_by: Names = (),
    index: Names = (),
    storage_options: StorageOptions = None,
    **ray_options: Any,
) -> None:
    """Adds a file for each task to each of its partitions. Other options go to `write_datasink`.

    Readers see all of the files or none, and a task that runs twice leaves its rows once.
    """
    target, job_id = location(folder, storage_options), uuid.uuid4().hex
    job = _native.FolderJob(target, job_id)
    keys, storage = as_list(partition_by), Storage.of(edition, compact, sort_by, index)
    storage = replace(storage, edition=job.begin(keys, storage))

    def write_task(tables: Iterator[pa.Table], task: int) -> list[tuple[list[str], list[str]]]:
        # Ray infers types for each block, and a file has one schema.
        runs = itertools.groupby(tables, key=lambda table: table.schema)
        return [
            job.write(Data(native_schema(schema), alike), f"{task:06}-{run:03}", keys, storage)
            for run, (schema, alike) in enumerate(runs)
        ]

    try:
        runs = [run for task in _Sink(write_task).run(ray_dataset, ray_options) for run in task]
        job.commit([path for paths, _ in runs for path in paths])
    except BaseException:
        job.abort()
        raise
    if not runs and (schema := _arrow_schema(ray_dataset)) is not None:
        # This leaves a file with the schema, unless the folder has others.
        no_rows, name = Data(native_schema(schema), []), f"empty-{job_id}.vortex"
        runs = [_native.write_folder(no_rows, target, keys, storage, name, False)]
    warn(dict.fromkeys(warning for _, warnings in runs for warning in warnings))


def append(
    ray_dataset: ray.data.Dataset,
    table: Path,
    partition_by: Names | None = None,
    *,
    replace_where: Condition | None = None,
    key: Names | None = None,
    id: str | None = None,
    add_columns: bool = False,
    sort_by: Names | None = None,
    index: Names | None = None,
    edition: str | None = None,
    compact: bool | None = None,
    storage_options: StorageOptions = None,
    **ray_options: Any,
) -> Commit:
    """`vxc.append` with files that the tasks write. Other options go to `write_datasink`.

    The job is one commit, whichever tasks fail or run twice.
    """
    target = open_table(table, storage_options)
    arrow_schema = _arrow_schema(ray_dataset)
    schema = target.schema() if arrow_schema is None else native_schema(arrow_schema)
    if schema is None:
        raise ValueError("a Ray dataset without rows or a schema cannot create a table")
    options = AppendOptions(
        optional_list(partition_by),
        Storage.of(edition, compact, sort_by, index),
        None if replace_where is None else exact_predicate(replace_where, target, schema),
        optional_list(key),
        id,
        add_columns,
    )
    with closing(target.begin(schema, options)) as pending:
        plan = pending.plan
        sink = _Sink(lambda tables, _: target.stage(plan, tables))
        return pending.commit([] if pending.is_done else sink.run(ray_dataset, ray_options))


def totals(
    source: Source | Dataset,
    by: Names = (),
    sum: Names = (),
    min: Names = (),
    max: Names = (),
    mean: Names = (),
    filter: Filter = None,
    wide: Wide = "keep",
    *,
    as_of: AsOf = None,
    types: Types = None,
    storage_options: StorageOptions = None,
) -> pa.Table:
    """`Dataset.totals` on all nodes. The caller merges their exact partial totals."""
    rows = open_rows(source, wide, as_of, types, storage_options).where(filter)
    query = Query.of(by, sum, min, max, mean)
    merged = query.empty(rows)
    for partial_totals in _partial_totals(rows, query):
        merged.merge(partial_totals)
    return report(merged, rows.wide)


def _partial_totals(rows: Rows, query: Query) -> Iterator[bytes]:
    if not ray.is_initialized():
        ray.init()
    cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
    splits = rows.splits(max(cores, rows.files.size() // _BYTES_PER_TASK))
    tasks = (_total_split.remote(split, query) for split in splits)
    # Few tasks run ahead of the merge, so that their results cannot pile up.
    running = list(itertools.islice(tasks, 2 * cores))
    while running:
        (done,), running = ray.wait(running)
        running += itertools.islice(tasks, 1)
        yield ray.get(done)


@ray.remote
def _total_split(split: Rows, query: Query) -> bytes:
    return query.run(split).serialize()


class _VxcDatasource(Datasource):
    def __init__(self, rows: Rows, columns: list[str] | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._rows = rows
        self._projection_map = None if columns is None else {name: name for name in columns}
        # Ray asks for the tasks several times. Its copies of this source share the splits.
        self._splits: dict[int, list[Rows]] = {}

    def get_name(self) -> str:
        return "Vxc"

    def supports_projection_pushdown(self) -> bool:
        return True

    def supports_predicate_pushdown(self) -> bool:
        return True

    def estimate_inmemory_data_size(self) -> int:
        return self._rows.files.size() * _ASSUMED_COMPRESSION_RATIO

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[ReadTask]:
        if parallelism not in self._splits:
            self._splits[parallelism] = self._rows.splits(parallelism)
        predicate, columns = self.get_current_predicate(), self._get_data_columns()
        filter = None if predicate is None else predicate.to_pyarrow()
        schema = Scanner(self._rows, columns).projected_schema
        tasks = []
        for split in self._splits[parallelism]:
            is_whole = filter is None and not split.filters
            metadata = BlockMetadata(
                num_rows=split.count() if is_whole else None,
                size_bytes=split.files.size() * _ASSUMED_COMPRESSION_RATIO,
                input_files=tuple(split.files.files()),
                exec_stats=None,
            )
            blocks = partial(_blocks, split, columns, filter)
            tasks.append(ReadTask(blocks, metadata, schema, per_task_row_limit))
        return tasks


def _blocks(split: Rows, columns: list[str] | None, filter: Filter) -> Iterator[pa.Table]:
    for batch in Scanner(split.where(filter), columns).to_batches():
        # Ray counts the rows of a block of no columns only once it has selected none itself.
        block = pa.Table.from_batches([batch])
        yield block if block.num_columns else BlockAccessor.for_block(block).select([])


def _arrow_schema(rows: ray.data.Dataset) -> pa.Schema | None:
    """That of the first block, which Ray may have to compute. None if there is none."""
    schema = rows.schema()
    if schema is None or not schema.names:
        return None
    if isinstance(schema.base_schema, pa.Schema):
        return schema.base_schema
    first = next(iter(rows.iter_batches(batch_size=None, batch_format="pyarrow")), None)
    return None if first is None else pa.table(first).schema


class _Sink(Datasink[_Written]):
    """Calls a function with the tables and the number of each task.

    Ray exports the fields of a sink that is a dataclass, so this is none.
    """

    def __init__(self, write_task: Callable[[Iterator[pa.Table], int], _Written]) -> None:
        self._write_task = write_task
        self._results: list[_Written] = []

    def run(self, rows: ray.data.Dataset, ray_options: dict[str, Any]) -> list[_Written]:
        """What the function returned, in the one attempt of each task that Ray accepted."""
        rows.write_datasink(self, **ray_options)
        return self._results

    def get_name(self) -> str:
        return "Vxc"

    def write(self, blocks: Iterable[Block], ctx: Any) -> _Written:
        tables = (BlockAccessor.for_block(block).to_arrow() for block in blocks)
        return self._write_task(filter(len, tables), ctx.task_idx)

    def on_write_complete(self, write_result: WriteResult[_Written]) -> None:
        self._results = write_result.write_returns
