//! Which totals are wanted.

use std::cmp::Ordering;

use arrow_schema::{FieldRef, Schema};
use foldhash::HashMap;
use itertools::Itertools;
use vortex_array_core::Result;
use vortex_arrow::ColumnIndex;

use crate::scale_of_sum;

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

    /// The columns to group by, each once.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        unique(&self.by)
    }

    /// The columns that have a sum or a mean, each once.
    pub fn summed(&self) -> impl Iterator<Item = &str> {
        unique(self.sum.iter().chain(&self.mean))
    }

    /// The columns that have a minimum, each once.
    pub fn minima(&self) -> impl Iterator<Item = &str> {
        unique(&self.min)
    }

    /// The columns that have a maximum, each once.
    pub fn maxima(&self) -> impl Iterator<Item = &str> {
        unique(&self.max)
    }

    /// The columns that are read, each once.
    pub fn columns(&self) -> Vec<String> {
        let all = [&self.by, &self.sum, &self.min, &self.max, &self.mean];
        all.into_iter().flatten().unique().cloned().collect()
    }
}

/// A query, resolved against a schema. Columns go by their position in `inputs`.
pub(crate) struct Plan {
    pub(crate) inputs: Vec<FieldRef>,
    pub(crate) keys: Vec<usize>,
    /// The columns that have a sum or a mean, each once.
    pub(crate) summed: Vec<usize>,
    /// The minima and then the maxima, with the way in which a better value differs.
    pub(crate) extremes: Vec<(usize, Ordering)>,
    /// The sums and the means to report, by their position in `summed`.
    pub(crate) sums: Vec<usize>,
    pub(crate) means: Vec<usize>,
    pub(crate) memory_limit: usize,
    /// The threads that make the report.
    pub(crate) threads: usize,
}

impl Plan {
    pub(crate) fn new(schema: &Schema, query: &TotalsQuery) -> Result<Self> {
        let names = query.columns();
        let index = ColumnIndex::of(schema);
        let field = |name: &String| Ok(schema.fields()[index.position(name)?].clone());
        let inputs = names.iter().map(field).collect::<Result<Vec<_>>>()?;
        let input: HashMap<_, _> = unique(&names).zip(0..).collect();
        let summed: HashMap<_, _> = query.summed().zip(0..).collect();
        query.summed().try_for_each(|name| scale_of_sum(&inputs[input[name]]).map(drop))?;
        let minima = query.minima().map(|name| (input[name], Ordering::Less));
        let maxima = query.maxima().map(|name| (input[name], Ordering::Greater));
        Ok(Self {
            keys: query.keys().map(|name| input[name]).collect(),
            summed: query.summed().map(|name| input[name]).collect(),
            extremes: minima.chain(maxima).collect(),
            sums: unique(&query.sum).map(|name| summed[name]).collect(),
            means: unique(&query.mean).map(|name| summed[name]).collect(),
            memory_limit: query.memory_limit,
            threads: 1,
            inputs,
        })
    }
}

fn unique<'a>(names: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = &'a str> {
    names.into_iter().map(String::as_str).unique()
}
