"""Reading, writing and exact totals on a Ray cluster. It needs the extra `vxc[ray]`.

Every node must see the same paths, and have the environment's settings for an object store.
"""

import itertools
import os
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import ray
import ray.data
from ray.data.block import Block, BlockAccessor, BlockMetadata
from ray.data.datasource import Datasink, Datasource, ReadTask, WriteResult

from vxc._dataset import Dataset, open_rows
from vxc._files import Path, Source, StorageOptions, location
from vxc._rows import Filter, Rows, Wide
from vxc._scanner import Scanner
from vxc._totals import Names, Query, as_list
from vxc._warnings import warn
from vxc._write import writer_for

__all__ = ["read", "totals", "write"]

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
    storage_options: StorageOptions = None,
    **ray_options: Any,
) -> ray.data.Dataset:
    """A Ray dataset whose tasks read parts of files. Other options go to `read_datasource`."""
    rows = open_rows(source, wide, storage_options).where(filter)
    tasks: ray.data.Dataset = ray.data.read_datasource(_VxcDatasource(rows, columns), **ray_options)
    return tasks


def write(
    ray_dataset: ray.data.Dataset,
    folder: Path,
    partition_by: Names = (),
    edition: str | None = None,
    compact: bool = False,
    *,
    storage_options: StorageOptions = None,
    **ray_options: Any,
) -> None:
    """Adds a file for each task to each of its partitions. Other options go to `write_datasink`.

    A task that runs twice leaves its rows once, and a write that fails removes its files.
    """
    text = os.fspath(folder)
    sink = _VxcDatasink(
        # A worker's own folder may be another.
        text if "://" in text else os.path.abspath(text),
        dict(storage_options or {}),
        as_list(partition_by),
        edition,
        compact,
        prefix=f"part-{uuid.uuid4().hex}-",
    )
    ray_dataset.write_datasink(sink, **ray_options)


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
    storage_options: StorageOptions = None,
) -> pa.Table:
    """`Dataset.totals` on all nodes. The caller merges their exact partial totals."""
    rows = open_rows(source, wide, storage_options).where(filter)
    query = Query.of(by, sum, min, max, mean)
    merged = query.empty(rows)
    for partial_totals in _partial_totals(rows, query):
        merged.merge(partial_totals)
    return rows.present(merged.finish())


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
            is_whole = filter is None and not split.conditions and split.remainder is None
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


@dataclass(frozen=True)
class _Written:
    files: list[str]
    warnings: list[str]


@dataclass
class _VxcDatasink(Datasink[_Written]):
    folder: str
    storage_options: dict[str, str]
    partition_by: list[str]
    edition: str | None
    compact: bool
    # The names of this write's files start with it, and no others do.
    prefix: str

    def write(self, blocks: Iterable[Block], ctx: Any) -> _Written:
        tables = (BlockAccessor.for_block(block).to_arrow() for block in blocks)
        files: list[str] = []
        warnings: list[str] = []
        # Ray infers types for each block, and a file has one schema.
        runs = itertools.groupby(filter(len, tables), key=lambda table: table.schema)
        for run, (schema, alike) in enumerate(runs):
            written, warned = writer_for(schema, self.edition, self.compact).write_partitions(
                alike,
                location(self.folder, self.storage_options),
                self.partition_by,
                f"{self.prefix}{ctx.task_idx:06}-{run:03}.vortex",
            )
            files += map(str, written)
            warnings += warned
        return _Written(files, warnings)

    def on_write_complete(self, write_result: WriteResult[_Written]) -> None:
        results = write_result.write_returns
        # A second attempt replaces the first one's files, but need not have the same partitions.
        self._remove_all_but({file for result in results for file in result.files})
        warn(dict.fromkeys(warning for result in results for warning in result.warnings))

    def on_write_failed(self, error: Exception) -> None:
        self._remove_all_but(set())

    def _remove_all_but(self, kept: set[str]) -> None:
        found = location(self.folder, self.storage_options).files()
        for file in found:
            if file.name.startswith(self.prefix) and str(file) not in kept:
                file.remove()
