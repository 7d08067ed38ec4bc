//! How the files of a table are stored, taken together.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_schema::Field;
use itertools::{Itertools, izip};
use parking_lot::Mutex;
use vortex_array_core::DType;
use vortex_arrow::fields::exact_scale;
use vortex_arrow::{dtype_of, type_name};
use vortex_convert::cells;
use vortex_dataset::{ColumnStatistics, Dataset, TableMetadata};
use vortex_file::{ColumnInfo, Inspection, Requirement};

use super::cascade::Cascades;

pub(super) struct Summary {
    /// The number of files, unless the input was one.
    pub(super) files: Option<usize>,
    /// The version of a table, and its settings.
    pub(super) table: Option<(u64, TableMetadata)>,
    pub(super) rows: u64,
    pub(super) bytes: u64,
    /// Whether every file has them.
    pub(super) checksums: bool,
    /// A table may have no file.
    pub(super) requirement: Option<Requirement>,
    pub(super) columns: Vec<Column>,
    /// The segments that serve all columns at once.
    pub(super) shared: Cascades,
}

pub(super) struct Column {
    pub(super) name: String,
    pub(super) type_name: String,
    pub(super) is_nullable: bool,
    pub(super) is_decimal: bool,
    pub(super) is_partition: bool,
    pub(super) cascades: Cascades,
    /// The rows that are predicted from other columns, by the relation in words.
    pub(super) predictions: BTreeMap<String, u64>,
    pub(super) min: Option<String>,
    pub(super) max: Option<String>,
    /// Whether rows have those very values.
    pub(super) is_exact: bool,
    pub(super) nulls: Option<u64>,
}

/// What the files hold of one column.
#[derive(Default)]
struct Stored {
    cascades: Cascades,
    predictions: BTreeMap<String, u64>,
    dtype: Option<DType>,
}

impl Stored {
    fn add(&mut self, column: ColumnInfo) {
        self.cascades.add(column.segments);
        self.dtype.get_or_insert(column.dtype);
        for chunk in column.predictions {
            *self.predictions.entry(chunk.relation).or_default() +=
                chunk.rows.end - chunk.rows.start;
        }
    }
}

impl Summary {
    pub(super) fn of(dataset: &Dataset, is_lone_file: bool) -> Result<Self> {
        let schema = dataset.schema()?;
        let found = Mutex::new((HashMap::new(), Cascades::default()));
        let files = dataset.map_files(|_, file| {
            let Inspection { columns, shared, requirement, .. } = file.inspect()?;
            let (stored, all_shared) = &mut *found.lock();
            all_shared.add(shared);
            let keys = numbered(columns.iter().map(|column| &*column.name));
            for (key, column) in keys.into_iter().zip(columns) {
                Stored::add(stored.entry(key).or_default(), column);
            }
            Ok((requirement, file.has_checksums()))
        });
        let (requirements, checksums): (Vec<_>, Vec<_>) = files?.into_iter().unzip();
        let (mut stored, shared) = found.into_inner();

        let keys = numbered(dataset.column_names()?.iter().map(String::as_str));
        let statistics = dataset.statistics()?;
        let common = vortex_arrow::dtype_from_schema(&schema)?;
        let dtypes = common.fields().unwrap_or_default().iter().map(|field| &field.dtype);
        let columns =
            izip!(keys, schema.fields(), dtypes, statistics).map(|(key, field, dtype, known)| {
                let Stored { cascades, predictions, dtype: own } =
                    stored.remove(&key).unwrap_or_default();
                // A lone file may have a type that Arrow lacks.
                let dtype = own.as_ref().filter(|_| is_lone_file).unwrap_or(dtype);
                let is_partition = dataset.partition_columns().contains(key.0.as_str());
                let column = Column::new(key.0, field, dtype, known)?;
                anyhow::Ok(Column { cascades, predictions, is_partition, ..column })
            });
        Ok(Self {
            files: (!is_lone_file).then_some(dataset.files().len()),
            table: dataset.version().zip(dataset.table_metadata().cloned()),
            rows: dataset.rows()?,
            bytes: dataset.size(),
            checksums: !checksums.contains(&false),
            requirement: Requirement::strictest(&requirements).cloned(),
            columns: columns.try_collect()?,
            shared,
        })
    }

    pub(super) fn bits_per_value(&self, column: &Column) -> Option<f64> {
        (self.rows > 0).then(|| column.cascades.bytes() as f64 * 8.0 / self.rows as f64)
    }
}

impl Column {
    fn new(name: String, field: &Field, dtype: &DType, known: ColumnStatistics) -> Result<Self> {
        let text = |bound: Option<ArrayRef>| match bound {
            Some(bound) => anyhow::Ok(cells(&bound, field)?.remove(0)),
            None => Ok(None),
        };
        let is_foreign = matches!(dtype, DType::Extension(_))
            && !matches!(dtype_of(field)?, DType::Extension(_));
        let type_name = match is_foreign {
            true => dtype.to_string().trim_end_matches('?').to_owned(),
            false => type_name(field),
        };
        Ok(Self {
            name,
            type_name,
            is_nullable: dtype.is_nullable(),
            is_decimal: exact_scale(field).is_some_and(|scale| scale > 0),
            is_partition: false,
            cascades: Cascades::default(),
            predictions: BTreeMap::new(),
            min: text(known.min)?,
            max: text(known.max)?,
            is_exact: known.is_exact,
            nulls: known.nulls,
        })
    }
}

/// Each name with the number of its namesakes before it.
fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(String, usize)> {
    let mut counts = HashMap::new();
    let count = |name| *counts.entry(name).and_modify(|count| *count += 1).or_insert(0);
    let names = names.collect_vec();
    names.iter().map(|name| name.to_string()).zip(names.iter().copied().map(count)).collect()
}
