//! `row[i] = prefix + digits(integers[i]) + suffix`

mod digits;
mod template;

use std::ops::Range;

use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, Interval, Plain, Result, Serialized,
    Slots, VTable, bail,
};

pub use self::template::{Digits, Template};
use crate::metadata_generated::{NumeralsMetadata, NumeralsMetadataArgs};
use crate::rows;

const INTEGERS: &str = "integers";

/// `vxc.numerals`: numbers that are written as text, as a template and their integers.
#[derive(Clone, Copy, Debug)]
pub struct Numerals;

impl Numerals {
    /// Text from the integers that [`Template::parse`] gives, in any encoding.
    ///
    /// # Errors
    ///
    /// If the dtype is no string, or the integers are not a non-nullable `decimal(76,0)`.
    pub fn array(dtype: DType, template: Template, integers: Array) -> Result<Array> {
        Array::new::<Self>(dtype, integers.len(), template, Slots::new().with(INTEGERS, integers))
    }
}

impl VTable for Numerals {
    const ID: ArrayId = ArrayId::new("vxc.numerals");
    type Data = Template;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        rows::check_string(array.dtype())?;
        array.check_slot(INTEGERS, &rows::INTEGERS, array.len()).map(drop)
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let &Template { ref prefix, ref suffix, digits, min_digits, scale, min_scale } =
            array.data();
        Ok(Serialized::of(&array).with_flatbuffer(|builder| {
            let [prefix, suffix] = [prefix, suffix]
                .map(|text| (!text.is_empty()).then(|| builder.create_string(text)));
            let digits = digits as u8;
            let metadata =
                NumeralsMetadataArgs { prefix, suffix, digits, min_digits, scale, min_scale };
            NumeralsMetadata::create(builder, &metadata)
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<NumeralsMetadata<'_>>()?;
        let digits = match metadata.digits() {
            0 => Digits::Decimal,
            1 => Digits::LowerHex,
            2 => Digits::UpperHex,
            other => bail!("{other} is no kind of digits"),
        };
        let [prefix, suffix] =
            [metadata.prefix(), metadata.suffix()].map(Option::unwrap_or_default);
        let template = Template::new(prefix, digits, suffix)?
            .with_places(metadata.min_digits(), metadata.min_scale()..=metadata.scale())?;
        node.expect_children(1)?;
        Self::array(node.dtype().clone(), template, node.child(0, &rows::INTEGERS, node.rows())?)
    }

    fn nbytes(array: ArrayView<'_, Self>) -> usize {
        array.data().prefix.len() + array.data().suffix.len()
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        array.data().print(&array, &array.slot(INTEGERS)?.slice(rows)?)
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        array.data().print(&array, &array.slot(INTEGERS)?.take(indices)?.into_array()?)
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let StringTest::Equal(wanted) = test else {
            return stream::select_strings(&array, rows, test);
        };
        let wanted = array.data().integer_of(wanted).map(Interval::point);
        array.slot(INTEGERS)?.slice(rows)?.select(wanted)
    }
}
