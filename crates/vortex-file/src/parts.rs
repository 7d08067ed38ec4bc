//! The parts of structs and dictionaries.

use vortex_array_core::arrays::Struct;
use vortex_array_core::{Array, DType, Result, Slots, Validity};
use vortex_encodings::Dict;

/// The codes and the values of an array that is a dictionary.
pub(crate) fn dictionary_parts(array: &Array) -> Option<(&Array, &Array)> {
    array.view::<Dict>()?;
    array.slots().get(Dict::CODES).zip(array.slots().get(Dict::VALUES))
}

/// Rows of a struct in any encoding, as an array with a slot for each field.
pub(crate) fn into_fields(array: Array) -> Result<Array> {
    if array.view::<Struct>().is_some() { Ok(array) } else { array.decode()?.into_array() }
}

/// A field as a column: null wherever the struct that has these slots is.
pub(crate) fn field_of(parent: &DType, slots: &Slots, field: Array) -> Result<Array> {
    if !parent.is_nullable() {
        return Ok(field);
    }
    let rows = field.decode()?;
    let validity = match slots.get(Slots::VALIDITY) {
        Some(valid) => Validity::from(valid.decode()?.bits()?.clone()),
        None => Validity::ALL_VALID,
    };
    let dtype = rows.dtype().with_nullability(parent.nullability());
    rows.retyped(dtype, validity.and(rows.validity()))?.into_array()
}

/// The field at the end of a path through structs, which is null wherever one of them is.
pub(crate) fn nested_field(array: &Array, path: &[usize]) -> Result<Array> {
    path.iter().try_fold(array.clone(), |parent, &index| {
        let parent = into_fields(parent)?;
        let field = parent.slots().all(Struct::FIELD).nth(index).expect("a slot for each field");
        field_of(parent.dtype(), parent.slots(), field.clone())
    })
}
