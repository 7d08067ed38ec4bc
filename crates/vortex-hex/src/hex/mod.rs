//! `row[i] = prefix + hex(bytes[i])`

mod capitals;
pub(crate) mod digits;
mod spelling;

use std::ops::Range;

use vortex_array_core::compute::{StringTest, stream};
use vortex_array_core::{
    Array, ArrayId, ArrayView, Bitmap, DType, Deserializer, PType, Plain, Result, Serialized,
    Slots, VTable, bail, ensure,
};

pub use self::spelling::{Case, Parsed, Spelling};
use crate::metadata_generated::{HexMetadata, HexMetadataArgs};
use crate::rows;

const BYTES: &str = "bytes";
const CAPITALS: &str = "capitals";

/// `vxc.hex`: hex text, as the bytes that it spells.
#[derive(Clone, Copy, Debug)]
pub struct Hex;

impl Hex {
    /// Text from the children that [`Spelling::parse`] gives, in any encoding.
    ///
    /// # Errors
    ///
    /// If the dtype is no string, or the children do not suit the spelling.
    pub fn array(
        dtype: DType,
        spelling: Spelling,
        bytes: Array,
        capitals: Option<Array>,
    ) -> Result<Array> {
        let len = bytes.len();
        let slots = Slots::new().with(BYTES, bytes).with_all(CAPITALS, capitals);
        Array::new::<Self>(dtype, len, spelling, slots)
    }
}

/// The text of the rows that `pick` takes from each child.
fn print(array: ArrayView<'_, Hex>, pick: impl Fn(&Array) -> Result<Plain>) -> Result<Plain> {
    let capitals = array.slots().get(CAPITALS).map(&pick).transpose()?;
    let capitals = capitals.as_ref().map(Plain::words).transpose()?;
    let capitals = capitals.map_or(&[][..], |words| words.as_slice());
    array.data().print(&array, pick(array.slot(BYTES)?)?.strings()?, capitals)
}

impl VTable for Hex {
    const ID: ArrayId = ArrayId::new("vxc.hex");
    type Data = Spelling;

    fn validate(array: ArrayView<'_, Self>) -> Result<()> {
        rows::check_string(array.dtype())?;
        array.check_slot(BYTES, &rows::BYTES, array.len())?;
        if array.data().case() == Case::Mixed {
            return array.check_slot(CAPITALS, &PType::I64.into(), array.len()).map(drop);
        }
        ensure!(array.slots().get(CAPITALS).is_none(), "only mixed case has capitals");
        Ok(())
    }

    fn serialize(array: ArrayView<'_, Self>) -> Result<Serialized> {
        let spelling = array.data();
        Ok(Serialized::of(&array).with_flatbuffer(|builder| {
            let prefix = Some(builder.create_string(spelling.prefix()));
            HexMetadata::create(
                builder,
                &HexMetadataArgs { prefix, letter_case: spelling.case() as u8 },
            )
        }))
    }

    fn deserialize(node: &Deserializer<'_>) -> Result<Array> {
        let metadata = node.flatbuffer::<HexMetadata<'_>>()?;
        let case = match metadata.letter_case() {
            0 => Case::Lower,
            1 => Case::Upper,
            2 => Case::Mixed,
            other => bail!("{other} is no letter case"),
        };
        let spelling = Spelling::new(metadata.prefix().unwrap_or_default(), case)?;
        node.expect_children(1 + usize::from(case == Case::Mixed))?;
        let bytes = node.child(0, &rows::BYTES, node.rows())?;
        let capitals =
            (case == Case::Mixed).then(|| node.child(1, &PType::I64.into(), node.rows()));
        Self::array(node.dtype().clone(), spelling, bytes, capitals.transpose()?)
    }

    fn decode(array: ArrayView<'_, Self>, rows: Range<usize>) -> Result<Plain> {
        print(array, |child| child.slice(rows.clone())?.decode())
    }

    fn take(array: ArrayView<'_, Self>, indices: &[usize]) -> Result<Plain> {
        print(array, |child| child.take(indices))
    }

    fn select_strings(
        array: ArrayView<'_, Self>,
        rows: Range<usize>,
        test: StringTest<'_>,
    ) -> Result<Bitmap> {
        let StringTest::Equal(wanted) = test else {
            return stream::select_strings(&array, rows, test);
        };
        let (spelling, len) = (array.data(), rows.len());
        let Some(bytes) = spelling.bytes_of(wanted) else { return Ok(Bitmap::filled(false, len)) };
        let same_bytes =
            array.slot(BYTES)?.slice(rows.clone())?.select_strings(StringTest::Equal(&bytes))?;
        if spelling.case() != Case::Mixed {
            return Ok(same_bytes);
        }
        // The same capitals can be stated in several ways, so these few rows are spelt out.
        let candidates = array.slice(rows)?.filter(&same_bytes)?;
        let same: Bitmap = candidates.strings()?.iter().map(|row| row == wanted).collect();
        Ok(same.spread(&same_bytes))
    }
}
