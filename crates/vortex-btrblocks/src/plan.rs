//! What a search for schemes found, so that the next chunk of a column need not search again.

use std::sync::Arc;

use vortex_array_core::{Array, DType, Distinct, Plain};

use crate::SchemeId;
use crate::cascade::size;

/// What is known of some rows before they are [compressed](crate::CascadingCompressor::compress_with).
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// The plan of an earlier chunk of the same column.
    pub plan: Option<&'a CascadePlan>,
    /// [`Distinct::of`] these very rows, which are then not hashed again.
    pub distinct: Option<&'a Arc<Distinct>>,
}

/// The schemes that suited a chunk of a column, and the sizes at which they are trusted to.
#[derive(Clone, Debug)]
pub struct CascadePlan {
    pub(crate) choices: Arc<Choices>,
    /// The least and the most bytes a row at which a search has confirmed the choices.
    confirmed: (f64, f64),
    /// The bytes a row before compression.
    plain_bytes: f64,
    /// The chunks that have followed the choices since the last search.
    age: u32,
}

/// Rows can come to suit another scheme while their size under this one stays the same.
const MAX_AGE: u32 = 15;

/// By what factor sizes may move before the rows count as changed.
const TOLERANCE: f64 = 1.125;

impl CascadePlan {
    pub(crate) fn new(choices: Choices, rows: &Plain, array: &Array) -> Self {
        let bytes = bytes_per_row(array);
        Self {
            choices: choices.into(),
            confirmed: (bytes, bytes),
            plain_bytes: plain_bytes_per_row(rows),
            age: 0,
        }
    }

    /// Whether the plan is young enough, and strings and lists are about as long as they were.
    pub(crate) fn is_worth_following(&self, rows: &Plain) -> bool {
        let change = plain_bytes_per_row(rows) / self.plain_bytes;
        self.age < MAX_AGE && (1.0 / TOLERANCE..=TOLERANCE).contains(&change)
    }

    /// The plan of a column that has just changed, and so is likely to again. It is not followed.
    pub(crate) fn expired(self) -> Self {
        Self { age: MAX_AGE, ..self }
    }

    /// The plan for the next chunk, unless the size that it gave shows that the rows have changed.
    pub(crate) fn after(&self, array: &Array) -> Option<Self> {
        let ((least, most), bytes) = (self.confirmed, bytes_per_row(array));
        (least / TOLERANCE..=most * TOLERANCE)
            .contains(&bytes)
            .then(|| Self { age: self.age + 1, ..self.clone() })
    }

    /// The plan, once a search has found nothing clearly smaller than the array that it gave.
    pub(crate) fn confirmed_by(&self, array: &Array) -> Self {
        let ((least, most), bytes) = (self.confirmed, bytes_per_row(array));
        Self { confirmed: (least.min(bytes), most.max(bytes)), age: 0, ..self.clone() }
    }
}

fn plain_bytes_per_row(rows: &Plain) -> f64 {
    rows.nbytes() as f64 / rows.len().max(1) as f64
}

/// With a floor, as changes among next to no bytes are not worth a search.
fn bytes_per_row(array: &Array) -> f64 {
    const FLOOR: f64 = 0.02;
    FLOOR + size(array) / array.len().max(1) as f64
}

/// The schemes that won for the children of one array, by dtype.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices(Vec<Choice>);

#[derive(Clone, Debug)]
struct Choice {
    dtype: DType,
    /// `None` for the plain encoding.
    scheme: Option<SchemeId>,
    below: Choices,
}

impl Choices {
    pub(crate) fn covers(&self, dtype: &DType) -> bool {
        self.0.iter().any(|choice| choice.dtype == *dtype)
    }

    /// The choices for the children of a scheme, if it won for this dtype.
    pub(crate) fn below(&self, dtype: &DType, scheme: Option<SchemeId>) -> Option<&Self> {
        self.position(dtype, scheme).map(|index| &self.0[index].below)
    }

    pub(crate) fn of(dtype: &DType, scheme: Option<SchemeId>, below: Self) -> Self {
        Self(vec![Choice { dtype: dtype.clone(), scheme, below }])
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for choice in other.0 {
            match self.position(&choice.dtype, choice.scheme) {
                Some(index) => self.0[index].below.merge(choice.below),
                None => self.0.push(choice),
            }
        }
    }

    fn position(&self, dtype: &DType, scheme: Option<SchemeId>) -> Option<usize> {
        self.0.iter().position(|choice| choice.scheme == scheme && choice.dtype == *dtype)
    }
}
