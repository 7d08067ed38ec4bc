//! The same rows of all columns of a table, as a writer holds them.

use std::sync::{Arc, OnceLock};

use vortex_array_core::{Distinct, Plain, Result, ensure};

use crate::formula::is_exact_number;
use crate::keys::Keys;

/// One column of a [`Chunk`].
#[derive(Clone, Debug)]
pub struct Column {
    /// The rows.
    pub rows: Plain,
    /// [`Distinct::of`] the rows, if it is at hand.
    pub distinct: Option<Arc<Distinct>>,
    /// Whether the rows are the codes of a dictionary, on which no arithmetic is tried.
    pub is_codes: bool,
}

impl Column {
    /// Whether a formula may give or read the column.
    pub(crate) fn is_operand(&self) -> bool {
        !self.is_codes && is_exact_number(self.rows.dtype())
    }
}

impl From<Plain> for Column {
    fn from(rows: Plain) -> Self {
        Self { rows, distinct: None, is_codes: false }
    }
}

/// Columns of one length. Each is numbered as a key at most once, however many relations use it.
#[derive(Debug)]
pub struct Chunk {
    columns: Vec<Column>,
    keys: Vec<OnceLock<Result<Arc<Keys>>>>,
}

impl Chunk {
    /// Puts columns together.
    ///
    /// # Errors
    ///
    /// If they differ in length.
    pub fn new(columns: impl IntoIterator<Item = impl Into<Column>>) -> Result<Self> {
        let columns: Vec<Column> = columns.into_iter().map(Into::into).collect();
        let same_length = columns.array_windows().all(|[a, b]| a.rows.len() == b.rows.len());
        ensure!(same_length, "the columns differ in length");
        Ok(Self { keys: columns.iter().map(|_| OnceLock::new()).collect(), columns })
    }

    /// The columns, in the order of the table.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.rows.len())
    }

    /// The keys of some columns together.
    pub(crate) fn keys(&self, columns: &[usize]) -> Result<Arc<Keys>> {
        Keys::combine(columns.iter().map(|&index| {
            let Column { rows, distinct, .. } = &self.columns[index];
            let number = || match distinct {
                Some(distinct) => Ok(Keys::new(Distinct::clone(distinct), rows.validity())),
                None => Keys::of_rows(rows),
            };
            self.keys[index].get_or_init(|| number().map(Arc::new)).clone()
        }))
    }
}
