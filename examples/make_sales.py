"""Makes sales.parquet from a fixed seed. One sale in fifty has no amount."""

import datetime
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

CENTS = {"oak": 5490, "ash": 4750, "maple": 6125, "walnut": 8999, "beech": 3980, "cherry": 7250}
ROWS = 2000

rng = random.Random(1)
products = rng.choices(list(CENTS), weights=[8, 5, 3, 2, 4, 1], k=ROWS)
days = sorted(datetime.date(2025, 1, 1) + datetime.timedelta(rng.randrange(365)) for _ in products)
amounts = [
    None if rng.random() < 0.02 else Decimal(CENTS[product] * rng.randint(1, 40)).scaleb(-2)
    for product in products
]
table = pa.table(
    {"day": days, "product": products, "amount": pa.array(amounts, pa.decimal128(9, 2))}
)
pq.write_table(table, Path(__file__).with_name("sales.parquet"), compression="zstd")
