//! Floats of any width, ordered by their bits.

use vortex_array_core::{DType, PType};

/// The landmarks in the bits of a float type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FloatBits {
    pub(crate) sign: u64,
    pub(crate) infinity: u64,
}

impl FloatBits {
    pub(crate) fn of(dtype: &DType) -> Option<Self> {
        let ptype = dtype.ptype()?;
        let infinity = match ptype {
            PType::F16 => half::f16::INFINITY.to_bits().into(),
            PType::F32 => f32::INFINITY.to_bits().into(),
            PType::F64 => f64::INFINITY.to_bits(),
            _ => return None,
        };
        Some(Self { sign: 1 << (ptype.width().bits() - 1), infinity })
    }

    /// The rank of every NaN.
    pub(crate) fn nan_rank(self) -> i64 {
        self.infinity as i64 + 1
    }

    /// An integer that orders floats as SQL does: both zeros alike, and NaNs above all else.
    #[inline(always)]
    pub(crate) fn rank(self, bits: u64) -> i64 {
        match bits & (self.sign - 1) {
            magnitude if magnitude > self.infinity => self.nan_rank(),
            magnitude if bits & self.sign != 0 => -(magnitude as i64),
            magnitude => magnitude as i64,
        }
    }
}
