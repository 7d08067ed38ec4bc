//! Arrow types to dtypes and back.

use std::sync::Arc;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{self as arrow, DataType, Fields, Schema};
use vortex_array_core::{
    DType, DecimalType, Error, ExtensionType, Field, Nullability, PType, Result, TimeUnit, Width,
};

use crate::in_column;

const UUID_BYTES: i32 = 16;
const ARROW_UUID: &str = "arrow.uuid";

const PRIMITIVES: [(PType, DataType); 11] = [
    (PType::U8, DataType::UInt8),
    (PType::U16, DataType::UInt16),
    (PType::U32, DataType::UInt32),
    (PType::U64, DataType::UInt64),
    (PType::I8, DataType::Int8),
    (PType::I16, DataType::Int16),
    (PType::I32, DataType::Int32),
    (PType::I64, DataType::Int64),
    (PType::F16, DataType::Float16),
    (PType::F32, DataType::Float32),
    (PType::F64, DataType::Float64),
];

const UNITS: [(TimeUnit, arrow::TimeUnit); 4] = [
    (TimeUnit::Nanoseconds, arrow::TimeUnit::Nanosecond),
    (TimeUnit::Microseconds, arrow::TimeUnit::Microsecond),
    (TimeUnit::Milliseconds, arrow::TimeUnit::Millisecond),
    (TimeUnit::Seconds, arrow::TimeUnit::Second),
];

/// The non-nullable struct that stores the columns of a schema.
///
/// # Errors
///
/// If a column has a type that cannot be stored. The message names both.
pub fn dtype_from_schema(schema: &Schema) -> Result<DType> {
    struct_dtype(schema.fields(), Nullability::NonNullable)
}

/// The usual Arrow schema for rows of a dtype.
///
/// A struct gives a column for each field, all nullable if the struct is. Any other dtype gives one
/// column, named `value`.
///
/// # Errors
///
/// If a fixed-size list is longer than Arrow allows.
pub fn schema_from_dtype(dtype: &DType) -> Result<Schema> {
    let DType::Struct(fields, _) = dtype else {
        return Ok(Schema::new(vec![field_of("value", dtype)?]));
    };
    let columns = fields.iter().map(|field| {
        let column = field_of(&field.name, &field.dtype).map_err(in_column(&field.name))?;
        Ok(column.with_nullable(dtype.is_nullable() || field.dtype.is_nullable()))
    });
    Ok(Schema::new(columns.collect::<Result<Fields>>()?))
}

/// Whether an Arrow type without children means the same values as a dtype.
pub(crate) fn leaf_matches(data_type: &DataType, dtype: &DType) -> bool {
    dtype_of_type(data_type, dtype.nullability()).is_ok_and(|stored| stored == *dtype)
        || arrow_type(dtype).is_ok_and(|usual| usual == *data_type)
}

fn struct_dtype(fields: &Fields, nullability: Nullability) -> Result<DType> {
    let fields = fields.iter().map(|field| {
        Ok(Field::new(field.name().as_str(), dtype_of(field).map_err(in_column(field.name()))?))
    });
    Ok(DType::Struct(fields.collect::<Result<_>>()?, nullability))
}

/// The dtype that stores a field's values. It is nullable if the field is.
///
/// # Errors
///
/// If the type cannot be stored.
pub fn dtype_of(field: &arrow::Field) -> Result<DType> {
    let nullability = field.is_nullable().into();
    if is_uuid_field(field) {
        return Ok(ExtensionType::new(ExtensionType::UUID, uuid_storage(nullability), &[]).into());
    }
    dtype_of_type(field.data_type(), nullability)
}

pub(crate) fn uuid_field(name: &str) -> arrow::Field {
    let mut field = arrow::Field::new(name, DataType::FixedSizeBinary(UUID_BYTES), true);
    field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), ARROW_UUID.to_owned());
    field
}

pub(crate) fn is_uuid_field(field: &arrow::Field) -> bool {
    field.extension_type_name() == Some(ARROW_UUID)
        && *field.data_type() == DataType::FixedSizeBinary(UUID_BYTES)
}

fn uuid_storage(nullability: Nullability) -> DType {
    DType::FixedSizeList(Arc::new(PType::U8.into()), UUID_BYTES as u32, nullability)
}

fn is_uuid(dtype: &DType) -> bool {
    matches!(dtype, DType::Extension(extension) if extension.id() == ExtensionType::UUID
        && *extension.storage() == uuid_storage(dtype.nullability()))
}

fn dtype_of_type(data_type: &DataType, nullability: Nullability) -> Result<DType> {
    use DataType as A;
    use arrow::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};

    let unsupported =
        || Error::unsupported(format_args!("the Arrow type {data_type} is not supported"));
    let our_unit = |unit| {
        UNITS.iter().find(|(_, theirs)| theirs == unit).map(|pair| pair.0).ok_or_else(unsupported)
    };
    Ok(match data_type {
        A::Null => DType::Null,
        A::Boolean => DType::Bool(nullability),
        A::Decimal32(precision, scale)
        | A::Decimal64(precision, scale)
        | A::Decimal128(precision, scale)
        | A::Decimal256(precision, scale) => {
            DType::Decimal(DecimalType::new(*precision, *scale)?, nullability)
        }
        A::Utf8 | A::LargeUtf8 | A::Utf8View => DType::Utf8(nullability),
        A::Binary | A::LargeBinary | A::BinaryView | A::FixedSizeBinary(0..) => {
            DType::Binary(nullability)
        }
        A::Date32 => ExtensionType::date(TimeUnit::Days, nullability).into(),
        A::Date64 => ExtensionType::date(TimeUnit::Milliseconds, nullability).into(),
        A::Time32(unit @ (Second | Millisecond)) | A::Time64(unit @ (Microsecond | Nanosecond)) => {
            ExtensionType::time(our_unit(unit)?, nullability).into()
        }
        A::Timestamp(unit, zone) => {
            ExtensionType::timestamp(our_unit(unit)?, zone.as_deref(), nullability)?.into()
        }
        A::Duration(_) => DType::Primitive(PType::I64, nullability),
        A::Struct(fields) => struct_dtype(fields, nullability)?,
        A::List(item) | A::LargeList(item) | A::ListView(item) | A::LargeListView(item) => {
            DType::List(dtype_of(item)?.into(), nullability)
        }
        A::FixedSizeList(item, size @ 0..) => {
            DType::FixedSizeList(dtype_of(item)?.into(), *size as u32, nullability)
        }
        A::Map(entry, keys_sorted) => {
            let entry = dtype_of(entry)?;
            let Some([key, value]) = entry.fields() else { return Err(unsupported()) };
            DType::map(key.dtype.non_nullable(), value.dtype.clone(), *keys_sorted, nullability)
        }
        A::Dictionary(_, values) => dtype_of_type(values, nullability)?,
        _ => {
            let primitive = PRIMITIVES.into_iter().find(|(_, theirs)| theirs == data_type);
            DType::Primitive(primitive.ok_or_else(unsupported)?.0, nullability)
        }
    })
}

/// The usual Arrow field for values of a dtype.
///
/// # Errors
///
/// If a fixed-size list is longer than Arrow allows.
pub fn field_of(name: &str, dtype: &DType) -> Result<arrow::Field> {
    let field = match is_uuid(dtype) {
        true => uuid_field(name),
        false => arrow::Field::new(name, arrow_type(dtype)?, true),
    };
    Ok(field.with_nullable(dtype.is_nullable()))
}

fn arrow_type(dtype: &DType) -> Result<DataType> {
    let unsupported = || Error::unsupported(format_args!("Arrow has no type for {dtype}"));
    let item = |element| field_of("item", element).map(Arc::new);
    Ok(match dtype {
        DType::Null => DataType::Null,
        DType::Bool(_) => DataType::Boolean,
        DType::Primitive(ptype, _) => {
            PRIMITIVES.into_iter().find(|(ours, _)| ours == ptype).ok_or_else(unsupported)?.1
        }
        DType::Decimal(decimal, _) if decimal.natural_width() == Width::W256 => {
            DataType::Decimal256(decimal.precision(), decimal.scale())
        }
        DType::Decimal(decimal, _) => DataType::Decimal128(decimal.precision(), decimal.scale()),
        DType::Utf8(_) => DataType::Utf8,
        DType::Binary(_) => DataType::Binary,
        DType::Struct(fields, _) => {
            let fields = fields.iter().map(|field| field_of(&field.name, &field.dtype));
            DataType::Struct(fields.collect::<Result<_>>()?)
        }
        DType::List(element, _) => DataType::List(item(element)?),
        DType::FixedSizeList(element, size, _) => DataType::FixedSizeList(
            item(element)?,
            i32::try_from(*size).map_err(|_| unsupported())?,
        ),
        DType::Map { entry, keys_sorted, .. } => {
            DataType::Map(field_of("entries", entry)?.into(), *keys_sorted)
        }
        DType::Extension(_) if is_uuid(dtype) => DataType::FixedSizeBinary(UUID_BYTES),
        DType::Extension(extension) => match temporal_type(extension) {
            Some(temporal) => temporal,
            None => arrow_type(extension.storage())?,
        },
        _ => return Err(unsupported()),
    })
}

fn temporal_type(extension: &ExtensionType) -> Option<DataType> {
    use TimeUnit::{Days, Microseconds, Milliseconds, Nanoseconds, Seconds};

    let unit = extension.time_unit()?;
    let arrow_unit = UNITS.iter().find(|(ours, _)| *ours == unit).map(|pair| pair.1);
    Some(match (extension.id(), unit, extension.storage().ptype()?) {
        (ExtensionType::DATE, Days, PType::I32) => DataType::Date32,
        (ExtensionType::DATE, Milliseconds, PType::I64) => DataType::Date64,
        (ExtensionType::TIME, Seconds | Milliseconds, PType::I32) => DataType::Time32(arrow_unit?),
        (ExtensionType::TIME, Microseconds | Nanoseconds, PType::I64) => {
            DataType::Time64(arrow_unit?)
        }
        (ExtensionType::TIMESTAMP, _, PType::I64) => {
            DataType::Timestamp(arrow_unit?, extension.time_zone().map(Arc::from))
        }
        _ => return None,
    })
}
