//! Conditions on rows.

mod filter;
mod literal;
mod moment;
mod wanted;

use std::ops::Not;

use vortex_array_core::compute::Comparison;

pub(crate) use self::filter::{Condition, Filter};
pub use self::literal::Literal;

/// A condition on rows, with SQL's null logic: a scan keeps the rows for which it is true, and not
/// those for which it is false or unknown.
///
/// ```
/// use vortex_array_core::compute::{Comparison, Number};
/// use vortex_file::Predicate;
///
/// let large = Predicate::compare("amount", Comparison::Greater, "5726.92".parse::<Number>()?);
/// let january = Predicate::between("booked", "2026-01-01", "2026-01-31");
/// let predicate = large.and(january).and(!Predicate::is_in("currency", ["EUR", "USD"]));
/// # Ok::<(), vortex_array_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Predicate(Node);

/// Negation is pushed down to the columns, so a tree is only as deep as `and` and `or` alternate.
#[derive(Clone, Debug, PartialEq)]
enum Node {
    Column { name: String, test: Test, negated: bool },
    All(Vec<Node>),
    Any(Vec<Node>),
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    IsNull,
    In(Vec<Literal>),
    Below { limit: Literal, or_equal: bool },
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
        Self::column(column, Test::In(values.into_iter().map(Into::into).collect()))
    }

    /// `column IS NULL`.
    pub fn is_null(column: impl Into<String>) -> Self {
        Self::column(column, Test::IsNull)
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
