//! Totals as a table that other totals can take in, on this thread or on another machine.
//!
//! A row has a group's keys, its number of rows, the words of each [`Total`], and each minimum and
//! maximum. Serialized, the table is a Vortex file, and so is compressed and has checksums.

use arrow_schema::FieldRef;
use itertools::Itertools;
use vortex_array_core::arrays::Struct;
use vortex_array_core::{
    Array, Buffer, DType, Field, Nullability, PType, Plain, Result, Validity, Values, edition,
    ensure,
};
use vortex_file::{ReadOptions, WriteOptions};

use super::{BATCH_GROUPS, Total, Totals};
use crate::fields::dtype_of;

/// Far more rows than any table has, and few enough that no count or sum can overflow.
const MAX_ROWS: u64 = 1 << 60;

impl Totals {
    /// Adds totals of other rows.
    ///
    /// # Errors
    ///
    /// If they are for another query or other types, or the groups outgrow their limit.
    pub fn merge(&mut self, mut other: Self) -> Result<()> {
        self.check_partial(&other.partial_dtype()?)?;
        if other.rows.len() > self.rows.len() {
            other.plan = self.plan.clone();
            std::mem::swap(self, &mut other);
        }
        for groups in other.occupied().chunks(BATCH_GROUPS) {
            let columns = other.partial(groups)?.into_iter().map(Plain::into_array);
            self.add_partial(&columns.collect::<Result<Vec<_>>>()?, groups.len())?;
        }
        self.check_memory()
    }

    /// What [`merge_bytes`](Self::merge_bytes) reads, in the same release of this crate.
    ///
    /// # Errors
    ///
    /// If a key is too large for a file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (dtype, mut bytes) = (self.partial_dtype()?, Vec::new());
        let options = WriteOptions::new().with_edition(&edition::VXC_2026_12_1).with_threads(1);
        let mut writer = options.writer(&mut bytes, dtype.clone())?;
        for groups in self.occupied().chunks(BATCH_GROUPS) {
            let columns = Values::Struct(self.partial(groups)?);
            writer.write(&Plain::new(
                dtype.clone(),
                groups.len(),
                columns,
                Validity::ALL_VALID,
            )?)?;
        }
        writer.finish()?;
        Ok(bytes)
    }

    /// [`merge`](Self::merge) for totals that were serialized.
    ///
    /// # Errors
    ///
    /// As [`merge`](Self::merge), or if the bytes are damaged.
    pub fn merge_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let file = ReadOptions::new().with_threads(1).open_bytes(bytes.to_vec())?;
        self.check_partial(file.dtype())?;
        for rows in file.scan().arrays()? {
            let rows = rows?;
            self.add_partial(&rows.slots().all(Struct::FIELD).cloned().collect_vec(), rows.len())?;
        }
        Ok(())
    }

    fn occupied(&self) -> Vec<u32> {
        self.rows.iter().positions(|&rows| rows > 0).map(|group| group as u32).collect()
    }

    /// The names tell what each column holds, so that equal dtypes mean the same query.
    fn partial_dtype(&self) -> Result<DType> {
        let plan = &*self.plan;
        let typed = |role: &str, field: &FieldRef| {
            Ok(Field::new(format!("{role} {}", field.name()), dtype_of(field)?))
        };
        let word = |name: String| Field::new(name, PType::U64.into());
        let keys = plan.keys.iter().map(|&input| typed("key", &plan.inputs[input]));
        let mut fields = keys.collect::<Result<Vec<_>>>()?;
        fields.push(word("rows".to_owned()));
        for field in plan.summed.iter().map(|&input| &plan.inputs[input]) {
            let (name, dtype) = (field.name(), dtype_of(field)?);
            fields.extend((0..Total::WORDS).map(|at| word(format!("word {at} of {name} {dtype}"))));
        }
        for &(input, better) in &plan.extremes {
            fields.push(typed(if better.is_lt() { "min" } else { "max" }, &plan.inputs[input])?);
        }
        Ok(DType::Struct(fields.into(), Nullability::NonNullable))
    }

    fn check_partial(&self, dtype: &DType) -> Result<()> {
        ensure!(*dtype == self.partial_dtype()?, "the totals are for another query or other types");
        Ok(())
    }

    fn partial(&self, groups: &[u32]) -> Result<Vec<Plain>> {
        let mut columns = self.groups.keys(groups)?;
        columns.push(Plain::primitive(groups.iter().map(|&id| self.rows[id as usize]).collect()));
        for sums in &self.sums {
            let totals = groups.iter().map(|&id| sums.get(id as usize).words()).collect_vec();
            let word =
                |at| Plain::primitive(totals.iter().map(|words| words[at]).collect::<Vec<u64>>());
            columns.extend((0..Total::WORDS).map(word));
        }
        for extremes in &self.extremes {
            columns.push(extremes.values(groups)?);
        }
        Ok(columns)
    }

    fn add_partial(&mut self, columns: &[Array], len: usize) -> Result<()> {
        let (keys, rest) = columns.split_at(self.plan.keys.len());
        let (words, extremes) = rest.split_at(1 + Total::WORDS * self.sums.len());
        let groups = self.groups.intern(keys.iter(), len)?;
        self.make_room();
        let words: Vec<Buffer<i64>> = words.iter().map(Array::to_buffer).try_collect()?;
        let words = words.iter().map(|words| &words[..]).collect_vec();
        for row in 0..len {
            let (group, rows) = (groups.get(row) as usize, words[0][row] as u64);
            self.rows[group] = self.rows[group].saturating_add(rows);
            ensure!(self.rows[group] < MAX_ROWS, "a group has more than {MAX_ROWS} rows");
            for (sums, words) in self.sums.iter_mut().zip(words[1..].as_chunks().0) {
                let total = Total::from_words(words.map(|words| words[row] as u64));
                ensure!(total.count <= rows, "a group has more values than rows");
                sums.add_total(group, total);
            }
        }
        for (own, other) in self.extremes.iter_mut().zip(extremes) {
            own.add(other, &groups)?;
        }
        self.check_memory()
    }
}
