//! Predicates, built from the terms of pyarrow's and Polars's expressions.
//!
//! A term that might mean something else here than in those libraries raises `NotImplementedError`.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef};
use itertools::Itertools;
use pyo3::exceptions::PyNotImplementedError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use vortex_array_core::compute::Comparison;
use vortex_arrow::fields::{exact_scale, value_type};
use vortex_arrow::{ColumnIndex, UInt256};
use vortex_file::Literal;

use crate::batches::Batches;
use crate::error::to_exception;
use crate::wide::Wide;
use crate::work::detached;

/// A condition on rows, with SQL's null logic.
#[pyclass(frozen, from_py_object, module = "vxc._native")]
#[derive(Clone)]
pub(crate) struct Predicate(pub(crate) vortex_file::Predicate);

#[pymethods]
impl Predicate {
    #[new]
    fn parse(sql: &str) -> PyResult<Self> {
        sql.parse().map(Self).map_err(to_exception)
    }

    /// Without parts it is true.
    #[staticmethod]
    fn all(parts: Vec<Self>) -> Self {
        Self(vortex_file::Predicate::all(parts.into_iter().map(|part| part.0)))
    }

    /// Without parts it is false.
    #[staticmethod]
    fn any(parts: Vec<Self>) -> Self {
        Self(vortex_file::Predicate::any(parts.into_iter().map(|part| part.0)))
    }

    fn __invert__(&self) -> Self {
        Self(!self.0.clone())
    }
}

/// The columns that predicates may test.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Columns {
    schema: SchemaRef,
    wide: Wide,
}

#[pymethods]
impl Columns {
    #[new]
    fn new(stored: &Batches, wide: Wide) -> Self {
        Self { schema: stored.schema.clone(), wide }
    }

    /// Fails unless the names and the constants of a predicate suit the columns.
    fn check(&self, py: Python<'_>, predicate: &Predicate) -> PyResult<()> {
        detached(py, || {
            predicate.0.evaluate(&RecordBatch::new_empty(self.schema.clone())).map(drop)
        })
    }

    /// A column, or a field within structs.
    fn find(&self, path: Vec<String>) -> PyResult<Column> {
        let (first, rest) = path.split_first().ok_or_else(no_predicate)?;
        let index = ColumnIndex::new(self.schema.fields().iter().map(|field| &**field.name()));
        let mut field = &self.schema.fields()[index.position(first).map_err(|_| no_predicate())?];
        for name in rest {
            let DataType::Struct(fields) = field.data_type() else { return Err(no_predicate()) };
            let named = fields.iter().filter(|field| field.name() == name);
            field = named.exactly_one().map_err(|_| no_predicate())?;
        }
        let name = path.join(".");
        let has_dot = path.iter().any(|part| part.contains('.'));
        if !rest.is_empty() && (has_dot || self.schema.field_with_name(&name).is_ok()) {
            return Err(no_predicate());
        }
        Ok(Column { name, field: field.clone(), wide: self.wide })
    }
}

/// What a term tests. Its constants come as a table of one column.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Column {
    name: String,
    field: FieldRef,
    wide: Wide,
}

#[pymethods]
impl Column {
    /// In a predicate all NaNs are equal and above every number, and the two zeros are equal.
    #[getter]
    fn is_float(&self) -> bool {
        value_type(&self.field).is_floating()
    }

    fn is_null(&self) -> Predicate {
        Predicate(vortex_file::Predicate::is_null(&self.name))
    }

    fn is_in(&self, constants: &Bound<'_, PyAny>) -> PyResult<Predicate> {
        Ok(Predicate(vortex_file::Predicate::is_in(&self.name, self.literals(constants)?)))
    }

    fn __richcmp__(&self, constant: &Bound<'_, PyAny>, op: CompareOp) -> PyResult<Predicate> {
        let comparison = match op {
            CompareOp::Eq => Comparison::Equal,
            CompareOp::Ne => Comparison::NotEqual,
            CompareOp::Lt => Comparison::Less,
            CompareOp::Le => Comparison::LessOrEqual,
            CompareOp::Gt => Comparison::Greater,
            CompareOp::Ge => Comparison::GreaterOrEqual,
        };
        let literal = self.literals(constant)?.into_iter().exactly_one();
        let literal = literal.map_err(|_| no_predicate())?;
        Ok(Predicate(vortex_file::Predicate::compare(&self.name, comparison, literal)))
    }

    /// Whether a value holds some text, at its start or at its end if so asked.
    #[pyo3(signature = (text, *, at_start = false, at_end = false))]
    fn contains(&self, text: &str, at_start: bool, at_end: bool) -> PyResult<Predicate> {
        if Kind::of(&self.field) != Some(Kind::Text) {
            return Err(no_predicate());
        }
        let escaped = text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let [before, after] = [at_start, at_end].map(|is_fixed| if is_fixed { "" } else { "%" });
        Ok(Predicate(vortex_file::Predicate::like(&self.name, [before, &escaped, after].concat())))
    }
}

impl Column {
    /// Libraries differ on nulls among constants, so there must be none.
    fn literals(&self, constants: &Bound<'_, PyAny>) -> PyResult<Vec<Literal>> {
        let Batches { schema, batches } = Batches::import(constants)?;
        let given = schema.fields().first().ok_or_else(no_predicate)?;
        if !self.compares_with(given) {
            return Err(no_predicate());
        }
        let field = if self.is_float() { self.float_field() } else { given.clone() };
        let mut literals = Vec::new();
        for batch in batches {
            let values = exactly_as(batch.column(0), field.data_type()).ok_or_else(no_predicate)?;
            for row in 0..values.len() {
                literals.push(Literal::from_arrow(&values, &field, row).map_err(to_exception)?);
            }
        }
        Ok(literals)
    }

    fn compares_with(&self, constant: &Field) -> bool {
        let is_uint256 = UInt256::marks(&self.field);
        let is_wide = matches!(value_type(&self.field), DataType::Decimal256(39.., _));
        match (Kind::of(&self.field), Kind::of(constant)) {
            // The type of an empty list.
            _ if constant.data_type().is_null() => true,
            _ if self.wide == Wide::Text && (is_wide || is_uint256) => false,
            (_, Some(Kind::Bytes)) if is_uint256 => self.wide == Wide::Keep,
            (Some(Kind::Float), _) if constant.data_type().is_integer() => true,
            (column, constant) => column.is_some() && column == constant,
        }
    }

    fn float_field(&self) -> FieldRef {
        Arc::new(Field::new("", value_type(&self.field).clone(), true))
    }
}

/// A predicate rounds a constant to its column of floats, so it must be a value of that type.
fn exactly_as(values: &ArrayRef, data_type: &DataType) -> Option<ArrayRef> {
    let cast = arrow_cast::cast(values, data_type).ok()?;
    let back = arrow_cast::cast(&cast, values.data_type()).ok()?;
    (values.logical_null_count() == 0 && *back == **values).then_some(cast)
}

/// Types of one kind compare by value, in every library.
#[derive(PartialEq)]
enum Kind {
    Bool,
    Number,
    Float,
    Text,
    Bytes,
    Date,
    Time,
    Timestamp { has_zone: bool },
}

impl Kind {
    fn of(field: &Field) -> Option<Self> {
        use DataType::*;
        Some(match value_type(field) {
            _ if exact_scale(field).is_some() => Self::Number,
            Boolean => Self::Bool,
            Float32 | Float64 => Self::Float,
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Bytes,
            Date32 => Self::Date,
            Time32(_) | Time64(_) => Self::Time,
            Timestamp(_, zone) => Self::Timestamp { has_zone: zone.is_some() },
            _ => return None,
        })
    }
}

fn no_predicate() -> PyErr {
    PyNotImplementedError::new_err("no predicate is known to mean the same")
}
