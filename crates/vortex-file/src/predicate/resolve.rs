//! Binds the names and the constants of a predicate to columns.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::Schema;
use vortex_array_core::{Bitmap, DType, Field, Nullability, Result, ensure};
use vortex_arrow::fields::{child_fields, value_type};
use vortex_arrow::{ColumnIndex, field_of, in_column};

use super::domain::{Domain, StringKind};
use super::filter::{Condition, Filter};
use super::like::Pattern;
use super::literal::Literal;
use super::tree::{Node, Predicate, Test};
use super::wanted::Wanted;
use crate::names;

impl Predicate {
    /// For which rows of a batch the predicate is true, without nulls. On a batch of no rows it
    /// checks the names and the constants against a schema.
    ///
    /// # Errors
    ///
    /// If a column does not exist, or a constant does not suit its column.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let dtype = vortex_arrow::dtype_from_schema(batch.schema_ref())?;
        let columns = dtype.fields().unwrap_or_default();
        let filter = self.resolve(columns, Some(batch.schema_ref()))?;
        let passed =
            filter.select(Bitmap::filled(true, batch.num_rows()), &|condition, rows| {
                let (array, field) = (batch.column(condition.column), &columns[condition.column]);
                condition
                    .select(&vortex_arrow::from_arrow(array, &field.dtype)?.into_array()?, rows)
            })?;
        Ok(BooleanArray::new_from_packed(passed.bytes(), 0, passed.len()))
    }

    /// The predicate for rows in which some columns have the values of this one `row`, such as a
    /// partition's. Terms on other columns stay. As an unknown term becomes false, the result keeps
    /// the same rows but must not be negated.
    ///
    /// # Errors
    ///
    /// Unless there is exactly one row, or if a constant does not suit its column.
    pub fn settle(&self, row: &RecordBatch) -> Result<Self> {
        ensure!(row.num_rows() == 1, "{} rows cannot settle a predicate", row.num_rows());
        let dtype = vortex_arrow::dtype_from_schema(row.schema_ref())?;
        let columns = dtype.fields().unwrap_or_default();
        let index = names::index_of(columns);
        self.map_terms(|name, term| match names::path(columns, &index, name) {
            Ok(_) => Ok(Self::constant(term.evaluate(row)?.value(0))),
            Err(_) => Ok(term),
        })
    }

    /// An Arrow schema tells what the dtypes cannot: which bytes are uint256 or have a fixed size.
    pub(crate) fn resolve(&self, columns: &[Field], schema: Option<&Schema>) -> Result<Filter> {
        Resolver { columns, index: names::index_of(columns), schema }
            .node(&self.0)
            .map(Resolved::into_filter)
    }
}

struct Resolver<'a> {
    columns: &'a [Field],
    index: ColumnIndex<'a>,
    schema: Option<&'a Schema>,
}

/// A condition stays open to merging until its parent is complete.
enum Resolved {
    Condition(Condition),
    Filter(Filter),
}

impl Resolved {
    fn into_filter(self) -> Filter {
        match self {
            Self::Filter(filter) => filter,
            Self::Condition(mut condition) => {
                // A set that is still shared with its list has not changed, and so is in order.
                condition.wanted.iter_mut().filter_map(Arc::get_mut).for_each(Wanted::normalize);
                Filter::Column(condition.into())
            }
        }
    }
}

impl Resolver<'_> {
    fn node(&self, node: &Node) -> Result<Resolved> {
        match node {
            Node::All(all) => Ok(Resolved::Filter(Filter::All(self.merged(all, false)?))),
            Node::Any(any) => Ok(Resolved::Filter(Filter::Any(self.merged(any, true)?))),
            Node::Column { name, test, negated } => {
                let path = names::path(self.columns, &self.index, name)?;
                self.term(&path, test, *negated).map_err(in_column(name))
            }
        }
    }

    /// The parts of an `or`, if `any`, or of an `and`. Tests of one column become one where they
    /// can, so that its values are gone through once.
    fn merged(&self, nodes: &[Node], any: bool) -> Result<Vec<Filter>> {
        let (mut parts, mut latest) = (Vec::new(), HashMap::new());
        for node in nodes {
            let part = self.node(node)?;
            if let Resolved::Condition(Condition {
                column, path, wanted: Some(new), negated, ..
            }) = &part
            {
                let key = (*column, path.clone(), *negated, std::mem::discriminant(&**new));
                if let Entry::Occupied(at) = latest.entry(key.clone())
                    && let Resolved::Condition(Condition { wanted: Some(old), .. }) =
                        &mut parts[*at.get()]
                    && let old = Arc::make_mut(old)
                    && if any != *negated { old.unite(new) } else { old.intersect(new) }
                {
                    continue;
                }
                latest.insert(key, parts.len());
            }
            parts.push(part);
        }
        Ok(parts.into_iter().map(Resolved::into_filter).collect())
    }

    fn term(&self, path: &[usize], test: &Test, mut negated: bool) -> Result<Resolved> {
        let (never, dtype) = (Resolved::Filter(Filter::constant(false)), self.dtype(path));
        let field = self
            .arrow_field(path)
            .map_or_else(|| field_of(&self.columns[path[0]].name, &dtype), Ok)?;
        let domain = Domain::new(&field, &dtype);
        let wanted = match test {
            Test::IsNull => None,
            _ if dtype == DType::Null => return Ok(never),
            Test::Below { limit: Literal::Null, .. } => return Ok(never),
            Test::Below { limit, or_equal } => {
                let mut wanted = Wanted::below(limit, *or_equal, &domain)?;
                negated = negated && !wanted.turn_below_to_above();
                Some(wanted.into())
            }
            Test::In(list) => {
                let wanted = list.resolve(&domain)?;
                // No row is known to differ from a null.
                if negated && list.has_null {
                    return Ok(never);
                }
                Some(wanted)
            }
            Test::Like(pattern) => {
                let is_text = domain.strings == Some(StringKind::Text);
                ensure!(is_text, "LIKE is for text, not for {}", domain.type_name());
                Some(Wanted::Like(Pattern::new(pattern)?).into())
            }
        };
        let (column, path) = (path[0], path[1..].to_vec());
        Ok(Resolved::Condition(Condition { column, path, dtype, wanted, negated }))
    }

    /// The dtype at the end of a path, which is nullable if any on the way is.
    fn dtype(&self, path: &[usize]) -> DType {
        path[1..].iter().fold(self.columns[path[0]].dtype.clone(), |parent, &index| {
            let field = &parent.fields().unwrap_or_default()[index].dtype;
            if parent.is_nullable() {
                field.with_nullability(Nullability::Nullable)
            } else {
                field.clone()
            }
        })
    }

    fn arrow_field(&self, path: &[usize]) -> Option<arrow_schema::Field> {
        let column = self.schema?.fields().get(path[0])?;
        let field = path[1..]
            .iter()
            .try_fold(column, |parent, &index| child_fields(value_type(parent)).get(index));
        field.map(|field| (**field).clone())
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use vortex_array_core::PType;

    use super::*;

    fn conditions(filter: &Filter) -> usize {
        match filter {
            Filter::Column(_) => 1,
            Filter::All(parts) | Filter::Any(parts) => parts.iter().map(conditions).sum(),
        }
    }

    #[test]
    fn terms_on_one_column_become_one_condition() {
        let text = DType::Utf8(Nullability::Nullable);
        let columns = [Field::new("a", text), Field::new("b", PType::I32.into())];
        let any = (0..1000).map(|value| format!("a = '{value}' or b = {value}")).join(" or ");
        for (text, count) in [(&*any, 2), (&format!("not ({any})"), 2), ("b between 1 and 9", 1)] {
            let filter = text.parse::<Predicate>().unwrap().resolve(&columns, None).unwrap();
            assert_eq!(conditions(&filter), count);
        }
    }
}
