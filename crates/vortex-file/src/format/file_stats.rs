//! The statistics of whole columns, to and from their FlatBuffer.

use flatbuffers::{FlatBufferBuilder, Vector};
use vortex_array_core::{DType, Field, Limits, Result, Scalar};

use super::file_generated::{ColumnFacts, ColumnFactsArgs, FileFacts, FileFactsArgs};
use super::{finished, verified};
use crate::stats::{Stats, is_ordered};

pub(crate) fn encode(columns: &[Field], stats: &[Stats]) -> Result<Vec<u8>> {
    let mut builder = FlatBufferBuilder::new();
    let facts = columns.iter().zip(stats).map(|(column, stats)| {
        let [min, max] = [&stats.min, &stats.max].map(|bound| {
            let bytes = bound.as_ref().map(|bound| bound.to_protobuf(&column.dtype)).transpose()?;
            Result::<_>::Ok(bytes.map(|bytes| builder.create_vector(&bytes)))
        });
        // The bounds of strings may be cut short.
        let exact = |bound: &Option<Scalar>| !matches!(bound, None | Some(Scalar::Bytes(_)));
        let args = ColumnFactsArgs {
            min: min?,
            min_is_exact: exact(&stats.min).into(),
            max: max?,
            max_is_exact: exact(&stats.max).into(),
            nulls: stats.nulls,
            nans: stats.nans,
        };
        Ok(ColumnFacts::create(&mut builder, &args))
    });
    let facts = facts.collect::<Result<Vec<_>>>()?;
    let columns = Some(builder.create_vector(&facts));
    let root = FileFacts::create(&mut builder, &FileFactsArgs { columns });
    Ok(finished(builder, root))
}

/// The statistics of each column, or none at all if they are not one for each.
pub(crate) fn decode(bytes: &[u8], columns: &[Field], limits: &Limits) -> Result<Vec<Stats>> {
    let facts = verified::<FileFacts>(bytes, "list of statistics", limits)?.columns();
    let facts = facts.filter(|facts| facts.len() == columns.len()).unwrap_or_default();
    let stats = facts.iter().zip(columns).map(|(facts, column)| Stats {
        min: bound(facts.min(), &column.dtype),
        max: bound(facts.max(), &column.dtype),
        min_is_exact: facts.min_is_exact() == 1,
        max_is_exact: facts.max_is_exact() == 1,
        nulls: facts.nulls(),
        nans: facts.nans(),
    });
    Ok(stats.collect())
}

/// A bound that cannot be read only means that less is skipped.
fn bound(bytes: Option<Vector<'_, u8>>, dtype: &DType) -> Option<Scalar> {
    Scalar::from_protobuf(bytes.filter(|_| is_ordered(dtype))?.bytes(), dtype).ok()
}
