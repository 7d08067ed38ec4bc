//! Seeded generators of ten kinds of decimal column.

use std::f64::consts::TAU;
use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Decimal256Array, RecordBatch};
use arrow_buffer::{NullBuffer, i256};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use fastrand::Rng;

use super::{CHUNK_ROWS, Table};

const SEED: u64 = 1;

/// A kind of synthetic table, with the one column `v`.
pub struct Shape {
    /// What the values resemble, then their precision and scale.
    pub name: &'static str,
    data_type: DataType,
    null_share: f64,
    values: Values,
}

enum Values {
    /// Each is drawn by itself.
    Drawn(fn(&mut Rng) -> i256),
    /// Each is at most a step from the one before. Both numbers are a base and an exponent.
    Walk { start: (i128, u32), step: (i128, u32) },
}

/// All the shapes.
pub static SHAPES: [Shape; 10] = {
    use DataType::{Decimal128, Decimal256};
    use Values::{Drawn, Walk};
    [
        Shape::new("price_15_2", Decimal128(15, 2), Drawn(price)),
        Shape::new("money_38_18", Decimal128(38, 18), Drawn(cents::<16>)).with_nulls(),
        Shape::new("balance_38_18", Decimal128(38, 18), Walk { start: (10, 27), step: (10, 12) }),
        Shape::new("wei_38_0", Decimal128(38, 0), Drawn(token_amount)),
        Shape::new("signed_38_10", Decimal128(38, 10), Drawn(|rng| within(rng, 1 << 71))),
        Shape::new("random_38_0", Decimal128(38, 0), Drawn(any_38_digits)),
        Shape::new("bignumeric_76_38", Decimal256(76, 38), Drawn(cents::<36>)).with_nulls(),
        Shape::new("signed_76_18", Decimal256(76, 18), Drawn(|rng| within(rng, 1 << 99))),
        Shape::new("sqrt_price_76_0", Decimal256(76, 0), Walk { start: (2, 150), step: (2, 110) }),
        Shape::new("allowance_76_0", Decimal256(76, 0), Drawn(allowance)),
    ]
};

impl Shape {
    const fn new(name: &'static str, data_type: DataType, values: Values) -> Self {
        Self { name, data_type, null_share: 0.0, values }
    }

    const fn with_nulls(mut self) -> Self {
        self.null_share = 0.05;
        self
    }

    /// The shape of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        SHAPES.iter().find(|shape| shape.name == name)
    }

    /// The schema of its batches.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(vec![Field::new("v", self.data_type.clone(), true)]))
    }

    /// The first rows, in memory.
    pub fn table(&self, rows: usize) -> Table {
        Table { name: self.name.to_owned(), batches: self.batches(rows).collect() }
    }

    /// The first rows, a chunk at a time. They are the same on every call.
    pub fn batches(&self, rows: usize) -> impl Iterator<Item = RecordBatch> {
        let (mut values, mut rng) = (self.values(), Rng::with_seed(!SEED));
        (0..rows).step_by(CHUNK_ROWS).map(move |start| {
            let len = CHUNK_ROWS.min(rows - start);
            let nulls = (self.null_share > 0.0)
                .then(|| (0..len).map(|_| rng.f64() >= self.null_share).collect());
            self.batch(values.by_ref().take(len), nulls)
        })
    }

    /// Endless unscaled values.
    fn values(&self) -> impl Iterator<Item = i256> {
        let (mut rng, mut walked) = (Rng::with_seed(SEED), None);
        std::iter::repeat_with(move || match self.values {
            Values::Drawn(draw) => draw(&mut rng),
            Values::Walk { start, step } => {
                let last = walked.unwrap_or_else(|| power(start.0, start.1));
                *walked.insert(last + within(&mut rng, step.0.pow(step.1)))
            }
        })
    }

    fn batch(&self, values: impl Iterator<Item = i256>, nulls: Option<NullBuffer>) -> RecordBatch {
        let data_type = self.data_type.clone();
        let column: ArrayRef = if matches!(data_type, DataType::Decimal128(..)) {
            let values = values.map(i256::as_i128).collect();
            Arc::new(Decimal128Array::new(values, nulls).with_data_type(data_type))
        } else {
            Arc::new(Decimal256Array::new(values.collect(), nulls).with_data_type(data_type))
        };
        RecordBatch::try_new(self.schema(), vec![column]).expect("the column has the shape's type")
    }
}

fn power(base: i128, exponent: u32) -> i256 {
    i256::from(base).wrapping_pow(exponent)
}

fn within(rng: &mut Rng, limit: i128) -> i256 {
    rng.i128(-limit..=limit).into()
}

fn price(rng: &mut Rng) -> i256 {
    rng.i64(90_000..=10_500_000).into()
}

fn any_38_digits(rng: &mut Rng) -> i256 {
    within(rng, 10_i128.pow(38) - 1)
}

/// Log-normal whole cents, a quarter of them negative, followed by `ZEROS` zeros.
fn cents<const ZEROS: u32>(rng: &mut Rng) -> i256 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    let sign = if rng.u8(..4) == 0 { -1 } else { 1 };
    i256::from(sign * (8.0 + 2.0 * normal).exp() as i64) * i256::from(const { 10_i128.pow(ZEROS) })
}

/// Either typed by a person, with a few significant digits, or computed, with 50 to 80 bits.
fn token_amount(rng: &mut Rng) -> i256 {
    if rng.f64() < 0.6 {
        (rng.i128(1..=9999) * 10_i128.pow(rng.u32(14..=20))).into()
    } else {
        let bits = rng.u32(50..=80);
        rng.i128(0..1 << bits).into()
    }
}

/// Token amounts, and now and then the largest value, which means no limit.
fn allowance(rng: &mut Rng) -> i256 {
    if rng.f64() < 0.002 { power(10, 76) - i256::ONE } else { token_amount(rng) }
}
