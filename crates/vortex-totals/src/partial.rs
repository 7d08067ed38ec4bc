//! Totals as a table that other totals can take in, on this thread or on another machine.
//!
//! A row has a group's keys, its number of rows, the words of each [`Total`], and each minimum and
//! maximum. Serialized, the table is a compressed Arrow stream, and then its CRC-32.

use std::sync::Arc;

use arrow_ipc::CompressionType;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::FieldRef;
use itertools::Itertools;
use vortex_array_core::arrays::Struct;
use vortex_array_core::{
    Array, Buffer, DType, Error, ErrorKind, Field, Nullability, PType, Plain, Result, Validity,
    Values, ensure,
};

use crate::totals::BATCH_GROUPS;
use crate::values::nullable_dtype;
use crate::{Total, Totals};

const OTHER_QUERY: &str = "the totals are for another query or other types";

impl Totals {
    /// Adds totals of other rows.
    ///
    /// # Errors
    ///
    /// If they are for another query or other types, or the groups outgrow their limit.
    pub fn merge(&mut self, mut other: Self) -> Result<()> {
        ensure!(self.partial_dtype()? == other.partial_dtype()?, "{OTHER_QUERY}");
        if other.rows.len() > self.rows.len() {
            other.plan = self.plan.clone();
            std::mem::swap(self, &mut other);
        }
        for groups in other.occupied().chunks(BATCH_GROUPS) {
            let keys = other.groups.keys(groups)?.into_iter().map(Plain::into_array);
            let own = self.groups.intern(keys.collect::<Result<Vec<_>>>()?.iter(), groups.len())?;
            self.make_room();
            let pairs = || (0..groups.len()).map(|at| (own.get(at) as usize, groups[at] as usize));
            pairs().try_for_each(|(own, theirs)| self.count_rows(own, other.rows[theirs]))?;
            for (sums, theirs) in self.sums.iter_mut().zip(&other.sums) {
                sums.merge(theirs, pairs());
            }
            for (extremes, theirs) in self.extremes.iter_mut().zip(&other.extremes) {
                extremes.add(&theirs.values(groups)?.into_array()?, &own)?;
            }
            self.check_memory()?;
        }
        self.check_memory()
    }

    /// What [`merge_bytes`](Self::merge_bytes) reads, in the same release of this crate.
    ///
    /// # Errors
    ///
    /// If a key is too large for an Arrow array.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let dtype = self.partial_dtype()?;
        let schema = Arc::new(vortex_arrow::schema_from_dtype(&dtype)?);
        let mut writer = IpcWriteOptions::default()
            .try_with_compression(Some(CompressionType::LZ4_FRAME))
            .and_then(|options| StreamWriter::try_new_with_options(Vec::new(), &schema, options))
            .map_err(Error::invalid)?;
        for groups in self.occupied().chunks(BATCH_GROUPS) {
            let columns = Values::Struct(self.partial(groups)?);
            let rows = Plain::new(dtype.clone(), groups.len(), columns, Validity::ALL_VALID)?;
            writer
                .write(&vortex_arrow::to_record_batch(&rows, &schema)?)
                .map_err(Error::invalid)?;
        }
        let mut bytes = writer.into_inner().map_err(Error::invalid)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// [`merge`](Self::merge) for totals that were serialized.
    ///
    /// # Errors
    ///
    /// As [`merge`](Self::merge), or if the bytes are damaged.
    pub fn merge_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        let checked = bytes.split_last_chunk();
        let checked =
            checked.filter(|(stream, crc)| crc32fast::hash(stream).to_le_bytes() == **crc);
        let Some((stream, _)) = checked else {
            return Err(Error::new(ErrorKind::Damaged, "the totals do not match their checksum"));
        };
        let reader = StreamReader::try_new(stream, None).map_err(Error::invalid)?;
        let dtype = self.partial_dtype()?;
        ensure!(*reader.schema() == vortex_arrow::schema_from_dtype(&dtype)?, "{OTHER_QUERY}");
        for batch in reader {
            let rows = vortex_arrow::from_record_batch(&batch.map_err(Error::invalid)?, &dtype)?;
            let rows = rows.into_array()?;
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
            Ok(Field::new(format!("{role} {}", field.name()), nullable_dtype(field)?))
        };
        let word = |name: String| Field::new(name, PType::U64.into());
        let keys = plan.keys.iter().map(|&input| typed("key", &plan.inputs[input]));
        let mut fields = keys.collect::<Result<Vec<_>>>()?;
        fields.push(word("rows".to_owned()));
        for field in plan.summed.iter().map(|&input| &plan.inputs[input]) {
            let (name, dtype) = (field.name(), nullable_dtype(field)?);
            fields.extend((0..Total::WORDS).map(|at| word(format!("word {at} of {name} {dtype}"))));
        }
        for &(input, better) in &plan.extremes {
            fields.push(typed(if better.is_lt() { "min" } else { "max" }, &plan.inputs[input])?);
        }
        Ok(DType::Struct(fields.into(), Nullability::NonNullable))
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
            let summed = words[1..].as_chunks().0.iter();
            let summed = summed.map(|words| Total::from_words(words.map(|it| it[row] as u64)));
            self.add_to_group(groups.get(row) as usize, words[0][row] as u64, summed)?;
        }
        for (own, other) in self.extremes.iter_mut().zip(extremes) {
            own.add(other, &groups)?;
        }
        self.check_memory()
    }
}
