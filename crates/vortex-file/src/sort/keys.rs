//! The keys of rows as byte strings, and their order.

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SortOptions};
use vortex_array_core::{DType, Error, Field, PType, Plain, Result, ensure};
use vortex_arrow::ColumnIndex;

use crate::format::schema::{columns_of, table_dtype};
use crate::parts::nested_field;
use crate::stats::FloatBits;

/// The bytes of each key that one pass sorts by.
const STEP: usize = size_of::<u128>() - size_of::<u32>();

/// Turns the key columns into Arrow's row format, which orders them by its bytes.
pub(super) struct KeyEncoder {
    /// The position of each key among the columns, and the type in which it is encoded.
    columns: Vec<(usize, DataType)>,
    converter: RowConverter,
}

impl KeyEncoder {
    pub(super) fn new(dtype: &DType, by: &[impl AsRef<str>]) -> Result<Self> {
        ensure!(!by.is_empty(), "sorting needs at least one column");
        let (all, mut columns, mut fields) = (columns_of(dtype), Vec::new(), Vec::new());
        let names = ColumnIndex::new(all.iter().map(|column| &*column.name));
        for name in by.iter().map(AsRef::as_ref) {
            let index = names.position(name)?;
            let data_type = key_type(&all[index].dtype)?;
            let options = SortOptions { descending: false, nulls_first: false };
            let field = SortField::new_with_options(data_type.clone(), options);
            let has_order = RowConverter::supports_fields(std::slice::from_ref(&field));
            ensure!(has_order, "column {name:?} is {}, which has no order", all[index].dtype);
            columns.push((index, data_type));
            fields.push(field);
        }
        Ok(Self { columns, converter: RowConverter::new(fields).map_err(Error::invalid)? })
    }

    pub(super) fn encode(&self, rows: &Plain) -> Result<Rows> {
        let (is_struct, array) =
            (matches!(rows.dtype(), DType::Struct(..)), rows.clone().into_array()?);
        let columns = self.columns.iter().map(|(index, data_type)| {
            let path = is_struct.then_some(*index);
            key_array(&nested_field(&array, path.as_slice())?.decode()?, data_type)
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        self.converter.convert_columns(&columns).map_err(Error::invalid)
    }
}

fn key_type(dtype: &DType) -> Result<DataType> {
    if FloatBits::of(dtype).is_some() {
        return Ok(DataType::Int64);
    }
    let table = table_dtype([Field::new("", dtype.storage().clone())]);
    Ok(vortex_arrow::schema_from_dtype(&table)?.field(0).data_type().clone())
}

/// Floats go by their ranks, as Arrow would tell zeros apart and put some NaNs first.
fn key_array(column: &Plain, data_type: &DataType) -> Result<ArrayRef> {
    let (dtype, validity) = (column.dtype().storage(), column.validity().clone());
    let key = match FloatBits::of(column.dtype()) {
        Some(float) => {
            let bits = column.words()?.to_buffer::<i64>(true);
            let ranks: Vec<_> = bits.iter().map(|&bits| float.rank(bits as u64)).collect();
            Plain::numbers(DType::Primitive(PType::I64, dtype.nullability()), ranks, validity)?
        }
        None => column.retyped(dtype.clone(), validity)?,
    };
    vortex_arrow::to_arrow(&key, data_type)
}

/// The positions of `count` keys, of which none is the start of a longer one, in stable order.
///
/// Each pass sorts 128-bit integers that hold the next bytes of a key above its position, and only
/// ties go on to another. So a comparison never follows a pointer.
pub(super) fn sorted_positions<'a>(count: usize, key: impl Fn(usize) -> &'a [u8]) -> Vec<usize> {
    let position = |entry: u128| entry as u32 as usize;
    let count = u32::try_from(count).expect("a sorter holds fewer than 2^32 rows");
    let mut entries: Vec<u128> = (0..count).map(u128::from).collect();
    let mut ties = vec![(0..entries.len(), 0)];
    while let Some((range, depth)) = ties.pop() {
        let (mut start, group) = (range.start, &mut entries[range]);
        let Some(&first) = group.first() else { continue };
        let depth = depth + shared_bytes(group.iter().map(|&it| &key(position(it))[depth..]));
        if depth == key(position(first)).len() {
            continue;
        }
        for entry in &mut *group {
            let rest = &key(position(*entry))[depth..];
            let word = rest.first_chunk().copied().unwrap_or_else(|| {
                std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))
            });
            *entry =
                u128::from_be_bytes(word) >> u32::BITS << u32::BITS | u128::from(*entry as u32);
        }
        group.sort_unstable();
        for tie in group.chunk_by(|a, b| a >> u32::BITS == b >> u32::BITS) {
            if tie.len() > 1 && key(position(tie[0])).len() > depth + STEP {
                ties.push((start..start + tie.len(), depth + STEP));
            }
            start += tie.len();
        }
    }
    entries.into_iter().map(position).collect()
}

/// The length of the prefix that all keys have, or zero if skipping it would not save a pass.
fn shared_bytes<'a>(mut keys: impl Iterator<Item = &'a [u8]>) -> usize {
    let first = keys.next().unwrap_or_default();
    let shared = keys.try_fold(first, |shared, key| {
        if key.starts_with(shared) {
            return Some(shared);
        }
        let len = shared.iter().zip(key).take_while(|(a, b)| a == b).count();
        (len >= STEP).then(|| &shared[..len])
    });
    shared.map_or(0, <[u8]>::len)
}
