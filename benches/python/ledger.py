"""A synthetic ledger: accounts in random order, and whole cents as `decimal(38,18)`."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc


def ledger(rows: int, accounts: int) -> pa.Table:
    def below(limit: int, seed: int) -> pa.Array:
        return pc.floor(pc.multiply(pc.random(rows, initializer=seed), limit)).cast(pa.int64())

    cents = pc.subtract(below(2_000_000, seed=1), 1_000_000).cast(pa.decimal128(19, 0))
    amounts = pc.multiply(cents, pa.scalar(Decimal("0.01"))).cast(pa.decimal128(38, 18))
    return pa.table({"account": below(accounts, seed=2), "amount": amounts})
