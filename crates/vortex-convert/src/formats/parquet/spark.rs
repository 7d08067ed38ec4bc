//! What Spark's keys in a footer say about its dates and timestamps.
//!
//! Spark before 3.0, and later ones on request, count days in the Julian calendar until October 1582.
//! They also took other offsets for the zones of the time before 1900.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use vortex_arrow::text::TemporalParser;

use crate::error::{Result, ensure, foreign};
use crate::formats::leaves::{cast, map_columns, map_leaves};

const PREFIX: &str = "org.apache.spark.";
const VERSION: &str = "org.apache.spark.version";
const LEGACY_DATES: &str = "org.apache.spark.legacyDateTime";
const LEGACY_INT96: &str = "org.apache.spark.legacyINT96";
const ADVICE: &str = "rewrite the file in Spark with spark.sql.parquet.datetimeRebaseModeInWrite \
    and int96RebaseModeInWrite set to CORRECTED";

/// 1582-10-15, in days since 1970.
const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// 1900-01-01, in nanoseconds since 1970.
const FIRST_MODERN_MOMENT: i128 = -2_208_988_800_000_000_000;

/// INT96 does not say whether it holds instants. Spark's always does.
pub(super) fn int96_field(field: Field, schema: &Schema) -> Field {
    let is_spark = schema.metadata().keys().any(|key| key.starts_with(PREFIX));
    match *field.data_type() {
        DataType::Timestamp(unit, None) if is_spark => {
            field.with_data_type(DataType::Timestamp(unit, Some("UTC".into())))
        }
        _ => field,
    }
}

/// Which values of a file are in the legacy calendar.
#[derive(Clone, Copy)]
pub(super) struct Calendar {
    has_legacy_dates: bool,
    has_legacy_timestamps: bool,
}

impl Calendar {
    /// Takes the keys out of a schema, as they do not hold for the values that are read.
    pub(super) fn take(schema: &mut Schema, has_int96: bool) -> Self {
        let numbers =
            |version: &String| version.split('.').map_while(|part| part.parse().ok()).collect();
        let version: Option<Vec<u32>> = schema.metadata.get(VERSION).map(numbers);
        let is_before = |release: [u32; 2]| {
            version.as_ref().is_some_and(|it| !it.is_empty() && it[..] < release[..])
        };
        let has_legacy_dates = schema.metadata.remove(LEGACY_DATES).is_some() || is_before([3, 0]);
        let has_legacy_int96 = schema.metadata.remove(LEGACY_INT96).is_some() || is_before([3, 1]);
        if is_before([3, 1]) {
            schema.metadata.remove(VERSION);
        }
        Self {
            has_legacy_dates,
            has_legacy_timestamps: has_legacy_dates || has_legacy_int96 && has_int96,
        }
    }

    /// The batch with the dates that Spark shows. Timestamps that only Spark can tell are refused.
    pub(super) fn rebase(self, batch: RecordBatch) -> Result<RecordBatch> {
        if !self.has_legacy_timestamps {
            return Ok(batch);
        }
        let mut leaf = |array: &ArrayRef| match array.data_type() {
            DataType::Date32 if self.has_legacy_dates => {
                let days = array.as_primitive::<Date32Type>();
                Ok(Some(Arc::new(days.try_unary::<_, Date32Type, _>(gregorian_day)?) as ArrayRef))
            }
            DataType::Timestamp(_, Some(_)) => check_modern(array).map(|()| None),
            _ => Ok(None),
        };
        map_columns(&batch, |column| map_leaves(column, &mut leaf))
    }
}

/// The day that has the same year, month and day in our calendar as `day` has in the legacy one.
fn gregorian_day(day: i32) -> Result<i32> {
    if day >= FIRST_GREGORIAN_DAY {
        return Ok(day);
    }
    // Years that start in March have their leap day last. The Julian year 0 starts 719,470 days before 1970.
    let days = i64::from(day) + 719_470;
    let year = (4 * days + 3).div_euclid(1461);
    let day_of_year = days - (1461 * year).div_euclid(4);
    let is_extra_leap_day = day_of_year == 365 && (year + 1) % 100 == 0 && (year + 1) % 400 != 0;
    ensure!(
        !is_extra_leap_day,
        "only Spark's legacy calendar has 29 February {}; {ADVICE}",
        year + 1
    );
    i32::try_from(i64::from(day) + 2 - year.div_euclid(100) + year.div_euclid(400)).map_err(foreign)
}

fn check_modern(timestamps: &ArrayRef) -> Result<()> {
    let tick = TemporalParser::new(timestamps.data_type()).map_or(1, |parser| parser.tick());
    let ticks = cast(timestamps, &DataType::Int64)?;
    let mut ticks = ticks.as_primitive::<Int64Type>().iter().flatten();
    let is_modern = ticks.all(|ticks| i128::from(ticks) * tick >= FIRST_MODERN_MOMENT);
    ensure!(is_modern, "a timestamp before 1900 is in Spark's legacy calendar; {ADVICE}");
    Ok(())
}
