//! The schemes that shorten the bytes of text and byte strings.

mod profile;

use vortex_array_core::arrays::VarBin;
use vortex_array_core::{Array, DType, Result, VTable};
use vortex_encodings::Fsst;

use self::profile::Profile;
use super::hex;
use crate::cascade::NODE_BYTES;
use crate::{Cascade, Input, Output, Scheme, SchemeId};

/// What a row's length and the position of its codes take together.
const BYTES_PER_ROW: f64 = 1.4;

/// Gives one-byte codes to the 255 most useful pieces of strings. It suits identifiers, hashes in
/// hex, and columns too small for a larger dictionary.
#[derive(Clone, Copy, Debug)]
pub struct FsstScheme;

impl Scheme for FsstScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("fsst")
    }

    fn produces(&self) -> Vec<Output> {
        vec![Fsst::ID.into(), VarBin::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_string(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        const FULL_TABLE_BYTES: f64 = 255.0 * 9.0;
        if hex::takes(input, cascade)? {
            return Ok(None);
        }
        let profile = Profile::of(input)?;
        let table = FULL_TABLE_BYTES.min(profile.bytes / 8.0);
        let rows = input.bytes_at(8.0 * BYTES_PER_ROW) + 3.0 * NODE_BYTES;
        Ok(Some(profile.coded_bytes(0.4, 1.08) + table + rows))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        Fsst::encode(input.rows(), &mut |_, child| cascade.compress_narrowed(child)).map(Some)
    }
}

/// Gives codes to thousands of pieces of strings. It suits prose, paths and URLs.
#[cfg(feature = "onpair")]
#[derive(Clone, Copy, Debug)]
pub struct OnPairScheme;

#[cfg(feature = "onpair")]
impl OnPairScheme {
    /// A dictionary pays, and can be learned quickly, while it is a small part of the bytes.
    fn code_bits(bytes: usize) -> u8 {
        const BYTES_PER_TOKEN: usize = 512;
        (bytes / BYTES_PER_TOKEN).clamp(1 << 10, 1 << 13).ilog2() as u8
    }
}

#[cfg(feature = "onpair")]
impl Scheme for OnPairScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("onpair")
    }

    fn produces(&self) -> Vec<Output> {
        vec![vortex_encodings::OnPair::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_string(dtype)
    }

    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        const BYTES_PER_ENTRY: usize = 7;
        if hex::takes(input, cascade)? {
            return Ok(None);
        }
        let profile = Profile::of(input)?;
        let dictionary = (BYTES_PER_ENTRY << Self::code_bits(profile.bytes as usize)) as f64;
        let rows = input.bytes_at(8.0 * BYTES_PER_ROW) + 4.0 * NODE_BYTES;
        Ok(Some(profile.coded_bytes(0.1, 1.2) + dictionary + rows))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        let code_bits = Self::code_bits(input.rows().strings()?.offsets().span().len());
        let mut child = |_, child| cascade.compress_narrowed(child);
        vortex_encodings::OnPair::encode(input.rows(), code_bits, &mut child).map(Some)
    }
}

/// Compresses strings together with zstd. It is the smallest on most text, but a row can only be
/// read with its whole frame.
#[cfg(feature = "zstd")]
#[derive(Clone, Copy, Debug)]
pub struct ZstdScheme;

#[cfg(feature = "zstd")]
impl Scheme for ZstdScheme {
    fn id(&self) -> SchemeId {
        SchemeId::new("zstd")
    }

    fn produces(&self) -> Vec<Output> {
        vec![vortex_encodings::Zstd::ID.into()]
    }

    fn matches(&self, dtype: &DType) -> bool {
        is_string(dtype)
    }

    /// It errs on the low side, as zstd also finds repeats that lie too far apart for a sample.
    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let has_nulls = input.rows().validity().bitmap().is_some();
        if has_nulls && !cascade.permits(vortex_array_core::edition::form::ZSTD_VALIDITY) {
            return Ok(None);
        }
        Ok(Some(Profile::of(input)?.coded_bytes(0.04, 0.9) + input.bytes_at(1.0)))
    }

    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>> {
        const LEVEL: i32 = 6;
        let mut child = |_, valid| cascade.compress(valid);
        vortex_encodings::Zstd::encode(input.rows(), LEVEL, &mut child).map(Some)
    }
}

fn is_string(dtype: &DType) -> bool {
    matches!(dtype, DType::Utf8(_) | DType::Binary(_))
}
