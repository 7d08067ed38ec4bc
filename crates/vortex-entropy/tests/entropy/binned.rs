//! `vxc.binned` and `vxc.binned_v2`.

use vortex_array_core::conformance::{Column, check_array, check_damaged, check_encoding};
use vortex_array_core::{
    Array, DType, Nullability, PType, Plain, Result, Scalar, Validity, edition,
};
use vortex_entropy::{Binned, Goal, Plan};

use crate::common::{decimal, noise, session};

const ROWS: u64 = 20_000;

/// The first format, and the second for each goal.
const FORMS: [Option<Goal>; 3] = [None, Some(Goal::Speed), Some(Goal::Size)];

fn encode(rows: &Plain, form: Option<Goal>) -> Result<Array> {
    match form {
        None => Binned::encode(rows, &Plan::new(rows, 32, rows.len())?),
        Some(goal) => Binned::encode_v2(rows, &Plan::for_v2(rows, 32, rows.len())?, goal),
    }
}

fn bits_per_row(rows: &Plain, form: Option<Goal>) -> f64 {
    let array = encode(rows, form).unwrap();
    assert_eq!(array.decode().unwrap(), *rows);
    8.0 * array.nbytes() as f64 / rows.len() as f64
}

#[track_caller]
fn assert_bits_per_row(rows: &Plain, entropy: f64) {
    for form in FORMS {
        let bits = bits_per_row(rows, form);
        assert!(bits < entropy * 1.02 + 0.3, "{bits} bits a row for {form:?}, not {entropy}");
    }
}

#[test]
fn it_conforms() {
    let primitives = [PType::I8, PType::U16, PType::I64, PType::U64, PType::F32].map(DType::from);
    let others = [DType::Bool(Nullability::NonNullable), decimal(38), decimal(76)];
    let mut forms = FORMS.into_iter().cycle();
    check_encoding(&session(), &[&primitives[..], &others].concat(), |rows| {
        (!rows.is_empty()).then(|| encode(rows, forms.next().unwrap())).transpose()
    });
}

#[test]
fn a_row_that_follows_from_the_one_before_takes_few_bits() {
    // One of twelve states, which changes at every eighth row: 0.54 + 3.46 / 8 bits.
    let states = (0..70_001).scan(0, |state, row| {
        *state += if noise(row).is_multiple_of(8) { 1 + (noise(row) >> 8) % 11 } else { 0 };
        Some(Scalar::Int(noise(*state % 12).into()))
    });
    let mut states: Vec<_> = states.collect();
    states[5] = Scalar::Null;
    let rows = Plain::from_scalars(&DType::Primitive(PType::U64, true.into()), &states).unwrap();
    for goal in [Goal::Speed, Goal::Size] {
        assert!(bits_per_row(&rows, Some(goal)) < 1.1);
    }
    let rows = rows.slice(0..5000).unwrap();
    let array = encode(&rows, Some(Goal::Size)).unwrap();
    check_array(&session(), &array, &rows);
    check_damaged(&session(), &array);
}

#[test]
fn each_format_needs_its_own_id() {
    let (rows, older) = (Plain::primitive(vec![1, 2]), edition::VXC_2026_12_1.permitted());
    let write = |form| session().serialize(&encode(&rows, form).unwrap(), &older);
    assert_eq!(&*write(None).unwrap().id, "vxc.binned");
    assert!(write(Some(Goal::Speed)).unwrap_err().to_string().contains("vxc.binned_v2"));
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
