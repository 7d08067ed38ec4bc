//! Gives the rows of a dictionary their IDs by their codes.

use vortex_array_core::{Array, Plain, Result, Strings, blocks, ensure};

use super::{NULL, mark_nulls};

/// The ID of a value that no row has had yet.
const UNSEEN: u32 = u32::MAX;

/// The IDs of the values of the last dictionary of strings. Many chunks may share one that has far
/// more values than a chunk has rows, so each is looked up when a row first has it.
#[derive(Default)]
pub(super) struct KnownCodes {
    /// It is held so that no other can have its address.
    values: Option<Strings>,
    ids: Vec<u32>,
}

impl KnownCodes {
    /// The ID of each row, where `intern` gives those of some values.
    pub(super) fn translate(
        &mut self,
        codes: &Array,
        values: &Plain,
        intern: impl FnOnce(&Array) -> Result<Vec<u32>>,
    ) -> Result<Vec<u32>> {
        let strings = values.strings()?;
        let address =
            |it: &Strings| (it.bytes().as_ptr_range(), it.offsets().positions().as_ptr_range());
        if self.values.as_ref().map(address) != Some(address(strings)) {
            *self = Self { values: Some(strings.clone()), ids: vec![UNSEEN; values.len()] };
        }
        let mut rows = look_up(codes, &self.ids)?;
        if rows.contains(&UNSEEN) {
            let all = codes.to_buffer::<i64>()?;
            let unseen: Vec<_> = (0..rows.len()).filter(|&row| rows[row] == UNSEEN).collect();
            let (mut new, ids) = (Vec::new(), &mut self.ids);
            for code in unseen.iter().map(|&row| all[row] as usize) {
                ensure!(code < ids.len(), "a code is not within {} values", ids.len());
                if std::mem::replace(&mut ids[code], NULL) == UNSEEN {
                    new.push(code);
                }
            }
            let interned = intern(&values.take(&new)?.into_array()?)?;
            new.into_iter().zip(interned).for_each(|(code, id)| ids[code] = id);
            unseen.into_iter().for_each(|row| rows[row] = ids[all[row] as usize]);
        }
        Ok(rows)
    }
}

/// The ID of each row of a dictionary, given those of all its values.
pub(super) fn translate(codes: &Array, ids: &[u32]) -> Result<Vec<u32>> {
    let rows = look_up(codes, ids)?;
    ensure!(!rows.contains(&UNSEEN), "a code is not within {} values", ids.len());
    Ok(rows)
}

/// A code that is out of range is unseen too.
fn look_up(codes: &Array, ids: &[u32]) -> Result<Vec<u32>> {
    let (mut reader, mut rows) = (codes.reader::<i64>()?, Vec::with_capacity(codes.len()));
    for block in blocks(0..codes.len()) {
        let id = |&code: &i64| ids.get(code as usize).copied().unwrap_or(UNSEEN);
        rows.extend(reader.block(block)?.iter().map(id));
    }
    mark_nulls(&mut rows, &codes.validity()?);
    Ok(rows)
}
