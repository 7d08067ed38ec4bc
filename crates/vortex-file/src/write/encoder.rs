//! Turns plain rows into serialized arrays that an edition permits.

use std::collections::BTreeSet;

use vortex_array_core::arrays::Decimal;
use vortex_array_core::serde::ArrayNode;
use vortex_array_core::{
    Array, ArrayId, DType, Edition, Error, Field, Permitted, Plain, Result, Session, VTable, Values,
};
use vortex_btrblocks::CascadingCompressor;
use vortex_predicted::Relation;

use super::limits;
use crate::pipeline::Workers;
use crate::requirement::{age, dtype_ids, require};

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
    Predicted { layout_id: &'static str, relation: Relation, children: Vec<Encoded>, rows: usize },
}

impl Stored {
    /// At least the bytes of the segments, with their padding and their entries in the footer.
    pub(super) fn max_bytes(&self) -> Result<usize> {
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
    /// Whether the edition has the layouts for predicting dictionary codes, and for sharing values.
    pub(super) predicts_codes: bool,
    pub(super) shares_dictionaries: bool,
}

impl Encoder {
    /// Fails if the edition cannot express the dtype of some column.
    pub(super) fn check_dtypes(&self) -> Result<()> {
        let mut columns = self.columns.iter().enumerate();
        columns
            .try_for_each(|(at, field)| self.check_dtype(&field.dtype).map_err(self.in_column(at)))
    }

    /// One column of some rows of the file.
    pub(super) fn column_of<'a>(&self, rows: &'a Plain, index: usize) -> &'a Plain {
        match rows.values() {
            Values::Struct(fields) if self.is_table => &fields[index],
            _ => rows,
        }
    }

    /// Runs a job for each column, on the workers.
    pub(super) fn each_column<T: Send>(
        &self,
        job: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.workers.map(self.columns.len(), |index| job(index).map_err(self.in_column(index)))
    }

    pub(super) fn in_column(&self, index: usize) -> impl Fn(Error) -> Error {
        vortex_arrow::in_column(&self.columns[index].name)
    }

    /// Whether a column may lie in a dict layout. Where that would hide it from prediction, it may not.
    pub(super) fn may_use_dictionary(&self, dtype: &DType) -> bool {
        (self.predicts_codes || !self.predicts || self.columns.len() == 1)
            && (!dtype.is_number() || self.permitted.contains(WIDE_DECIMALS))
    }

    /// Whether decimals are stored plain because the edition has no encoding for wide ones.
    pub(super) fn left_decimals_plain(&self, stored: &Stored) -> bool {
        let Stored::Alone(array) = stored else { return false };
        !self.permitted.contains(WIDE_DECIMALS)
            && array.tree.walk().any(|node| *node.id == *Decimal::ID.as_str())
    }

    pub(super) fn encode(&self, rows: &Plain) -> Result<Encoded> {
        self.serialize(rows, &self.compressor.compress(rows)?)
    }

    /// Serializes an array that holds `rows`, or a part of what they are made from.
    pub(super) fn serialize(&self, rows: &Plain, array: &Array) -> Result<Encoded> {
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
