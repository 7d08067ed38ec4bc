use std::ops::Range;

use crate::compute::stream;
use crate::edition::form;
use crate::{
    Array, ArrayId, ArrayView, DType, Deserializer, Field, Nullability, Plain, Result, Serialized,
    Slots, VTable, Values, bail, ensure,
};

/// `vortex.struct`: an optional validity, then an array for each field.
#[derive(Clone, Copy, Debug)]
pub struct Struct;

impl Struct {
    /// The slot of each field.
    pub const FIELD: &str = "field";
}

impl VTable for Struct {
    const ID: ArrayId = ArrayId::new("vortex.struct");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let expected = fields(array.dtype())?.iter().map(|field| (&field.dtype, array.len()));
        let found = array.slots().all(Self::FIELD).map(|child| (child.dtype(), child.len()));
        ensure!(
            found.eq(expected),
            "the children are not {} rows of {}",
            array.len(),
            array.dtype()
        );
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let children = array.slots().all(Slots::VALIDITY).chain(array.slots().all(Self::FIELD));
        Ok(Serialized::of(&array).with_children(children.cloned().collect()))
    }

    fn forms(array: ArrayView<'_, Self>) -> Result<Vec<ArrayId>> {
        Ok(Vec::from_iter(array.slots().get(Slots::VALIDITY).map(|_| form::NULLABLE_STRUCT)))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let fields = fields(node.dtype())?;
        let first = usize::from(node.child_count() > fields.len());
        node.expect_children(first + fields.len())?;
        let mut slots = Slots::new();
        if first == 1 {
            let validity = node.child(0, &DType::Bool(Nullability::NonNullable), node.rows())?;
            slots = slots.with(Slots::VALIDITY, validity);
        }
        for (index, field) in (first..).zip(fields) {
            slots = slots.with(Self::FIELD, node.child(index, &field.dtype, node.rows())?);
        }
        node.build::<Self>((), slots)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        let values = map_fields(&array, |field| field.decode_rows(rows.clone()))?;
        Plain::new(array.dtype().clone(), rows.len(), values, array.validity_of(rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        let values = map_fields(&array, |field| field.take(indices))?;
        Plain::new(
            array.dtype().clone(),
            indices.len(),
            values,
            stream::take_validity(&array, indices)?,
        )
    }
}

fn fields(dtype: &DType) -> Result<&[Field]> {
    let DType::Struct(fields, _) = dtype else { bail!("{dtype} is no struct") };
    Ok(fields)
}

fn map_fields(array: &Array, decode: impl Fn(&Array) -> Result<Plain>) -> Result<Values> {
    let mut total = 0;
    let fields = array.slots().all(Struct::FIELD).map(|field| {
        let decoded = decode(&field.clone().limited_to(array.max_decoded_bytes()))?;
        total += decoded.nbytes();
        array.check_size(total, 1).map(|()| decoded)
    });
    fields.collect::<Result<_>>().map(Values::Struct)
}
