//! A table's schema twice: exactly for us, and as nearly as the protocol's types allow for others.

use arrow_schema::{DataType, Field, Schema};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use vortex_array_core::{Error, Result};

/// An Arrow IPC message in base 64, as Parquet files keep it.
pub(crate) fn encode(schema: &Schema) -> String {
    parquet::arrow::encode_arrow_schema(schema)
}

pub(crate) fn decode(text: &str) -> Result<Schema> {
    let message = BASE64_STANDARD.decode(text).map_err(Error::invalid)?;
    arrow_ipc::convert::try_schema_from_ipc_buffer(&message).map_err(Error::invalid)
}

pub(crate) fn for_delta(schema: &Schema) -> String {
    let field = |field: &Field| {
        json!({
            "name": field.name(),
            "type": delta_type(field.data_type()),
            "nullable": true,
            "metadata": { "vxc.type": vortex_arrow::type_name(field) },
        })
    };
    let fields: Vec<_> = schema.fields().iter().map(|own| field(own)).collect();
    json!({ "type": "struct", "fields": fields }).to_string()
}

/// A type that the protocol lacks, or has only behind a feature, is `binary`.
fn delta_type(data_type: &DataType) -> String {
    use DataType::*;
    let name = match *data_type {
        Boolean => "boolean",
        Int8 => "byte",
        Int16 | UInt8 => "short",
        Int32 | UInt16 => "integer",
        Int64 | UInt32 => "long",
        UInt64 => "decimal(20,0)",
        Float32 => "float",
        Float64 => "double",
        Utf8 | LargeUtf8 | Utf8View => "string",
        Date32 => "date",
        Timestamp(_, Some(_)) => "timestamp",
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale)
            if precision <= 38 && scale >= 0 =>
        {
            return format!("decimal({precision},{scale})");
        }
        _ => "binary",
    };
    name.to_owned()
}
