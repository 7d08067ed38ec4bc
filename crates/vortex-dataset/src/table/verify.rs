//! Checks that the log tells the truth about the files.

use vortex_array_core::{Error, ErrorKind, Result};
use vortex_log::{AsOf, DataFile, Metadata};

use super::Table;
use super::summary::Summarizer;
use crate::{Dataset, parallel};

impl Table {
    /// Reads every kept commit and every row of a version, and computes anew the rows, bounds and
    /// sums that the log answers totals from.
    ///
    /// # Errors
    ///
    /// If anything is lost, damaged or different. The message names the file.
    pub fn verify(&self, as_of: Option<AsOf>) -> Result<()> {
        self.history()?;
        let dataset = self.dataset(as_of)?;
        let metadata = dataset.table_metadata().expect("it is a table");
        let (files, logged) = (dataset.split_by_file()?, dataset.logged_files());
        let verify = |index: usize| verify_file(&files[index], &logged[index], metadata);
        parallel::try_map(dataset.files_at_once(), files.len(), verify).map(drop)
    }
}

fn verify_file(rows: &Dataset, logged: &DataFile, metadata: &Metadata) -> Result<()> {
    let mut summarizer = Summarizer::new(metadata)?;
    rows.scan().batches()?.try_for_each(|batch| summarizer.add(&batch?))?;
    let (found, fields) = (summarizer.finish()?, metadata.schema.fields());
    let mut pairs = logged.columns()?.iter().zip(&found);
    let Some(column) = pairs.position(|(logged, found)| logged != found) else { return Ok(()) };
    let name = fields[column].name();
    let message = format_args!("the log has other bounds or another sum for column {name:?}");
    Err(Error::new(ErrorKind::Damaged, message).context(rows.entry(0).location()))
}
