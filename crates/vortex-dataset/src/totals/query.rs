//! Which totals are wanted.

use std::cmp::Ordering;

use arrow_schema::{FieldRef, Schema};
use itertools::Itertools;
use vortex_array_core::Result;

use super::values::scale_of_sum;
use crate::fields::column_named;

/// The keys to group rows by, and the columns to total in each group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct TotalsQuery {
    by: Vec<String>,
    sum: Vec<String>,
    min: Vec<String>,
    max: Vec<String>,
    mean: Vec<String>,
    memory_limit: usize,
}

impl Default for TotalsQuery {
    fn default() -> Self {
        let [by, sum, min, max, mean] = Default::default();
        Self { by, sum, min, max, mean, memory_limit: Self::DEFAULT_MEMORY_LIMIT }
    }
}

impl TotalsQuery {
    /// 2 GiB, which holds some 30 million groups of one integer key and one sum.
    pub const DEFAULT_MEMORY_LIMIT: usize = 2 << 30;

    /// Counts the rows, as one group.
    pub fn new() -> Self {
        Self::default()
    }

    /// Groups by these columns too, which may have any type. Nulls form a group.
    pub fn by(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.by.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Adds up these columns of integers, decimals or `uint256`.
    pub fn sum(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.sum.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Finds the smallest value of these columns, which may have any type.
    pub fn min(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.min.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Finds the largest value of these columns, which may have any type.
    pub fn max(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.max.extend(columns.into_iter().map(Into::into));
        self
    }

    /// Divides the sum of these columns by the number of their values. The mean has four more
    /// decimal places than the column, and is rounded half away from zero.
    pub fn mean(mut self, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.mean.extend(columns.into_iter().map(Into::into));
        self
    }

    /// The bytes that the groups may take. More is an error of the kind `Limit`.
    pub fn with_memory_limit(self, memory_limit: usize) -> Self {
        Self { memory_limit, ..self }
    }

    pub(crate) fn memory_limit(&self) -> usize {
        self.memory_limit
    }

    /// The columns that are read, each once.
    pub fn columns(&self) -> Vec<String> {
        let all = [&self.by, &self.sum, &self.min, &self.max, &self.mean];
        all.into_iter().flatten().unique().cloned().collect()
    }
}

/// A query, resolved against a schema. Columns go by their position in `inputs`.
pub(super) struct Plan {
    pub(super) inputs: Vec<FieldRef>,
    pub(super) keys: Vec<usize>,
    /// The columns that have a sum or a mean, each once.
    pub(super) summed: Vec<usize>,
    /// The minima and then the maxima, with the way in which a better value differs.
    pub(super) extremes: Vec<(usize, Ordering)>,
    /// The sums and the means to report, by their position in `summed`.
    pub(super) sums: Vec<usize>,
    pub(super) means: Vec<usize>,
    pub(super) memory_limit: usize,
}

impl Plan {
    pub(super) fn new(schema: &Schema, query: &TotalsQuery) -> Result<Self> {
        let names = query.columns();
        let field = |name: &String| Ok(schema.fields()[column_named(schema, name)?].clone());
        let inputs = names.iter().map(field).collect::<Result<Vec<_>>>()?;
        let summed_names = query.sum.iter().chain(&query.mean).unique().cloned().collect_vec();
        let summed = positions(&summed_names, &names);
        summed.iter().try_for_each(|&input| scale_of_sum(&inputs[input]).map(drop))?;
        let extremes = [(&query.min, Ordering::Less), (&query.max, Ordering::Greater)].map(
            |(wanted, better)| positions(wanted, &names).into_iter().map(move |at| (at, better)),
        );
        Ok(Self {
            keys: positions(&query.by, &names),
            extremes: extremes.into_iter().flatten().collect(),
            sums: positions(&query.sum, &summed_names),
            means: positions(&query.mean, &summed_names),
            memory_limit: query.memory_limit,
            summed,
            inputs,
        })
    }
}

fn positions(wanted: &[String], all: &[String]) -> Vec<usize> {
    wanted.iter().unique().filter_map(|name| all.iter().position(|known| known == name)).collect()
}
