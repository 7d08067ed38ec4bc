//! Tells the size of a conversion from a sample.
//!
//! Most of a file grows with its rows. A dictionary grows with the distinct values of its column,
//! which no sample can tell, so those are measured in all rows.

mod distinct;
mod sample;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use itertools::{Itertools, izip};
use vortex_dataset::Location;
use vortex_file::{ColumnInfo, ReadOptions, Role, VortexFile};

use self::distinct::DistinctValues;
use self::sample::Sampler;
use crate::error::Result;
use crate::formats::InputOptions;
use crate::{Converter, VortexOptions, Work};

/// What [`estimate`](Converter::estimate) expects.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// The rows of the source.
    pub rows: u64,
    /// Those of them that were compressed. If that is all, the sizes are exact.
    pub sampled_rows: u64,
    /// The size of the source, if it is known.
    pub source_bytes: Option<u64>,
    /// The size of one file with all rows, for each choice.
    pub bytes: Vec<u64>,
}

impl Converter {
    /// Reads a source once, and tells from a sample how large it would be as one Vortex file, in
    /// each of some ways of writing it. Nothing is written.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), or if a choice cannot hold the columns.
    pub fn estimate(
        &self,
        source: &Location,
        input: &InputOptions,
        choices: &[VortexOptions],
    ) -> Result<Estimate> {
        let source = self.open(source, input)?;
        let progress = self.start(Work::Rows(source.rows));
        let mut sampler = Sampler::new(source.rows);
        let mut all = vec![DistinctValues::default(); source.schema.fields().len()];
        let mut sampled = all.clone();
        self.read_ahead(source.batches, |batches| {
            for batch in batches {
                let batch = batch?;
                izip!(&mut all, batch.columns()).for_each(|(values, column)| values.add(column));
                sampler.add(&batch)?;
                progress.advance(batch.num_rows() as u64);
                self.check_stop()?;
            }
            Result::<_>::Ok(())
        })?;
        self.warn(source.warnings.take());

        let (rows, sample) = (sampler.rows, sampler.finish());
        for batch in &sample {
            izip!(&mut sampled, batch.columns()).for_each(|(values, column)| values.add(column));
        }
        let sampled_rows = sample.iter().map(|batch| batch.num_rows() as u64).sum();
        // In two chunks, a sample shows which dictionaries would span them.
        let chunk_rows = (sampled_rows < rows).then(|| u64::div_ceil(sampled_rows, 2) as usize);
        let size = |choice| {
            let file = self.write_sample(&source.schema, &sample, choice, chunk_rows)?;
            match sampled_rows < rows {
                true => extrapolate(&file, rows as f64 / sampled_rows as f64, &sampled, &all),
                false => Ok(file.size()),
            }
        };
        let bytes = choices.iter().map(size).try_collect()?;
        Ok(Estimate { rows, sampled_rows, source_bytes: source.bytes, bytes })
    }

    fn write_sample(
        &self,
        schema: &SchemaRef,
        sample: &[RecordBatch],
        choice: &VortexOptions,
        chunk_rows: Option<usize>,
    ) -> Result<VortexFile> {
        let options = choice.write_options(&schema.clone().into(), self.threads);
        let options = chunk_rows.into_iter().fold(options, |own, rows| own.with_chunk_rows(rows));
        let mut file = Vec::new();
        let mut writer = options.writer(&mut file, schema.clone())?;
        sample.iter().try_for_each(|batch| writer.write_batch(batch))?;
        writer.finish()?;
        self.check_stop()?;
        ReadOptions::new().with_threads(1).open_bytes(file)
    }
}

/// The size that the file of a sample would have with `growth` times the rows.
fn extrapolate(
    sample: &VortexFile,
    growth: f64,
    sampled: &[DistinctValues],
    all: &[DistinctValues],
) -> Result<u64> {
    let columns = izip!(sample.inspect()?.columns, sampled, all);
    let added = columns.map(|(column, sampled, all)| added_bytes(&column, growth, sampled, all));
    Ok((sample.size() as f64 + added.sum::<f64>()) as u64)
}

/// What the rows outside the sample add to a column.
fn added_bytes(
    column: &ColumnInfo,
    growth: f64,
    sampled: &DistinctValues,
    all: &DistinctValues,
) -> f64 {
    let size = |role| {
        let segments = column.segments.iter().filter(|segment| segment.role == role);
        segments.map(|segment| segment.bytes.end - segment.bytes.start).sum::<u64>() as f64
    };
    let (total, dictionary, plain) =
        (column.bytes as f64, size(Role::Dictionary), size(Role::Data));
    if sampled.bytes() == 0.0 {
        return total * (growth - 1.0);
    }
    // Without a dictionary, text is mostly its values, and numbers may be steps between them.
    let is_text = column.dtype.decimal().is_none();
    let values = if dictionary == 0.0 && is_text { plain } else { dictionary };
    let mut grown = values * all.bytes() / sampled.bytes() + (total - values) * growth;
    if dictionary == 0.0 && is_text {
        // Values that return only outside the sample will each need a code.
        let repeats = |values: &DistinctValues| values.changes as f64 - values.count();
        grown += (repeats(all) - growth * repeats(sampled)).max(0.0) * all.count().log2() / 8.0;
    }
    grown - total
}
