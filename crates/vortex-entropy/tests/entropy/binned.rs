//! `vxc.binned` by itself, on synthetic columns.

use vortex_array_core::conformance::{Column, check_array, check_encoding};
use vortex_array_core::{
    Array, DType, DecimalType, Nullability, PType, Plain, Result, Scalar, Session, Validity,
};
use vortex_entropy::{Binned, Plan};

const ROWS: u64 = 20_000;

fn session() -> Session {
    let session = Session::new();
    vortex_entropy::initialize(&session);
    session
}

fn decimal(digits: u8) -> DType {
    DType::Decimal(DecimalType::new(digits, 2).unwrap(), Nullability::NonNullable)
}

fn encode(rows: &Plain) -> Result<Array> {
    Binned::encode(rows, &Plan::new(rows, 32, rows.len())?)
}

fn noise(row: u64) -> u64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(row + 1)))
}

#[track_caller]
fn assert_bits_per_row(rows: &Plain, entropy: f64) {
    let array = encode(rows).unwrap();
    assert_eq!(array.decode().unwrap(), *rows);
    let bits = 8.0 * array.nbytes() as f64 / rows.len() as f64;
    assert!(bits < entropy * 1.02 + 0.3, "{bits} bits a row, for an entropy of {entropy}");
}

#[test]
fn it_conforms() {
    let primitives = [PType::I8, PType::U16, PType::I64, PType::U64, PType::F32].map(DType::from);
    let others = [DType::Bool(Nullability::NonNullable), decimal(38), decimal(76)];
    check_encoding(&session(), &[&primitives[..], &others].concat(), |rows| {
        (!rows.is_empty()).then(|| encode(rows)).transpose()
    });
}

#[test]
fn a_plan_for_other_rows_still_gives_these_back() {
    let dtypes = [PType::U64.into(), decimal(76), PType::I16.into(), decimal(38)];
    let columns = dtypes.iter().cycle().zip(0..40);
    let columns = columns.map(|(dtype, seed)| Column::random(dtype, seed).rows());
    let columns: Vec<_> = columns.filter(|rows| !rows.is_empty()).collect();
    for [other, rows] in columns.array_windows() {
        let plan = Plan::new(other, 32, other.len()).unwrap();
        check_array(&session(), &Binned::encode(rows, &plan).unwrap(), rows);
    }
}

#[test]
fn magnitudes_of_every_size_take_their_own_bits() {
    // Each of 32 lengths is as likely, and a value's highest bit follows from its length.
    let value = |row| (noise(row) | 1 << 63) >> (32 + noise(row + ROWS) % 32);
    assert_bits_per_row(&Plain::primitive((0..ROWS).map(value).collect()), 5.0 + 15.5);
}

#[test]
fn frequent_values_take_no_raw_bits() {
    let value = |row| noise(noise(row).leading_zeros().into());
    assert_bits_per_row(&Plain::primitive((0..ROWS).map(value).collect()), 2.0);
}

#[test]
fn round_amounts_take_only_the_bits_of_their_digits() {
    let amount = |row| {
        let digits = i128::from(noise(row) >> 44) | 1 << 20;
        digits * 10_i128.pow(6 * (noise(row + ROWS) % 4) as u32)
    };
    let amounts: Vec<_> = (0..ROWS).map(amount).collect();
    let rows = Plain::numbers(decimal(38), amounts, Validity::ALL_VALID).unwrap();
    assert_bits_per_row(&rows, 2.0 + 20.0);
}

#[test]
fn times_take_the_bits_of_their_steps_in_seconds() {
    let times = (0..ROWS).scan(1_700_000_000_123, |time, row| {
        *time += 1000 * (noise(row) >> 58);
        Some(*time)
    });
    assert_bits_per_row(&Plain::primitive(times.collect()), 6.0);
}

#[test]
fn nulls_take_no_bits_of_a_value() {
    let validity = (0..ROWS).map(|row| noise(row + ROWS) >> 63 == 0).collect();
    let dtype = DType::Primitive(PType::U64, Nullability::Nullable);
    let values: Vec<_> = (0..ROWS).map(|row| noise(row) >> 24).collect();
    assert_bits_per_row(&Plain::numbers(dtype, values, validity).unwrap(), 1.0 + 20.0);
}

#[test]
fn other_dtypes_and_no_rows_are_refused() {
    let rows = Plain::primitive(vec![1_i32]);
    let plan = Plan::new(&rows, 1, 1).unwrap();
    assert!(Binned::encode(&rows.slice(0..0).unwrap(), &plan).is_err());
    let nulls = Plain::from_scalars(&DType::Null, &[Scalar::Null]).unwrap();
    assert!(Binned::encode(&nulls, &plan).is_err());
}
