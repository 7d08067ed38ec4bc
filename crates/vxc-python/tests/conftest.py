import random
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import vxc

ROWS = 3000


@pytest.fixture(scope="session")
def table():
    """A synthetic ledger with nulls in all columns but `id`, and awkward values."""
    rng = random.Random(1)

    def column(values, type):
        return pa.array(
            [None if rng.random() < 0.1 else rng.choice(values) for _ in range(ROWS)], type
        )

    noon = datetime(2024, 1, 31, 12)
    moments = [noon + timedelta(hours=n, microseconds=n) for n in range(-20, 20)]
    return pa.table(
        {
            "id": pa.array(range(ROWS), pa.int64()),
            "count": column(range(-5, 6), pa.int32()),
            "account": column(["cash", "it's", "", "a%b", "a_b", "a\\b", "é", "0x61"], pa.string()),
            "amount": column(
                [Decimal(n).scaleb(-2) for n in range(-300, 300, 7)], pa.decimal128(38, 18)
            ),
            "wide": column(
                [Decimal(n * 10**73 + 1) for n in range(-99, 100, 9)], pa.decimal256(76, 0)
            ),
            "rate": column([0.0, -0.0, 0.1, 1.5, -2.0, float("nan"), float("inf")], pa.float64()),
            "share": column([0.1, 0.5, 2.0, float("nan")], pa.float32()),
            "paid": column([True, False], pa.bool_()),
            "hash": column([b"", b"a", b"\x00\xff", b"ab"], pa.binary()),
            "day": column([date(2024, 1, n) for n in range(1, 9)], pa.date32()),
            "local": column(moments, pa.timestamp("us")),
            "instant": column([m.replace(tzinfo=UTC) for m in moments], pa.timestamp("us", "UTC")),
            "desk": column(["fx", "rates", "a/b"], pa.string()),
        }
    )


@pytest.fixture(scope="session")
def lake(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    vxc.write_dataset(table, folder, partition_by=["desk"], edition="vxc2026.12.1")
    return folder


@pytest.fixture(scope="session")
def examples():
    """The Python examples of a page, given by its path from this package's folder."""

    def read(path):
        text = (Path(__file__).parents[1] / path).read_text()
        return re.findall(r"```python\n(.*?)```", text, re.DOTALL)

    return read


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Makes an empty folder the working one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
