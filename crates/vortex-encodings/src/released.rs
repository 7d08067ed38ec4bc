//! The first release's encoders that took other callbacks than an [`EncodeChild`]. They stay for the
//! programs that call them, and each stands on the `encode_with` of its encoding.

use vortex_array_core::{Array, EncodeChild, Plain, Result, Slots, VTable, i256};

use crate::{Alp, AlpRd, BitPacked, Delta, Patches, ZigZag};

#[doc(hidden)]
impl Alp {
    pub fn encode(
        plain: &Plain,
        child: EncodeChild<'_>,
        patch: impl FnOnce(&[usize], Plain) -> Result<Patches>,
    ) -> Result<Array> {
        finish::<Self>(Self::encode_with(plain, &mut only_values(child))?, None, patch)
    }
}

#[doc(hidden)]
impl AlpRd {
    pub fn encode(
        plain: &Plain,
        child: EncodeChild<'_>,
        patch: impl FnOnce(&[usize], Plain) -> Result<Patches>,
    ) -> Result<Array> {
        finish::<Self>(Self::encode_with(plain, &mut only_values(child))?, None, patch)
    }
}

#[doc(hidden)]
impl BitPacked {
    pub fn encode(
        rows: &Plain,
        reference: i256,
        bit_width: u32,
        validity: Option<Array>,
        patch: impl FnOnce(&[usize], Plain) -> Result<Patches>,
    ) -> Result<Array> {
        let array =
            Self::encode_with(rows, reference, bit_width, &mut |_, child| child.into_array())?;
        finish::<Self>(array, validity, patch)
    }
}

#[doc(hidden)]
impl Delta {
    pub fn encode(
        rows: &Plain,
        validity: Option<Array>,
        mut compress: impl FnMut(Plain) -> Result<Array>,
    ) -> Result<Array> {
        let array = Self::encode_with(rows, &mut only_values(&mut |_, child| compress(child)))?;
        finish::<Self>(array, validity, |_, _| unreachable!("deltas have no patches"))
    }
}

#[doc(hidden)]
impl ZigZag {
    pub fn encode(rows: &Plain, compress: impl FnOnce(Plain) -> Result<Array>) -> Result<Array> {
        let mut compress = Some(compress);
        Self::encode_with(rows, &mut |_, child| compress.take().expect("there is one child")(child))
    }
}

/// The slots that [`finish`] fills.
const LATER: [&str; 3] = [Patches::INDICES, Patches::VALUES, Slots::VALIDITY];

/// Leaves the patches and the validity plain, and hands the other children on.
fn only_values(child: EncodeChild<'_>) -> impl FnMut(&'static str, Plain) -> Result<Array> {
    |slot, rows| if LATER.contains(&slot) { rows.into_array() } else { child(slot, rows) }
}

/// The array with the given validity, and with the patches that `patch` makes of its plain ones.
fn finish<V: VTable<Data: Clone>>(
    array: Array,
    validity: Option<Array>,
    patch: impl FnOnce(&[usize], Plain) -> Result<Patches>,
) -> Result<Array> {
    let patches = Patches::of(&array, 0).map(|patches| {
        let (rows, values) = patches.within(0..array.len())?;
        patch(&rows, values.decode()?)
    });
    let kept = array.slots().iter().filter(|(slot, _)| !LATER.contains(slot));
    let slots = kept.fold(Slots::new(), |slots, (slot, child)| slots.with(slot, child.clone()));
    let slots = Patches::add_to(patches.transpose()?.as_ref(), slots).with_validity(validity);
    let data = array.view::<V>().expect("the array was just encoded as `V`").data().clone();
    Array::new::<V>(array.dtype().clone(), array.len(), data, slots)
}
