//! Turns plain rows into serialized arrays that an edition permits.

use std::collections::BTreeSet;

use vortex_array_core::arrays::Decimal;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{
    Array, ArrayId, DType, Edition, Field, Permitted, Plain, Result, Session, VTable, Values, Width,
};
use vortex_btrblocks::CascadingCompressor;
use vortex_predicted::{Effort, Prediction, Relation, predict};

use super::limits;
use crate::pipeline::Workers;
use crate::requirement::{age, dtype_ids, require};
use crate::stats::Tally;

/// The first ID under which an edition compresses decimals wider than 64 bits.
const WIDE_DECIMALS: ArrayId = ArrayId::new("vortex.decimal_byte_parts.v2");

pub(super) struct Encoded {
    pub(super) tree: ArrayNode,
    pub(super) forms: BTreeSet<ArrayId>,
    pub(super) rows: usize,
}

/// What a file holds for one column of one chunk.
pub(super) enum Stored {
    Alone(Encoded),
    Predicted { relation: Relation, children: Vec<Encoded>, rows: usize },
}

impl Stored {
    /// At least the bytes of the segments, with their padding and their entries in the footer.
    fn max_bytes(&self) -> Result<usize> {
        const BYTES_PER_SEGMENT: usize = 80;
        let (arrays, metadata) = match self {
            Self::Alone(array) => (std::slice::from_ref(array), 0),
            Self::Predicted { relation, children, .. } => {
                (&children[..], BYTES_PER_SEGMENT + relation.to_metadata().len())
            }
        };
        arrays.iter().try_fold(metadata, |bytes, array| {
            Ok(bytes + BYTES_PER_SEGMENT + array.tree.to_message(&mut Vec::new())?.nbytes())
        })
    }
}

/// One column of one chunk.
pub(super) struct EncodedColumn {
    pub(super) stored: Stored,
    pub(super) tally: Tally,
    pub(super) beyond_precision: bool,
    pub(super) wide_and_plain: bool,
}

pub(super) struct Encoder {
    pub(super) edition: &'static Edition,
    pub(super) permitted: Permitted,
    pub(super) compressor: CascadingCompressor,
    pub(super) session: Session,
    pub(super) workers: Workers,
    pub(super) columns: Vec<Field>,
    /// Whether the columns are the fields of the rows. Otherwise the rows are the only column.
    pub(super) is_table: bool,
    /// Whether columns may be predicted from others.
    pub(super) predicts: bool,
}

impl Encoder {
    /// Fails if the edition cannot express the dtype of some column.
    pub(super) fn check_dtypes(&self) -> Result<()> {
        self.columns.iter().try_for_each(|Field { name, dtype }| {
            self.check_dtype(dtype).map_err(|error| error.context(format_args!("column {name:?}")))
        })
    }

    pub(super) fn encode_chunk(&self, pieces: &[Plain]) -> Result<Vec<EncodedColumn>> {
        let Some(fast) = self.compressor.fast().filter(|_| self.predicts) else {
            return self.encode_with(pieces, &self.compressor, Effort::Fast);
        };
        // One relation rules others out, so the greater effort alone could end up the larger.
        let compact = self.encode_with(pieces, &self.compressor, Effort::Compact)?;
        let fast = self.encode_with(pieces, fast, Effort::Fast)?;
        let bytes = |columns: &[EncodedColumn]| -> Result<usize> {
            columns.iter().map(|column| column.stored.max_bytes()).sum()
        };
        Ok(if bytes(&compact)? < bytes(&fast)? { compact } else { fast })
    }

    fn encode_with(
        &self,
        pieces: &[Plain],
        compressor: &CascadingCompressor,
        effort: Effort,
    ) -> Result<Vec<EncodedColumn>> {
        let columns = self.workers.map(self.columns.len(), |index| {
            let Field { name, dtype } = &self.columns[index];
            let pieces = pieces.iter().map(|piece| match piece.values() {
                Values::Struct(fields) if self.is_table => fields[index].clone(),
                _ => piece.clone(),
            });
            Plain::concat(dtype, &pieces.collect::<Vec<_>>())
                .and_then(|rows| {
                    let array = compressor.compress(&rows)?;
                    Ok((self.encode_column(&rows, &array)?, self.predicts.then_some((rows, array))))
                })
                .map_err(|error| error.context(format_args!("column {name:?}")))
        })?;
        let (mut encoded, alone): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let alone: Vec<_> = alone.into_iter().flatten().collect();
        let predictions = predict(&alone, effort, |rows| compressor.compress(rows))?;
        for ((column, prediction), (rows, _)) in encoded.iter_mut().zip(predictions).zip(&alone) {
            let Some(Prediction { relation, children, .. }) = prediction else { continue };
            let children = children.iter().map(|child| self.serialize(rows, child));
            // A column whose children a reader would refuse stays as it is.
            if let Ok(children) = children.collect() {
                column.stored = Stored::Predicted { relation, children, rows: rows.len() };
            }
        }
        Ok(encoded)
    }

    fn encode_column(&self, rows: &Plain, array: &Array) -> Result<EncodedColumn> {
        let tally = Tally::of(rows)?;
        let (mut beyond_precision, mut wide) = (false, false);
        for decimals in nested_decimals(rows)? {
            let nested = rows.dtype().decimal().is_none();
            let found = if nested { Tally::of(&decimals)?.interval() } else { tally.interval() };
            if let Some((found, decimal)) = found.zip(decimals.dtype().decimal()) {
                beyond_precision |= !decimal.range().covers(found);
                wide |= found.width() > Width::W64;
            }
        }
        let array = self.serialize(rows, array)?;
        let wide_and_plain = wide
            && !self.permitted.contains(WIDE_DECIMALS)
            && array.tree.walk().any(|node| *node.id == *Decimal::ID.as_str());
        Ok(EncodedColumn { stored: Stored::Alone(array), tally, beyond_precision, wide_and_plain })
    }

    pub(super) fn encode(&self, rows: &Plain) -> Result<Encoded> {
        self.serialize(rows, &self.compressor.compress(rows)?)
    }

    /// Serializes an array that holds `rows`, or a part of what they are made from.
    fn serialize(&self, rows: &Plain, array: &Array) -> Result<Encoded> {
        let (tree, forms) = self.session.serialize_with_forms(array, &self.permitted)?;
        limits::check_array(rows, array, &tree, &self.session)?;
        Ok(Encoded { tree, forms, rows: array.len() })
    }

    /// Fails unless the edition has all the IDs of a dtype, naming the first edition that does.
    fn check_dtype(&self, dtype: &DType) -> Result<()> {
        let missing =
            dtype_ids(dtype).into_iter().filter(|(member, id)| !self.edition.contains(*member, id));
        let newest = missing.max_by_key(|(member, id)| age(Edition::first_with(*member, id)));
        newest.map_or(Ok(()), |(member, id)| require(self.edition, member, id, dtype))
    }
}

/// The decimals that these rows are or hold, at any depth.
fn nested_decimals(rows: &Plain) -> Result<Vec<Plain>> {
    match (rows.values(), rows.dtype().storage()) {
        (_, DType::Decimal(..)) => Ok(vec![rows.clone()]),
        (Values::Struct(fields), _) => {
            Ok(fields.iter().map(nested_decimals).collect::<Result<Vec<_>>>()?.concat())
        }
        (Values::List(offsets, elements), _) => nested_decimals(&elements.slice(offsets.span())?),
        (Values::FixedSizeList(elements), _) => nested_decimals(elements),
        _ => Ok(Vec::new()),
    }
}
