//! Declared types of columns.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::types::{Decimal256Type, validate_decimal_precision_and_scale};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, Schema, TimeUnit};
use itertools::Itertools;
use vortex_arrow::UInt256;
use vortex_dataset::cast;

use super::parquet::PARQUET_UNIT;
use super::source::Source;
use crate::error::{Context, Result, bail, ensure};

/// The types that the user has declared, each as a field with its column's name.
#[derive(Clone, Debug, Default)]
pub struct ColumnTypes {
    types: Vec<Field>,
    /// Whether a table may lack a declared column.
    where_present: bool,
}

impl FromIterator<Field> for ColumnTypes {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self { types: fields.into_iter().collect(), where_present: false }
    }
}

impl ColumnTypes {
    /// Reads one declaration, such as `amount=decimal(38,18)`.
    pub fn parse_one(text: &str) -> Result<Field> {
        let (column, name) = text.rsplit_once('=').context("expected COLUMN=TYPE")?;
        Ok(match name.to_ascii_lowercase().replace(' ', "").as_str() {
            "uint256" => UInt256::field(column, true),
            name => Field::new(column, parse_type(name)?, true),
        })
    }

    /// Each declared type, with the name of its column.
    pub fn fields(&self) -> &[Field] {
        &self.types
    }

    /// Whether no type is declared.
    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    pub(super) fn of(&self, column: &str) -> Option<&Field> {
        self.types.iter().rfind(|field| field.name() == column)
    }

    pub(super) fn where_present(self) -> Self {
        Self { where_present: true, ..self }
    }

    /// Fails if a declared column is not among these.
    pub fn check_names<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        for declared in self.types.iter().map(Field::name).filter(|_| !self.where_present) {
            ensure!(
                names.clone().contains(declared.as_str()),
                "--type names the column {declared:?}, but the columns are {:?}",
                names.format(", ")
            );
        }
        Ok(())
    }

    /// Casts the declared columns. Types that do not go together are refused at once.
    pub fn apply(&self, source: Source) -> Result<Source> {
        if self.is_empty() {
            return Ok(source);
        }
        let fields = source.schema.fields();
        self.check_names(fields.iter().map(|field| field.name().as_str()))?;
        let retyped = |field: &FieldRef| match self.of(field.name()) {
            Some(declared) => {
                let mut field = cast::retyped(field, declared);
                field.metadata_mut().remove(PARQUET_UNIT);
                Arc::new(field)
            }
            None => field.clone(),
        };
        let schema = Schema::new(fields.iter().map(retyped).collect_vec());
        let schema = schema.with_metadata(source.schema.metadata().clone());
        let schema = Arc::new(without_foreign_schemas(schema));
        cast::batch(&RecordBatch::new_empty(source.schema), &schema, 0)?;

        let (target, mut first_row) = (schema.clone(), 0);
        let batches = source.batches.map(move |batch| {
            let batch = cast::batch(&batch?, &target, first_row)?;
            first_row += batch.num_rows() as u64;
            Ok(batch)
        });
        Ok(Source { schema, batches: Box::new(batches), ..source })
    }
}

/// Drops the copies of the schema that Spark and Avro keep in the metadata. They trust those over
/// the columns, so the copies must go when columns are cast or left out.
pub fn without_foreign_schemas(mut schema: Schema) -> Schema {
    for key in ["org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"] {
        schema.metadata.remove(key);
    }
    schema
}

/// The narrower of the two decimal types that every Arrow reader knows.
pub(super) fn decimal_type(precision: u8, scale: i8) -> DataType {
    if precision <= DECIMAL128_MAX_PRECISION {
        DataType::Decimal128(precision, scale)
    } else {
        DataType::Decimal256(precision, scale)
    }
}

fn parse_type(name: &str) -> Result<DataType> {
    let arguments = |of: &str| name.strip_prefix(of)?.strip_prefix('(')?.strip_suffix(')');
    if let Some(arguments) = arguments("decimal") {
        return parse_decimal(arguments).context(
            "a decimal has a precision from 1 to 76 and a scale no larger, as in decimal(38,18)",
        );
    }
    if let Some(arguments) = arguments("timestamp") {
        return parse_timestamp(arguments);
    }
    Ok(match name {
        "int8" => DataType::Int8,
        "int16" => DataType::Int16,
        "int32" => DataType::Int32,
        "int64" | "int" | "integer" => DataType::Int64,
        "uint8" => DataType::UInt8,
        "uint16" => DataType::UInt16,
        "uint32" => DataType::UInt32,
        "uint64" => DataType::UInt64,
        "float32" => DataType::Float32,
        "float64" | "double" => DataType::Float64,
        "bool" | "boolean" => DataType::Boolean,
        "date" => DataType::Date32,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, None),
        "text" | "string" | "utf8" => DataType::Utf8,
        "bytes" | "binary" => DataType::Binary,
        _ => bail!(
            "expected decimal(P,S), int8..int64, uint8..uint64, uint256, float32, float64, bool, \
             date, timestamp(s|ms|us|ns[,UTC]), text or bytes"
        ),
    })
}

fn parse_decimal(arguments: &str) -> Option<DataType> {
    let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
    let (precision, scale) = (precision.parse().ok()?, scale.parse().ok()?);
    validate_decimal_precision_and_scale::<Decimal256Type>(precision, scale).ok()?;
    Some(decimal_type(precision, scale))
}

fn parse_timestamp(arguments: &str) -> Result<DataType> {
    let (unit, zone) = arguments.split_once(',').map_or((arguments, None), |(u, z)| (u, Some(z)));
    ensure!(matches!(zone, None | Some("utc")), "the zone of a timestamp can only be UTC");
    let unit = match unit {
        "s" => TimeUnit::Second,
        "ms" => TimeUnit::Millisecond,
        "us" => TimeUnit::Microsecond,
        "ns" => TimeUnit::Nanosecond,
        _ => bail!("the unit of a timestamp is s, ms, us or ns"),
    };
    Ok(DataType::Timestamp(unit, zone.map(|_| "UTC".into())))
}
