use itertools::Itertools;
use vortex_array_core::{Array, DType, Plain, Result, Strings, VTable};
use vortex_hex::{Digits, Numerals, Streams, Template};

use super::model::Excerpt;
use super::streams;
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// Turns numbers that are written as text into a template and integers, which are then compressed in
/// turn. It suits the answers of APIs that deliver every field as text, and numbered names.
#[derive(Clone, Copy, Debug)]
pub struct NumeralsScheme;

impl Scheme for NumeralsScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("numerals")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Numerals::ID.into(), Streams::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        matches!(dtype, DType::Utf8(_))
    }

    /// The exceptions to one template may have another.
    fn max_nesting(&self) -> usize {
        3
    }

    fn slowness(&self) -> f64 {
        16.0
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let Some(template) = usual_template(input)? else { return Ok(None) };
        let sample = input.sample()?;
        let (fits, integers) = template.parse(sample.strings()?)?;
        let count_like = |rows: &Plain| rows.len() * input.row_count() / sample.len();
        let mut bytes = 2.0 * NODE_BYTES;
        let odd = sample.filter(&(&!&fits & &sample.validity().to_bitmap(sample.len())))?;
        if integers.len() < sample.len() {
            bytes += 3.0 * NODE_BYTES + input.bytes_at(1.0);
        }
        if !odd.is_empty() {
            bytes += cascade.estimate(odd.clone(), count_like(&odd))?;
        }
        Ok(Some(bytes + cascade.estimate(integers.clone(), count_like(&integers))?))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let Some(template) = usual_template(input)? else { return Ok(None) };
        let encode = |rows: &Plain| {
            let (fits, integers) = template.parse(rows.strings()?)?;
            streams::with_exceptions(rows, &fits, cascade, |dtype| {
                Numerals::array(dtype, template.clone(), cascade.compress(integers)?)
            })
        };
        streams::without_nulls(input.rows(), cascade, &encode).map(Some)
    }
}

/// A row, cut around its number.
#[derive(Clone, Copy)]
struct Numeral<'a> {
    /// The prefix, the digits and the suffix.
    frame: (&'a [u8], Digits, &'a [u8]),
    whole: &'a [u8],
    scale: usize,
}

impl<'a> Numeral<'a> {
    /// A quantity in hex, or else the first of the longest runs of decimal digits.
    fn find(row: &'a [u8]) -> Option<Self> {
        if row.len() > 2 * Template::MAX_AFFIX {
            return None;
        }
        if let Some(whole) =
            row.strip_prefix(b"0x").filter(|rest| rest.iter().all(u8::is_ascii_hexdigit))
        {
            let upper = whole.iter().any(u8::is_ascii_uppercase);
            let digits = if upper { Digits::UpperHex } else { Digits::LowerHex };
            return Some(Self { frame: (&row[..2], digits, &[]), whole, scale: 0 });
        }
        let digits_from =
            |at: usize| row[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (mut best, mut at) = (None::<(usize, Self)>, 0);
        while let Some(skipped) = row[at..].iter().position(u8::is_ascii_digit) {
            let start = at + skipped;
            let point = start + digits_from(start);
            let scale = if row.get(point) == Some(&b'.') { digits_from(point + 1) } else { 0 };
            at = point + scale + usize::from(scale > 0);
            if best.is_none_or(|(len, _)| at - start > len) {
                // After a letter or a digit, a minus is a hyphen.
                let prefix = match &row[..start] {
                    [before @ .., b'-']
                        if !before.last().is_some_and(u8::is_ascii_alphanumeric) =>
                    {
                        before
                    }
                    prefix => prefix,
                };
                let frame = (prefix, Digits::Decimal, &row[at..]);
                best = Some((at - start, Self { frame, whole: &row[start..point], scale }));
            }
        }
        best.map(|(_, numeral)| numeral)
    }
}

/// The template that most rows have, if there is one.
fn usual_template(input: &Input) -> Result<Option<Template>> {
    Ok(template_of(Excerpt::of(input)?.rows()?))
}

fn template_of(rows: &Strings) -> Option<Template> {
    let all: Vec<_> = rows.iter().filter_map(Numeral::find).collect();
    let frames = all.iter().map(|numeral| numeral.frame).sorted_unstable().dedup_with_count();
    let (_, frame) = frames.max().filter(|(count, _)| 2 * count >= rows.len())?;
    let numerals = all.iter().filter(|numeral| numeral.frame == frame);

    let is_padded = numerals.clone().any(|numeral| matches!(numeral.whole, [b'0', _, ..]));
    let (shortest, longest) =
        numerals.clone().map(|numeral| numeral.whole.len()).minmax().into_option()?;
    // Whole bytes of one length are a hash, an address or a word, which print faster as bytes.
    if frame.1 != Digits::Decimal && shortest == longest && longest >= 16 && longest % 2 == 0 {
        return None;
    }
    let min_digits = if is_padded { shortest.try_into().ok()? } else { 1 };
    let (min_scale, scale) = numerals.map(|numeral| numeral.scale).minmax().into_option()?;
    let template =
        Template::new(str::from_utf8(frame.0).ok()?, frame.1, str::from_utf8(frame.2).ok()?);
    let scales = min_scale.try_into().ok()?..=scale.try_into().ok()?;
    template.ok()?.with_places(min_digits, scales).ok()
}
