"""Random filters give each engine the rows that it finds in the same table in memory."""

import operator
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial, reduce

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from polars.testing import assert_frame_equal

import vxc

CASES = 150
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture
def rng():
    return random.Random(2)


def tree(rng, leaf, combine, depth=3):
    if depth == 0 or rng.random() < 0.3:
        return leaf()
    return rng.choice(combine)(
        tree(rng, leaf, combine, depth - 1), tree(rng, leaf, combine, depth - 1)
    )


LOGIC = [operator.and_, operator.and_, operator.or_, lambda a, b: ~(a | b), lambda a, _: ~a]


def some_values(rng, table):
    name = rng.choice(table.column_names)
    values = table[name].drop_null()
    return name, values.take([rng.randrange(len(values)) for _ in range(3)]).combine_chunks()


def ids(table):
    return sorted(table["id"].to_pylist())


@pytest.mark.parametrize("wide", ["keep", "text"])
def test_pyarrow(rng, lake, wide):
    ledger = vxc.dataset(lake, wide)
    table = ledger.to_table()

    def leaf():
        name, values = some_values(rng, table)
        field, compare = pc.field(name), rng.choice(COMPARISONS)
        match = rng.choice([pc.starts_with, pc.ends_with, pc.match_substring])
        return rng.choice(
            [
                compare(field, values[0]),
                compare(field, values[1]),
                compare(pc.scalar(values[0]), field),
                field.isin(values),
                field.isin(pa.concat_arrays([values, pa.nulls(1, values.type)])),
                field.isin(values[:0]),
                field.is_null(nan_is_null=rng.random() < 0.3),
                field.is_valid(),
                pc.field("paid"),
                compare(pc.field("share"), rng.choice([0.1, 0.5, 2])),
                compare(pc.field("rate"), rng.choice([0, pa.scalar(0.1, pa.float32())])),
                compare(pc.field("count"), rng.choice([0.5, 2**40, Decimal("1.5")])),
                compare(pc.field("count") * 500, pc.field("id")),
                match(pc.field("account"), rng.choice(["a", "%", "_", "\\", "'", ""])),
            ]
        )

    for _ in range(CASES):
        filter = tree(rng, leaf, LOGIC)
        assert ids(ledger.to_table(["id"], filter)) == ids(table.filter(filter)), filter


def sql_condition(rng, table):
    def spelled(value):
        match value:
            case str():
                return "'" + value.replace("'", "''") + "'"
            case datetime():
                return f"timestamp '{value}'"
            case date():
                return f"date '{value}'"
            case float():
                return f"cast('{value}' as double)"
            case Decimal():
                return f"cast('{value:f}' as decimal(38, 18))"
        return str(value)

    def leaf():
        name, values = some_values(rng, table)
        a, b, c = map(spelled, values.to_pylist())
        symbol = rng.choice(["=", "<>", "<", "<=", ">", ">="])
        tests = [f"{symbol} {a}", f"in ({a}, {b}, {c})", f"between {a} and {b}", "is null"]
        others = ["account like 'a%'", '"count" * 500 > id']
        return rng.choice([*(f'"{name}" {test}' for test in tests), rng.choice(others)])

    return tree(rng, leaf, [form.format for form in ["({} and {})", "({} or {})", "not ({})"]])


def test_duckdb(rng, lake):
    ledger = vxc.dataset(lake, wide="text")
    table = ledger.to_table()
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.register("ours", ledger)
    connection.register("memory", table)
    for _ in range(CASES):
        condition = sql_condition(rng, table.drop_columns(["hash", "instant"]))
        ours, memory = (
            connection.sql(f"select id, wide from {name} where {condition} order by id").fetchall()
            for name in ["ours", "memory"]
        )
        assert ours == memory, condition
    assert ledger.to_duckdb(connection).count("*").fetchall() == [(len(table),)]


def test_datafusion(rng, lake):
    ledger = vxc.dataset(lake)
    table = ledger.to_table()
    context = datafusion.SessionContext()
    context.register_table("ours", ledger)
    # DataFusion orders NaN in one way itself, and in another through any pyarrow dataset.
    context.register_table("memory", pa.dataset.dataset(table))
    for _ in range(CASES):
        condition = sql_condition(rng, table.drop_columns(["hash", "instant", "wide"]))
        ours, memory = (
            context.sql(f"select id, wide from {name} where {condition} order by id").to_pydict()
            for name in ["ours", "memory"]
        )
        assert ours == memory, condition
    assert context.sql("select count(*) as n from ours").to_pydict() == {"n": [len(table)]}


def test_polars(rng, lake):
    table = vxc.read_table(lake, wide="text")
    ours, memory = vxc.scan_polars(lake, wide="text"), pl.LazyFrame(table)

    def leaf():
        name, values = some_values(rng, table)
        column, series = pl.col(name), pl.Series(values)
        a, b = (pl.lit(value, series.dtype) for value in series.head(2))
        closed = rng.choice(["both", "left", "right", "none"])
        return rng.choice(
            [
                rng.choice(COMPARISONS)(column, a),
                column.is_in(series.implode()),
                column.is_between(a, b, closed),
                column.is_in(series.extend_constant(None, 1).implode()),
                column.is_in(series.clear().implode()),
                column.is_null(),
                pl.col("paid"),
                rng.choice(COMPARISONS)(
                    pl.col(rng.choice(["share", "amount"])), rng.choice([0.1, 2])
                ),
                pl.col("account").str.starts_with(rng.choice(["a", "a%", "a_", "a\\", ""])),
                column.is_in(series.implode()).is_null(),
                pl.col("count") * 500 > pl.col("id"),
            ]
        )

    for _ in range(CASES):
        filter, limit = tree(rng, leaf, LOGIC), rng.randrange(1500)
        query = rng.choice(
            [
                lambda rows, filter, _: rows.filter(filter).select("id", "amount"),
                lambda rows, filter, _: rows.filter(filter).select(pl.len()),
                lambda rows, filter, limit: rows.head(limit).filter(filter),
                lambda rows, filter, limit: rows.filter(filter).head(limit),
            ]
        )
        assert_frame_equal(*(query(rows, filter, limit).collect() for rows in [ours, memory]))
    assert ours.select(pl.len()).collect().item() == len(table)


def test_engines_read_only_the_files_that_a_filter_leaves(tmp_path):
    vxc.write_dataset(pa.table({"day": [1, 2], "n": [10, 20]}), tmp_path, "day")
    ledger = vxc.dataset(tmp_path)
    frame = vxc.scan_polars(ledger)
    connection, context = duckdb.connect(), datafusion.SessionContext()
    connection.register("ledger", ledger)
    context.register_table("ledger", ledger)
    with open(ledger.files[0], "r+b") as ruled_out:
        ruled_out.write(bytes(64))
    with pytest.raises(OSError):
        ledger.to_table()

    query = "select n from ledger where day in (2, 4)"
    assert ledger.to_table(["n"], pc.field("day") > 1).to_pydict() == {"n": [20]}
    assert connection.sql(query).fetchall() == [(20,)]
    assert context.sql(query).to_pydict() == {"n": [20]}
    assert frame.filter(pl.col("day").is_in([2, 4])).collect()["n"].to_list() == [20]


TERMS = {
    "id": 7,
    "account": "cash",
    "amount": Decimal("0.08"),
    "rate": 1.5,
    "hash": b"a",
    "day": date(2024, 1, 2),
    "local": datetime(2024, 1, 31, 12),
    "instant": datetime(2024, 1, 31, 12, tzinfo=UTC),
    "paid": True,
}


@pytest.fixture
def scanned(monkeypatch):
    """The number of rows in each table that scans have given to Python."""
    counts, present = [], vxc._rows.present

    def counting(*arguments):
        table = present(*arguments)
        counts.append(table.num_rows)
        return table

    monkeypatch.setattr(vxc._rows, "present", counting)
    return counts


def test_the_scan_itself_applies_the_filters_of_each_engine(lake, scanned):
    """The forms in which pyarrow and Polars show their expressions are private, and may change."""
    ledger, frame = vxc.dataset(lake, "text"), vxc.scan_polars(lake, "text")
    connection = duckdb.connect()
    connection.register("ledger", ledger)
    chain = reduce(operator.or_, (pc.field("id") == n for n in range(2000)))
    queries = [
        partial(ledger.to_table, filter=filter)
        for filter in [
            *(pc.field(name) >= value for name, value in TERMS.items()),
            ~pc.field("account").isin(["cash"]) | pc.field("rate").is_null(),
            pc.match_substring(pc.field("account"), "%") & pc.field("paid"),
            chain,
        ]
    ]
    queries += [
        frame.filter(filter).collect
        for filter in [
            *(pl.col(name) >= value for name, value in TERMS.items()),
            ~pl.col("account").is_in(["cash"]) | pl.col("rate").is_null(),
            pl.col("account").str.ends_with("b") & pl.col("id").is_between(5, 900),
        ]
    ]
    queries.append(connection.sql("from ledger where id in (1, 7, 9) and rate < 9").fetchall)
    for at, query in enumerate(queries):
        scanned.clear()
        assert 0 < len(query()) == sum(scanned), at


def test_fields_of_structs_and_enums_are_filtered(tmp_path, scanned):
    level = pl.Enum(["low", "high"])
    frame = pl.DataFrame(
        {"fee": [{"n": 1}, None, {"n": 3}], "level": pl.Series(["high", "low", None], dtype=level)}
    )
    vxc.write_table(frame, path := tmp_path / "t.vortex")
    assert vxc.read_table(path, ["fee"], pc.field("fee", "n") > 1).num_rows == sum(scanned) == 1
    for filter in [pl.col("fee").struct.field("n") < 2, pl.col("level") > "low"]:
        assert_frame_equal(vxc.scan_polars(path).filter(filter).collect(), frame.head(1))
