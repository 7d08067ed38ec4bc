"""Random amounts of up to 256 bits, against Python's integers and fractions."""

import pickle
import random
from decimal import Decimal
from fractions import Fraction

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import vxc

UINT256 = {"ARROW:extension:name": "vxc.uint256", "ARROW:extension:metadata": ""}
TYPES = {"small": "decimal(38,0)", "money": "decimal(38,18)", "value": "text", "signed": "text"}


@pytest.fixture(scope="module")
def transfers():
    rng = random.Random(3)

    def below(limit):
        return None if rng.random() < 0.1 else rng.randrange(limit) >> rng.randrange(250)

    def signed(limit):
        return (n := below(limit)) and n * rng.choice([1, -1])

    edges = [0, 1, 9, 200, 255, 256, 2**128, 2**255, 2**256 - 1]
    return [
        {
            "id": id,
            "token": rng.choice("abc"),
            "value": edges[id] if id < len(edges) else below(2**256),
            "signed": signed(10**76),
            "small": rng.randrange(10**34),
            "money": Decimal(f"{rng.randrange(-(10**34), 10**34)}e-18"),
        }
        for id in range(500)
    ]


@pytest.fixture(scope="module")
def path(transfers, tmp_path_factory):
    schema = pa.schema(
        [
            ("id", pa.int64()),
            ("token", pa.string()),
            pa.field("value", pa.binary(32), metadata=UINT256),
            ("signed", pa.decimal256(76, 0)),
            pa.field("small", pa.binary(32), metadata=UINT256),
            ("money", pa.decimal256(76, 18)),
        ]
    )
    rows = [
        row | {name: row[name].to_bytes(32) for name in ["value", "small"] if row[name] is not None}
        for row in transfers
    ]
    path = tmp_path_factory.mktemp("wide") / "transfers.vortex"
    vxc.write_table(pa.Table.from_pylist(rows, schema), path, "vxc2027.01.0")
    return path


def values(rows, name, token=None):
    return [row[name] for row in rows if row[name] is not None and token in (None, row["token"])]


def exact_sum(numbers):
    return sum(map(Fraction, numbers))


@pytest.mark.parametrize("name", ["value", "signed"])
def test_duckdb_sums_orders_and_compares_bignums(transfers, path, name):
    connection = duckdb.connect()
    vxc.dataset(path, "bignum").to_duckdb(connection).create_view("t")
    known = values(transfers, name)

    def numbers(expression, rest=""):
        rows = connection.sql(f"select ({expression})::text from t {rest}").fetchall()
        return [int(text) for (text,) in rows if text is not None]

    assert numbers(name, f"order by t.{name}") == sorted(known)
    assert numbers(f"max({name}) - min({name}) + 1::bignum") == [max(known) - min(known) + 1]
    sums = [sum(values(transfers, name, token)) for token in "abc"]
    assert numbers(f"sum({name})", "group by token order by token") == sums
    for limit in known[:20]:
        above = numbers(name, f"where t.{name} > '{limit}'::bignum and id >= 0 order by id")
        assert above == [n for n in known if n > limit]
    [(money,)] = connection.sql("select sum(money) from t").fetchall()
    assert money == exact_sum(values(transfers, "money"))
    floats = f"select typeof(avg({name})), typeof(max({name} * 2)), typeof(max({name} / 2)) from t"
    assert connection.sql(floats).fetchall() == [("DOUBLE",) * 3]


def test_nested_columns_are_numbers_too(tmp_path):
    item = pa.field("n", pa.binary(32), metadata=UINT256)
    large = (2**255).to_bytes(32)
    schema = pa.schema(
        [
            ("logs", pa.list_(pa.struct([item]))),
            ("fees", pa.map_(pa.string(), item.with_name("value"))),
        ]
    )
    rows = {"logs": [None, [{"n": large}]], "fees": [[], [("gas", large)]]}
    vxc.write_table(pa.table(rows, schema), tmp_path / "t.vortex")
    ledger = vxc.dataset(tmp_path / "t.vortex", "bignum")
    query = "select logs[1].n::text, fees['gas']::text from ledger"
    assert duckdb.connect().sql(query).fetchall() == [(None, None), (str(2**255),) * 2]
    assert ledger.to_pandas().iloc[1].tolist() == [[{"n": 2**255}], [("gas", 2**255)]]


def test_types_give_native_decimals_to_both_engines(transfers, path):
    ledger, frame = vxc.dataset(path, types=TYPES), vxc.scan_polars(path, types=TYPES)
    limit = transfers[0]["small"]
    chosen = [row for row in transfers if row["small"] > limit]
    want = tuple(exact_sum(values(chosen, name)) for name in ["small", "money"])
    query = f"select sum(small), sum(money) from ledger where small > {limit}"
    assert duckdb.connect().sql(query).fetchall() == [want]
    above = frame.filter(pl.col("small") > Decimal(limit))
    assert above.select(pl.sum("small", "money")).collect().row(0) == want
    assert pickle.loads(pickle.dumps(ledger)).to_table() == ledger.to_table()
    texts = frame.select("value").drop_nulls().collect()["value"]
    assert [int(text) for text in texts] == values(transfers, "value")


def test_a_value_that_does_not_fit_is_named(path):
    narrow = TYPES | {"value": "decimal(38,0)"}
    with pytest.raises(ValueError, match=f'"value".*{2**128}'):
        vxc.read_table(path, types=narrow)
    assert vxc.read_table(path, ["value"], "id < 3", types=narrow)["value"].to_pylist() == [0, 1, 9]
    for types, named in [({"valu": "text"}, "valu"), ({"value": "huge"}, "huge")]:
        with pytest.raises(ValueError, match=named):
            vxc.dataset(path, types=types)


def test_the_error_for_a_wide_column_offers_numbers_before_text(path):
    ways = r'"signed": "decimal\(38,0\)".*wide="bignum".*wide="text".*not ordered as numbers'
    with pytest.raises(TypeError, match=ways):
        vxc.scan_polars(path)
    with pytest.raises(TypeError, match=ways):
        vxc.dataset(path).to_duckdb(duckdb.connect())
    with pytest.raises(TypeError, match="BIGNUM, which Polars lacks"):
        vxc.scan_polars(path, "bignum")


@pytest.mark.parametrize("wide", ["keep", "bignum"])
def test_pandas_gets_python_numbers(transfers, path, wide):
    frame = vxc.dataset(path, wide).to_pandas()
    assert frame.to_dict("records") == transfers
    assert frame["value"].dtype == object
    known = frame.dropna(subset="value")
    assert {type(value) for value in known["value"]} == {int}
    assert known.sort_values("value")["value"].tolist() == sorted(values(transfers, "value"))
    sums = {token: sum(values(transfers, "value", token)) for token in "abc"}
    assert known.groupby("token")["value"].sum().to_dict() == sums


def test_a_uint256_is_compared_with_numbers_and_as_text_with_text(transfers, path):
    known = values(transfers, "value")
    assert vxc.dataset(path).count_rows(pc.field("value") > 19) == sum(n > 19 for n in known)
    as_text = vxc.dataset(path, "text").count_rows(pc.field("value") > "19")
    assert as_text == sum(str(n) > "19" for n in known)


@pytest.mark.parametrize("wide", ["keep", "bignum", "text"])
def test_a_row_of_totals_has_numbers_throughout(transfers, path, wide):
    ledger = vxc.dataset(path, wide)
    names = ["value", "signed", "money"]
    totals = ledger.totals("token", names, names, names, names)
    assert totals.to_pandas().to_dict("records") == totals.to_pylist()
    for row in totals.to_pylist():
        for name, places in zip(names, [4, 4, 22], strict=True):
            own = values(transfers, name, row["token"])
            assert (row[f"min_{name}"], row[f"max_{name}"]) == (min(own), max(own))
            assert row[f"sum_{name}"] == exact_sum(own)
            error = Fraction(row[f"mean_{name}"]) - exact_sum(own) / len(own)
            assert abs(error) <= Fraction(1, 2 * 10**places)
    keys = ledger.totals(by="value")["value"].to_pylist()
    assert keys == [*sorted(set(values(transfers, "value"))), None]
