//! Numbers stored under a narrower dtype.

use std::ops::Range;

use vortex_array_core::{
    Array, ArrayId, ArrayView, DType, DecimalType, Deserializer, Interval, PType, Reader, Result,
    Serialized, Slots, VTable, Validity, Word, bail, ensure,
};

const VALUES: &str = "values";

/// `vortex.widen`: the values of a narrower integer or decimal. Vortex reads it from 0.95 on, later
/// than the rest of its edition, so no scheme writes it.
#[derive(Clone, Copy, Debug)]
pub struct Widen;

#[derive(Clone, PartialEq, prost::Message)]
struct WidenMetadata {
    #[prost(uint32, optional, tag = "1")]
    ptype: Option<u32>,
    #[prost(uint32, optional, tag = "2")]
    precision: Option<u32>,
}

impl Widen {
    /// The values under a wider dtype.
    ///
    /// # Errors
    ///
    /// Unless the dtype is wider than that of the values, with the same sign, scale and nullability.
    pub fn array(dtype: DType, values: Array) -> Result<Array> {
        Array::new::<Self>(dtype, values.len(), (), Slots::new().with(VALUES, values))
    }
}

impl VTable for Widen {
    const ID: ArrayId = ArrayId::new("vortex.widen");
    type Data = ();

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        let (wide, narrow) = (array.dtype(), array.slot(VALUES)?.dtype());
        let widens = match (wide, narrow) {
            (DType::Primitive(wide, _), DType::Primitive(narrow, _)) => {
                let kinds = [PType::SIGNED, PType::UNSIGNED];
                wide.width() > narrow.width()
                    && kinds.iter().any(|kind| kind.contains(wide) && kind.contains(narrow))
            }
            (DType::Decimal(wide, _), DType::Decimal(narrow, _)) => {
                wide.scale() == narrow.scale() && wide.natural_width() > narrow.natural_width()
            }
            _ => false,
        };
        ensure!(widens, "{narrow} does not widen to {wide}");
        array
            .check_slot(VALUES, &narrow.with_nullability(wide.nullability()), array.len())
            .map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let narrow = array.slot(VALUES)?.dtype();
        Ok(Serialized::of(&array).with_protobuf(&WidenMetadata {
            ptype: narrow.ptype().map(|ptype| ptype as u32),
            precision: narrow.decimal().map(|decimal| decimal.precision().into()),
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let WidenMetadata { ptype, precision } = node.protobuf()?;
        let nullability = node.dtype().nullability();
        let narrow = match (ptype, precision.map(u8::try_from), node.dtype().decimal()) {
            (Some(ptype), None, _) => DType::Primitive(PType::from_wire(ptype)?, nullability),
            (None, Some(Ok(precision)), Some(wide)) => {
                DType::Decimal(DecimalType::new(precision, wide.scale())?, nullability)
            }
            _ => bail!("the metadata names no narrower type for {}", node.dtype()),
        };
        node.expect_children(1)?;
        Self::array(node.dtype().clone(), node.child(0, &narrow, node.rows())?)
    }

    fn validity(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Validity> {
        array.slot(VALUES)?.slice(rows)?.validity()
    }

    fn reader<W: Word>(array: ArrayView<'_, Self>) -> Result<Option<Reader<W>>> {
        array.slot(VALUES)?.reader().map(Some)
    }

    fn bounds(array: ArrayView<'_, Self>) -> Option<Interval> {
        array.slots().get(VALUES).map(Array::bounds)
    }
}
