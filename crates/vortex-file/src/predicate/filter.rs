//! A predicate, resolved against the columns of a file.

use vortex_array_core::{Array, Bitmap, DType, Result};

use super::wanted::Wanted;
use super::{Literal, Node, Predicate, Test};
use crate::file::OpenFile;
use crate::stats::Stats;

/// As it has no negation above the columns, it only ever needs to know where a part is true.
#[derive(Debug)]
pub(crate) enum Filter {
    Column(Condition),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

/// A test of one column.
#[derive(Debug)]
pub(crate) struct Condition {
    pub(crate) column: usize,
    dtype: DType,
    /// `None` stands for the nulls.
    wanted: Option<Wanted>,
    negated: bool,
}

impl Filter {
    pub(crate) fn new(predicate: &Predicate, file: &OpenFile) -> Result<Self> {
        Self::resolve(&predicate.0, file)
    }

    fn resolve(node: &Node, file: &OpenFile) -> Result<Self> {
        let each = |nodes: &[Node]| {
            nodes.iter().map(|node| Self::resolve(node, file)).collect::<Result<_>>()
        };
        match node {
            Node::All(all) => each(all).map(Self::All),
            Node::Any(any) => each(any).map(Self::Any),
            Node::Column { name, test, negated } => {
                let column = file.column_named(name)?;
                Self::on_column(column, &file.columns[column].dtype, test, *negated)
                    .map_err(|error| error.context(format_args!("column {name:?}")))
            }
        }
    }

    fn on_column(column: usize, dtype: &DType, test: &Test, negated: bool) -> Result<Self> {
        let never = Self::Any(Vec::new());
        let wanted = match test {
            Test::IsNull => None,
            _ if *dtype == DType::Null => return Ok(never),
            Test::Below { limit: Literal::Null, .. } => return Ok(never),
            Test::Below { limit, or_equal } => Some(Wanted::below(limit, *or_equal, dtype)?),
            Test::In(values) => {
                let wanted =
                    Wanted::any_of(values.iter().filter(|value| **value != Literal::Null), dtype)?;
                // No row is known to differ from a null.
                if negated && values.contains(&Literal::Null) {
                    return Ok(never);
                }
                Some(wanted)
            }
        };
        Ok(Self::Column(Condition { column, dtype: dtype.clone(), wanted, negated }))
    }

    /// The columns that are tested, with repeats.
    pub(crate) fn columns(&self) -> Vec<usize> {
        match self {
            Self::Column(condition) => vec![condition.column],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::columns).collect(),
        }
    }

    /// Whether some row may pass, given whether one may pass each condition.
    pub(crate) fn may_pass(&self, may_pass: &impl Fn(&Condition) -> Result<bool>) -> Result<bool> {
        let (parts, decisive) = match self {
            Self::Column(condition) => return may_pass(condition),
            Self::All(parts) => (parts, false),
            Self::Any(parts) => (parts, true),
        };
        for part in parts {
            if part.may_pass(may_pass)? == decisive {
                return Ok(decisive);
            }
        }
        Ok(!decisive)
    }

    /// Those of the `candidates` that pass, given the rows that pass each condition. Once no row is
    /// left undecided, further conditions are not asked for.
    pub(crate) fn select(
        &self,
        candidates: Bitmap,
        select: &impl Fn(&Condition) -> Result<Bitmap>,
    ) -> Result<Bitmap> {
        match self {
            _ if candidates.count_ones() == 0 => Ok(candidates),
            Self::Column(condition) => Ok(&candidates & &select(condition)?),
            Self::All(parts) => {
                parts.iter().try_fold(candidates, |left, part| part.select(left, select))
            }
            Self::Any(parts) => {
                let none = Bitmap::filled(false, candidates.len());
                parts.iter().try_fold(none, |passed, part| {
                    Ok(&passed | &part.select(&candidates & &!&passed, select)?)
                })
            }
        }
    }
}

impl Condition {
    /// The rows for which the condition is true.
    pub(crate) fn select(&self, array: &Array) -> Result<Bitmap> {
        let valid = array.validity()?.to_bitmap(array.len());
        Ok(match (&self.wanted, self.negated) {
            (None, false) => !&valid,
            (None, true) => valid,
            (Some(wanted), false) => &valid & &wanted.select(array)?,
            (Some(wanted), true) => &valid & &!&wanted.select(array)?,
        })
    }

    /// Whether it may be true for one of so many rows with these statistics.
    pub(crate) fn may_pass(&self, stats: &Stats, rows: u64) -> bool {
        match (&self.wanted, self.negated) {
            (None, false) => stats.nulls != Some(0),
            _ if stats.nulls == Some(rows) => false,
            (None, true) => true,
            (Some(wanted), false) => wanted.overlap(stats, &self.dtype).possible,
            (Some(wanted), true) => !wanted.overlap(stats, &self.dtype).certain,
        }
    }
}
