//! Each encoding by itself, over plain children.

use vortex_array_core::conformance::check_encoding;
use vortex_array_core::{Array, DType, DecimalType, Plain, Result, Session, i256};
use vortex_decimal_factored::{Affine, Differences, Interleaved, integer_dtype};

fn conforms(encode: impl Fn(&Plain) -> Result<Array>) {
    let session = Session::new();
    vortex_decimal_factored::initialize(&session);
    let decimal = |digits| DType::Decimal(DecimalType::new(digits, 2).unwrap(), false.into());
    check_encoding(&session, &[18, 76].map(decimal), |rows| encode(rows).map(Some));
}

fn values(rows: &Plain) -> Vec<i256> {
    rows.scalars().map(|scalar| scalar.to_word()).collect()
}

#[test]
fn affine() {
    conforms(|rows| {
        // The first value is the base, and the factor is the largest power of two that suits.
        let values = values(rows);
        let base = values.first().copied().unwrap_or_default();
        let distances = values.iter().map(|value| value.wrapping_sub(base));
        let twos = distances.clone().map(i256::trailing_zeros).fold(200, u32::min);
        let multiples: Vec<_> = distances.map(|distance| distance >> twos).collect();
        let dtype = integer_dtype(rows.dtype().nullability());
        let multiples = Plain::numbers(dtype, multiples, rows.validity().clone())?;
        Affine::array(rows.dtype().clone(), base, i256::ONE << twos, narrowed(multiples)?)
    });
}

#[test]
fn differences() {
    conforms(|rows| Differences::encode_with(rows, &mut |_, child| narrowed(child)));
}

#[test]
fn interleaved() {
    const STREAMS: u8 = 3;
    conforms(|rows| {
        let tags = values(rows).into_iter().enumerate().map(|(row, value)| {
            if rows.validity().is_valid(row) { value.as_u8() % STREAMS } else { STREAMS }
        });
        Interleaved::encode_with(rows, tags.collect(), STREAMS.into(), &mut |_, child| {
            narrowed(child)
        })
    });
}

/// Decimals in the narrowest width that holds them, so that the readers of every width are used.
fn narrowed(rows: Plain) -> Result<Array> {
    let array = rows.clone().into_array()?;
    let range = rows.dtype().decimal().map(|_| array.min_max_of(None)).transpose()?.flatten();
    let Some(range) = range else { return Ok(array) };
    let words = rows.words()?.resize(range.width(), false);
    Plain::numbers(rows.dtype().clone(), words, rows.validity().clone())?.into_array()
}
