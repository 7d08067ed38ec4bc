//! What the encodings share to make their children.

use vortex_array_core::{Array, Plain, Result, Slots};

/// Turns the rows of a child into an array, given the name of its slot. It may narrow integers in
/// the slots that the encoding says so of, and must keep any other dtype.
///
/// `&mut |_, child| child.into_array()` leaves every child plain.
pub type EncodeChild<'a> = &'a mut dyn FnMut(&'static str, Plain) -> Result<Array>;

/// The validity child of these rows, if one of them is null.
pub(crate) fn validity_child(plain: &Plain, child: EncodeChild<'_>) -> Result<Option<Array>> {
    let valid = plain.validity().bitmap().cloned();
    valid.map(|valid| child(Slots::VALIDITY, Plain::bools(valid))).transpose()
}
