//! A predicate as its author wrote it, with names for columns.

use std::ops::Not;
use std::sync::Arc;

use itertools::Itertools;
use vortex_array_core::Result;
use vortex_array_core::compute::Comparison;

use super::list::List;
use super::literal::Literal;

/// A condition on rows, with SQL's null logic: a scan keeps the rows for which it is true, and not
/// those for which it is false or unknown.
///
/// A name such as `fee.amount` is a field within a struct, unless a column has that very name. The
/// predicate parses from SQL text, and displays as such.
///
/// ```
/// use vortex_array_core::compute::Comparison;
/// use vortex_file::{Number, Predicate};
///
/// let large = Predicate::compare("amount", Comparison::Greater, "5726.92".parse::<Number>()?);
/// let january = Predicate::between("booked", "2026-01-01", "2026-01-31");
/// let predicate = large.and(january).and(!Predicate::is_in("currency", ["EUR", "USD"]));
///
/// let parsed: Predicate = "memo like 'fee%' and not amount <= 0.5".parse()?;
/// assert_eq!(parsed.to_string(), r#""memo" like 'fee%' and "amount" > 0.5"#);
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Predicate(pub(super) Node);

/// Negation is pushed down to the columns, so a tree is only as deep as `and` and `or` alternate.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    Column { name: String, test: Test, negated: bool },
    All(Vec<Node>),
    Any(Vec<Node>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Test {
    IsNull,
    In(Arc<List>),
    Below { limit: Literal, or_equal: bool },
    Like(String),
}

impl Predicate {
    fn column(name: impl Into<String>, test: Test) -> Self {
        Self(Node::Column { name: name.into(), test, negated: false })
    }

    /// `column = value`, or any other comparison.
    pub fn compare(
        column: impl Into<String>,
        comparison: Comparison,
        value: impl Into<Literal>,
    ) -> Self {
        let limit = value.into();
        match comparison {
            Comparison::Equal => Self::is_in(column, [limit]),
            Comparison::NotEqual => !Self::is_in(column, [limit]),
            Comparison::Less => Self::column(column, Test::Below { limit, or_equal: false }),
            Comparison::LessOrEqual => Self::column(column, Test::Below { limit, or_equal: true }),
            Comparison::Greater => !Self::compare(column, Comparison::LessOrEqual, limit),
            Comparison::GreaterOrEqual => !Self::compare(column, Comparison::Less, limit),
        }
    }

    /// `column BETWEEN low AND high`, which includes both.
    pub fn between(
        column: impl Into<String>,
        low: impl Into<Literal>,
        high: impl Into<Literal>,
    ) -> Self {
        let column = column.into();
        let from = Self::compare(column.clone(), Comparison::GreaterOrEqual, low);
        from.and(Self::compare(column, Comparison::LessOrEqual, high))
    }

    /// `column IN (values)`.
    pub fn is_in(
        column: impl Into<String>,
        values: impl IntoIterator<Item: Into<Literal>>,
    ) -> Self {
        let list = List::new(values.into_iter().map(Into::into).collect());
        Self::column(column, Test::In(list.into()))
    }

    /// `column IS NULL`.
    pub fn is_null(column: impl Into<String>) -> Self {
        Self::column(column, Test::IsNull)
    }

    /// `column IS TRUE`, which for a null is false and not unknown.
    pub fn is_true(column: impl Into<String>) -> Self {
        Self::is(column.into(), true)
    }

    /// `column IS FALSE`, which for a null is false and not unknown.
    pub fn is_false(column: impl Into<String>) -> Self {
        Self::is(column.into(), false)
    }

    fn is(column: String, value: bool) -> Self {
        Self::is_in(column.clone(), [value]).and(!Self::is_null(column))
    }

    /// `column LIKE pattern`, for text. As in PostgreSQL, `%` stands for any characters, `_` for
    /// one, and a backslash makes the next one stand for itself.
    pub fn like(column: impl Into<String>, pattern: impl Into<String>) -> Self {
        Self::column(column, Test::Like(pattern.into()))
    }

    /// `TRUE` or `FALSE`, whatever the row.
    pub fn constant(value: bool) -> Self {
        Self(if value { Node::All(Vec::new()) } else { Node::Any(Vec::new()) })
    }

    /// The value of a [`constant`](Self::constant).
    pub fn as_constant(&self) -> Option<bool> {
        match &self.0 {
            Node::All(parts) if parts.is_empty() => Some(true),
            Node::Any(parts) if parts.is_empty() => Some(false),
            _ => None,
        }
    }

    /// The names that are tested, each once, in the order in which they first appear.
    pub fn columns(&self) -> Vec<&str> {
        self.0.names().into_iter().unique().collect()
    }

    /// Replaces each test of a column with what `replace` makes of the name and the test, which
    /// includes any `NOT` above it. Constants among the results are folded away.
    pub(crate) fn map_terms(
        &self,
        mut replace: impl FnMut(&str, Self) -> Result<Self>,
    ) -> Result<Self> {
        self.0.map_terms(&mut replace)
    }

    /// The `AND` of any number of predicates, which for none is true.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(Self::and).unwrap_or_else(|| Self::constant(true))
    }

    /// The `OR` of any number of predicates, which for none is false.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(Self::or).unwrap_or_else(|| Self::constant(false))
    }

    /// `self AND other`.
    pub fn and(self, other: Self) -> Self {
        let mut all = if let Node::All(all) = self.0 { all } else { vec![self.0] };
        all.extend(if let Node::All(more) = other.0 { more } else { vec![other.0] });
        Self(Node::All(all))
    }

    /// `self OR other`.
    pub fn or(self, other: Self) -> Self {
        let mut any = if let Node::Any(any) = self.0 { any } else { vec![self.0] };
        any.extend(if let Node::Any(more) = other.0 { more } else { vec![other.0] });
        Self(Node::Any(any))
    }
}

impl Node {
    fn names(&self) -> Vec<&str> {
        match self {
            Self::Column { name, .. } => vec![name],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::names).collect(),
        }
    }

    fn map_terms(
        &self,
        replace: &mut impl FnMut(&str, Predicate) -> Result<Predicate>,
    ) -> Result<Predicate> {
        let (parts, decisive) = match self {
            Self::Column { name, .. } => return replace(name, Predicate(self.clone())),
            Self::All(parts) => (parts, false),
            Self::Any(parts) => (parts, true),
        };
        let parts = parts.iter().map(|part| part.map_terms(replace)).collect::<Result<Vec<_>>>()?;
        if parts.iter().any(|part| part.as_constant() == Some(decisive)) {
            return Ok(Predicate::constant(decisive));
        }
        let open = parts.into_iter().filter(|part| part.as_constant().is_none());
        Ok(if decisive { Predicate::any(open) } else { Predicate::all(open) })
    }
}

impl Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        let negate = |nodes: Vec<Node>| nodes.into_iter().map(|node| (!Self(node)).0).collect();
        Self(match self.0 {
            Node::Column { name, test, negated } => Node::Column { name, test, negated: !negated },
            Node::All(all) => Node::Any(negate(all)),
            Node::Any(any) => Node::All(negate(any)),
        })
    }
}
