//! Removing rows.

use vortex_array_core::Result;
use vortex_file::Predicate;
use vortex_log::{Change, Commit};

use super::Table;
use super::operation::Operation;
use super::removal::{Removal, Selector};

const NAME: &str = "delete";

impl Table {
    /// Removes the rows for which a predicate is true, as one commit. Only the files that hold such
    /// rows are rewritten. Rows that other writers add before that commit go too.
    ///
    /// # Errors
    ///
    /// If the predicate does not suit the table, or reading or writing fails.
    pub fn delete(&self, predicate: &Predicate) -> Result<Commit> {
        self.named(self.check_exists().and_then(|()| self.delete_rows(predicate)))
    }

    fn delete_rows(&self, predicate: &Predicate) -> Result<Commit> {
        let (mut operation, mut removal) = (Operation::begin(self)?, Removal::default());
        let selector = Selector::Where(predicate.clone());
        loop {
            let metadata = operation.snapshot()?.metadata().clone();
            let mut change = Change { operation: NAME.into(), ..Change::default() };
            removal.plan(&operation, &metadata, &selector, false)?;
            removal.add_to(&mut change);
            if change.removed.is_empty() {
                return Ok(operation.transaction.unchanged(NAME, None));
            }
            if let Some(commit) = operation.try_commit(&metadata, change)? {
                return Ok(commit);
            }
        }
    }
}
