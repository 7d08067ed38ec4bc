//! One way to compress.

use std::fmt;

use vortex_array_core::{Array, ArrayId, DType, Permitted, Result, Width};

use crate::{Cascade, Input};

/// The name of a [`Scheme`]. Files never hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SchemeId(&'static str);

impl SchemeId {
    /// Creates an ID. Start it with a prefix of your own, as in `acme.gray_code`.
    pub const fn new(id: &'static str) -> Self {
        Self(id)
    }

    /// The ID as text.
    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

impl fmt::Display for SchemeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// An array that a scheme may produce, as the serialized IDs of which a writer needs one. An
/// [`ArrayId`] converts into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output(Vec<ArrayId>);

impl Output {
    /// An array whose plugin can write it under any of these IDs.
    pub fn any_of(ids: impl IntoIterator<Item = ArrayId>) -> Self {
        Self(ids.into_iter().collect())
    }

    /// Whether a writer can serialize the array.
    pub fn is_permitted(&self, permitted: &Permitted) -> bool {
        self.0.iter().any(|&id| permitted.contains(id))
    }
}

impl From<ArrayId> for Output {
    fn from(id: ArrayId) -> Self {
        Self(vec![id])
    }
}

/// A way to compress some dtypes. The compressor tries the schemes with the best estimates, and
/// keeps the smallest result. All methods must be deterministic.
pub trait Scheme: fmt::Debug + Send + Sync + 'static {
    /// The scheme's name.
    fn id(&self) -> SchemeId;

    /// The schemes that this one supersedes. A compressor that has it drops them.
    fn replaces(&self) -> Vec<SchemeId> {
        Vec::new()
    }

    /// What the scheme itself may emit, [forms](vortex_array_core::edition::form) included. The
    /// children that it hands to the [`Cascade`] do not count.
    fn produces(&self) -> Vec<Output>;

    /// Whether the scheme applies to a dtype.
    fn matches(&self, dtype: &DType) -> bool;

    /// The narrowest integers that the scheme [matches](Self::matches). Codes and offsets that
    /// would fit a narrower type are tried in this width too.
    fn min_width(&self) -> Width {
        Width::W8
    }

    /// How often the scheme may occur on the way from an array down to one of its leaves.
    fn max_nesting(&self) -> usize {
        1
    }

    /// The nanoseconds that the scheme's own array adds to decoding a row, on a core of about 3 GHz:
    /// 0 for vector instructions, and 1 for a step on each row in turn. Each nanosecond has to save
    /// 0.15 bits a row, and a 64th of the bits that the column's range spans.
    fn slowness(&self) -> f64 {
        0.0
    }

    /// More [`slowness`](Self::slowness), for an array that makes filters, sums and takes decode
    /// whole blocks. A compact compressor leaves it out, as its other choices are no quicker.
    fn query_slowness(&self) -> f64 {
        0.0
    }

    /// The bytes that [`compress`](Self::compress) would need, or `None` if it is not worth trying.
    /// The default compresses the sample.
    fn estimate(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<f64>> {
        let sample = self.compress(&Input::new(input.sample()?.clone())?, cascade)?;
        Ok(sample
            .map(|array| array.nbytes() as f64 * input.row_count() as f64 / array.len() as f64))
    }

    /// The same rows under the same dtype, or `None` if they turn out not to suit the scheme.
    fn compress(&self, input: &Input, cascade: &Cascade<'_>) -> Result<Option<Array>>;
}
