//! The INT96 timestamps of Spark, Hive and Impala.
//!
//! They have both nanoseconds and any year, and no Arrow unit has. So a column's values choose:
//! nanoseconds, as in other Arrow readers, or else microseconds. Spark reads no other nanoseconds
//! than these, so a column that needs none is marked to go back to Parquet as microseconds.

use std::fs::File;
use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use vortex_arrow::cast::retyped;
use vortex_arrow::fields::{marked_as_microseconds, needed_type};

use crate::error::{Result, ensure};
use crate::formats::panics::decoded;

/// The field of an INT96 column, in a unit that holds all its values.
pub(super) fn fitted(
    mut field: Field,
    file: &Arc<File>,
    metadata: &ParquetMetaData,
    column: usize,
) -> Result<Field> {
    let DataType::Timestamp(TimeUnit::Nanosecond, zone) = field.data_type().clone() else {
        return Ok(field);
    };
    let (mut has_nanoseconds, mut is_far) = (false, false);
    for_each_value(file, metadata, column, |value| {
        let nanoseconds = nanoseconds(value);
        has_nanoseconds |= nanoseconds % 1000 != 0;
        is_far |= i64::try_from(nanoseconds).is_err();
    })?;
    ensure!(
        !(has_nanoseconds && is_far),
        "its INT96 timestamps have both nanoseconds and years outside 1678 to 2261, and no \
         timestamp type holds both"
    );
    if is_far {
        field.set_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone));
    } else if !has_nanoseconds {
        field = marked_as_microseconds(field);
    }
    Ok(field)
}

/// The field as it is written to Parquet.
pub(super) fn for_spark(field: &Field) -> Field {
    let in_microseconds = |data_type| retyped(field, &Field::new("", data_type, true));
    needed_type(field).map_or_else(|| field.clone(), in_microseconds)
}

fn nanoseconds(value: &Int96) -> i128 {
    const JULIAN_DAY_OF_1970: i128 = 2_440_588;
    const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;
    let words = value.data();
    let time = i64::from(words[1]) << 32 | i64::from(words[0]);
    (i128::from(words[2] as i32) - JULIAN_DAY_OF_1970) * NANOSECONDS_PER_DAY + i128::from(time)
}

fn for_each_value(
    file: &Arc<File>,
    metadata: &ParquetMetaData,
    column: usize,
    mut visit: impl FnMut(&Int96),
) -> Result<()> {
    const ROWS: usize = 1 << 12;
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for group in metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
        let chunk = group.column(column);
        let rows = group.num_rows() as usize;
        let pages = decoded(|| SerializedPageReader::new(file.clone(), chunk, rows, None))?;
        let mut reader =
            ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
        loop {
            let (defined, repeated) = (Some(&mut definitions), Some(&mut repetitions));
            let (.., levels) =
                decoded(|| reader.read_records(ROWS, defined, repeated, &mut values))?;
            if levels == 0 {
                break;
            }
            values.drain(..).for_each(|value| visit(&value));
            definitions.clear();
            repetitions.clear();
        }
    }
    Ok(())
}
