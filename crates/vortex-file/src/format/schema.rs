//! The columns of a file, and the Arrow schema that is kept beside its dtype.

use std::collections::{HashMap, HashSet};

use arrow_ipc::convert::{IpcSchemaEncoder, try_fb_to_schema};
use arrow_ipc::root_as_schema_with_opts;
use arrow_ipc::writer::DictionaryTracker;
use arrow_schema::Schema;
use vortex_array_core::{DType, Error, ExtensionType, Field, Limits, Nullability, Result, ensure};

use super::{broken, verifier_options};

pub(crate) const KEY: &str = "vxc.arrow_schema";
/// The name of the only column of a file whose dtype is no struct.
const ONLY_COLUMN: &str = "value";

/// The columns that a file's dtype stands for. Those of a nullable struct are all nullable.
pub(crate) fn columns_of(dtype: &DType) -> Vec<Field> {
    match dtype {
        DType::Struct(fields, Nullability::NonNullable) => fields.to_vec(),
        DType::Struct(fields, nullable) => {
            let widen = |field: &Field| field.dtype.with_nullability(*nullable);
            fields.iter().map(|field| Field::new(field.name.clone(), widen(field))).collect()
        }
        _ => vec![only_column(dtype)],
    }
}

pub(crate) fn only_column(dtype: &DType) -> Field {
    Field::new(ONLY_COLUMN, dtype.clone())
}

/// The dtype of rows with these columns.
pub(crate) fn table_dtype(columns: impl IntoIterator<Item = Field>) -> DType {
    DType::Struct(columns.into_iter().collect(), Nullability::NonNullable)
}

/// The dtype in which the second field named `a` of any struct is `a_2`, and so on. Vortex finds
/// fields by name, and would read the first one for each.
pub(crate) fn with_distinct_names(dtype: &DType) -> DType {
    let inner = |dtype: &DType| with_distinct_names(dtype).into();
    match dtype {
        DType::Struct(fields, nullability) => {
            let mut taken: HashSet<_> = fields.iter().map(|field| field.name.clone()).collect();
            let mut uses = HashMap::new();
            let fields = fields.iter().map(|Field { name, dtype }| {
                let (uses, mut distinct) = (uses.entry(name).or_insert(0_usize), name.clone());
                *uses += 1;
                if *uses > 1 {
                    while taken.contains(&*format!("{name}_{uses}")) {
                        *uses += 1;
                    }
                    distinct = format!("{name}_{uses}").into();
                    taken.insert(distinct.clone());
                }
                Field::new(distinct, with_distinct_names(dtype))
            });
            DType::Struct(fields.collect(), *nullability)
        }
        DType::List(element, nullability) => DType::List(inner(element), *nullability),
        DType::FixedSizeList(element, size, nullability) => {
            DType::FixedSizeList(inner(element), *size, *nullability)
        }
        &DType::Map { ref entry, keys_sorted, nullability } => {
            DType::Map { entry: inner(entry), keys_sorted, nullability }
        }
        DType::Extension(extension) => {
            let storage = with_distinct_names(extension.storage());
            ExtensionType::new(extension.id(), storage, extension.metadata()).into()
        }
        _ => dtype.clone(),
    }
}

/// The schema as Arrow's own FlatBuffer.
pub(crate) fn encode(schema: &Schema) -> Vec<u8> {
    let mut dictionaries = DictionaryTracker::new(false);
    let mut encoder = IpcSchemaEncoder::new().with_dictionary_tracker(&mut dictionaries);
    encoder.schema_to_fb(schema).finished_data().to_vec()
}

/// Reads a schema, which has to be one of `dtype`.
pub(crate) fn decode(bytes: &[u8], dtype: &DType, limits: &Limits) -> Result<Schema> {
    let schema = try_fb_to_schema(verified(bytes, limits)?)
        .map_err(|error| Error::invalid(error).context("the Arrow schema is broken"))?;
    let implied = vortex_arrow::dtype_from_schema(&schema)?;
    let agrees = implied == *dtype || with_distinct_names(&implied) == *dtype;
    ensure!(agrees, "the Arrow schema disagrees with the file's dtype");
    Ok(schema)
}

/// Arrow changes its major version of `flatbuffers` in minor releases, and does not export it. So
/// the type of its options is inferred here, and never named.
fn verified<'a>(bytes: &'a [u8], limits: &Limits) -> Result<arrow_ipc::Schema<'a>> {
    fn default_options<'a, O: Default, R>(_verify: impl Fn(&O, &'a [u8]) -> R) -> O {
        O::default()
    }
    let wanted = verifier_options(bytes.len(), limits);
    let mut options = default_options(root_as_schema_with_opts);
    options.max_depth = wanted.max_depth;
    options.max_tables = wanted.max_tables;
    options.max_apparent_size = wanted.max_apparent_size;
    root_as_schema_with_opts(&options, bytes).map_err(|error| broken("Arrow schema", &error))
}
