//! Every operation of an array, against plain rows and big-integer arithmetic.

use std::fmt::Debug;
use std::ops::Range;

use num_bigint::BigInt;

use super::dice::Dice;
use super::{in_case, serialize};
use crate::compute::{self, StringTest};
use crate::serde::ArrayNode;
use crate::{
    Array, BLOCK, Bitmap, Interval, Plain, Scalar, Session, Values, Word, i256, recycle, with_word,
};

/// Checks that an array holds `rows`, as it comes back from its serialized bytes, whole and sliced.
///
/// That covers decoding, validity, take, filter and dictionaries for any dtype, tests on strings, readers for
/// numbers, and bounds, comparisons, sums and extremes for integers and decimals. No output may depend
/// on what its memory held before, not even under a null.
///
/// # Panics
///
/// If a check fails.
#[track_caller]
pub fn check_array(session: &Session, array: &Array, rows: &Plain) {
    in_case(format_args!("{array:?}"), || {
        assert_rows("decoding before serializing", &array.decode().unwrap(), rows);
        let mut ids = Vec::new();
        let message = serialize(session, array).to_message(&mut ids).unwrap().to_bytes();
        let node = ArrayNode::from_message(&message, &ids, session.limits()).unwrap();
        let array = session.deserialize(&node, rows.dtype(), rows.len()).unwrap();

        let mut dice = Dice((message.len() + rows.len()) as u64);
        let starts = [dice.below(rows.len() / 2 + 1), rows.len().min(BLOCK)];
        let start = dice.pick(&starts);
        for range in [0..rows.len(), start..start + dice.below(rows.len() - start + 1)] {
            in_case(format_args!("rows {range:?}"), || {
                let array = array.slice(range.clone()).unwrap();
                check_operations(&array, &rows.slice(range.clone()).unwrap(), &mut dice);
            });
        }
    });
}

fn check_operations(array: &Array, rows: &Plain, dice: &mut Dice) {
    let odds = dice.pick(&[2, 700]);
    let mask: Bitmap = (0..rows.len()).map(|_| dice.below(odds) == 0).collect();
    check_selections(array, rows, &mask, dice);
    check_recycled_memory(array);
    if let Some((codes, values)) = array.dictionary().unwrap() {
        check_dictionary(&codes, &values, rows);
    }
    if array.dtype().is_number() {
        let other_width = dice.pick(&crate::Width::ALL);
        for width in [array.width(), other_width] {
            with_word!(width, W => check_reader::<W>(array, rows, dice));
        }
    }
    if let Values::Strings(strings) = rows.values() {
        let some_row = strings.iter().nth(dice.below(rows.len() + 1)).unwrap_or(b"absent");
        check_string_tests(array, rows, some_row);
        check_string_tests(array, rows, &some_row.to_ascii_uppercase());
        check_string_tests(array, rows, &some_row[..some_row.len() / 2]);
    }
    if array.is_exact() {
        let integer = |scalar| if let Scalar::Int(value) = scalar { Some(value) } else { None };
        let values: Vec<_> = rows.scalars().map(integer).collect();
        check_aggregates(array, &values, None);
        check_aggregates(array, &values, Some(&mask));
        check_ranges(array, &values, dice);
    }
}

fn check_selections(array: &Array, rows: &Plain, mask: &Bitmap, dice: &mut Dice) {
    // Takes come first, as an encoding may keep its rows once it has decoded them all.
    assert!(array.take(&[rows.len()]).is_err(), "a row past the end was taken");
    for count in [1, 3, rows.len() / 256, rows.len() / 32, rows.len() / 2] {
        let mut indices: Vec<_> =
            (0..count.min(rows.len())).map(|_| dice.below(rows.len())).collect();
        assert_rows("taking", &array.take(&indices).unwrap(), &rows.take(&indices).unwrap());
        indices.sort_unstable();
        assert_rows("taking", &array.take(&indices).unwrap(), &rows.take(&indices).unwrap());
    }
    assert_rows("decoding", &array.decode().unwrap(), rows);
    assert_eq!(array.validity().unwrap(), *rows.validity(), "the validity is wrong");
    assert_rows("filtering", &array.filter(mask).unwrap(), &rows.filter(mask).unwrap());
}

fn check_dictionary(codes: &Array, values: &Array, rows: &Plain) {
    let (codes, values) = (codes.decode().unwrap(), values.decode().unwrap());
    let found = codes.scalars().map(|code| match code {
        Scalar::Int(code) => values.scalar_at(code.as_usize()).unwrap(),
        null => null,
    });
    assert_same("its dictionary", found, rows.scalars());
}

/// Decodes into memory that is full of one byte, and then of another.
fn check_recycled_memory(array: &Array) {
    let [first, second] = [0x55, 0xaa].map(|poison| {
        let mut bytes = Vec::new();
        append_memory(&recycle::poisoned(poison, || array.decode()).unwrap(), &mut bytes);
        bytes
    });
    assert!(first == second, "decoded rows hold bytes of recycled memory");
}

/// All that lies behind the rows, which their equality ignores under nulls.
fn append_memory(rows: &Plain, bytes: &mut Vec<u8>) {
    match rows.values() {
        Values::Null => {}
        Values::Bool(bits) => bytes.extend(bits.bytes()),
        Values::Numbers(words) => bytes.extend_from_slice(words.bytes()),
        Values::Strings(strings) => bytes.extend_from_slice(strings.bytes()),
        Values::Struct(fields) => fields.iter().for_each(|field| append_memory(field, bytes)),
        Values::List(_, elements) | Values::FixedSizeList(elements) => {
            append_memory(elements, bytes);
        }
    }
}

/// Reads to and fro through one reader, as a parent encoding does.
fn check_reader<W: Word>(array: &Array, rows: &Plain, dice: &mut Dice) {
    let expected = rows.words().unwrap().to_buffer::<W>(rows.dtype().is_unsigned());
    let mut reader = array.reader::<W>().unwrap();
    let mut check = |range: Range<usize>| {
        let [first, second] = [W::ZERO, !W::ZERO].map(|poison| {
            let mut out = vec![poison; range.len()];
            reader.read(range.start, &mut out).map(|()| out).unwrap()
        });
        for (row, (first, second)) in range.zip(first.into_iter().zip(second)) {
            if rows.validity().is_valid(row) {
                assert_eq!([first, second], [expected[row]; 2], "a reader is wrong at row {row}");
            }
            let unwritten = (first, second) == (W::ZERO, !W::ZERO);
            assert!(!unwritten, "a reader leaves row {row} as it found it");
        }
    };
    for most in [1, 70, rows.len(), 1] {
        let start = dice.below(rows.len() + 1);
        check(start..rows.len().min(start + most));
    }
}

fn check_string_tests(array: &Array, rows: &Plain, constant: &[u8]) {
    let (strings, valid) = (rows.strings().unwrap(), rows.validity().to_bitmap(rows.len()));
    let (equal, less) = (|row: &[u8]| row == constant, |row: &[u8]| row < constant);
    let tests: [(_, Bitmap); 2] = [
        (StringTest::Equal(constant), strings.iter().map(equal).collect()),
        (StringTest::Passes(&less), strings.iter().map(less).collect()),
    ];
    for (test, expected) in tests {
        let found = &array.select_strings(test).unwrap() & &valid;
        let what = format!("a test against \"{}\"", constant.escape_ascii());
        assert_same(&what, found.iter(), (&expected & &valid).iter());
    }
}

fn check_aggregates(array: &Array, values: &[Option<i256>], mask: Option<&Bitmap>) {
    let counted = values.iter().enumerate().filter(|(row, _)| mask.is_none_or(|m| m.get(*row)));
    let counted: Vec<_> = counted.filter_map(|(_, value)| value.map(big)).collect();
    let sum = (!counted.is_empty()).then(|| counted.iter().sum::<BigInt>().to_string());
    let found = compute::sum(array, mask).unwrap();
    assert_eq!(found.map(|sum| sum.to_string()), sum, "the sum is wrong");

    let extremes = counted.iter().min().zip(counted.iter().max());
    let extremes = extremes.map(|(min, max)| (min.clone(), max.clone()));
    let found = compute::min_max(array, mask).unwrap();
    let ends = found.map(|found| (big(found.min()), big(found.max())));
    assert_eq!(ends, extremes, "the extremes are wrong");
    assert!(found.is_none_or(|found| array.bounds().covers(found)), "a value is out of `bounds`");
}

fn check_ranges(array: &Array, values: &[Option<i256>], dice: &mut Dice) {
    // The ends lie on, beside or far from the values.
    let [a, b, c] = [(); 3].map(|()| {
        let near = values.get(dice.below(values.len() + 1)).copied().flatten();
        near.unwrap_or_else(|| dice.signed(256)).saturating_add(dice.pick(&[0, 0, 0, -1, 1]).into())
    });
    let valid = array.validity().unwrap().to_bitmap(array.len());
    let (min, max) = (i256::MIN, i256::MAX);
    for (low, high) in [(a, a), (b, b), (min, a), (min, c), (b, max), (c, max), (a, b), (b, a)] {
        let found = &array.select(Interval::non_empty(low, high)).unwrap() & &valid;
        let expected = values.iter().map(|value| value.is_some_and(|v| low <= v && v <= high));
        assert_same(&format!("selecting {low} to {high}"), found.iter(), expected);
    }
}

fn big(value: i256) -> BigInt {
    BigInt::from_signed_bytes_le(&value.to_le_bytes())
}

fn assert_rows(what: &str, found: &Plain, expected: &Plain) {
    assert_eq!(found.dtype(), expected.dtype(), "{what} gives another dtype");
    assert_same(what, found.scalars(), expected.scalars());
}

fn assert_same<T: Debug + PartialEq>(
    what: &str,
    found: impl ExactSizeIterator<Item = T>,
    expected: impl ExactSizeIterator<Item = T>,
) {
    assert_eq!(found.len(), expected.len(), "{what} gives another number of rows");
    for (row, (found, expected)) in found.zip(expected).enumerate() {
        assert!(found == expected, "{what} gives {found:?} at row {row}, not {expected:?}");
    }
}
