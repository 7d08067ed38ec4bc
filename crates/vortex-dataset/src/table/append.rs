//! Adding rows, which may replace others.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use vortex_array_core::{Result, bail, ensure};
use vortex_log::{Change, Commit, DataFile, Metadata, Snapshot};

use super::keys::NewKeys;
use super::operation::{Operation, conflict};
use super::removal::{Removal, Selector};
use super::settings::includes;
use super::{AppendMode, AppendOptions, AppendWriter, StagedFiles, Table};
use crate::{Found, Listing};

/// An append whose files any number of processes write, and which then is one commit.
///
/// Keep it until then, as it keeps a vacuum away from those files. Dropping it changes nothing.
#[derive(Debug)]
pub struct Append {
    operation: Operation,
    writer: AppendWriter,
    schema: SchemaRef,
    options: AppendOptions,
}

impl Table {
    /// Creates the table or adds to it, as one commit and in bounded memory.
    ///
    /// # Errors
    ///
    /// As [`begin`](Self::begin), [`AppendWriter::write`] and [`Append::commit`].
    pub fn append(
        &self,
        schema: SchemaRef,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
        options: &AppendOptions,
    ) -> Result<Commit> {
        let append = self.begin(schema, options)?;
        let staged = (!append.is_done()).then(|| append.writer().write(batches)).transpose()?;
        append.commit(staged)
    }

    /// Starts an append of rows with a schema.
    ///
    /// # Errors
    ///
    /// If the folder holds something else, or the schema or the options do not fit the table.
    pub fn begin(&self, schema: SchemaRef, options: &AppendOptions) -> Result<Append> {
        let begin = || {
            self.check_may_append()?;
            let operation = Operation::begin(self)?;
            let writer = writer_for(&operation, &schema, options)?;
            Ok(Append { operation, writer, schema, options: options.clone() })
        };
        self.named(begin())
    }

    fn check_may_append(&self) -> Result<()> {
        if self.log.exists()? {
            return Ok(());
        }
        // Another writer may begin the table meanwhile.
        self.check_is_free().or_else(|error| if self.log.exists()? { Ok(()) } else { Err(error) })
    }

    fn check_is_free(&self) -> Result<()> {
        Listing::check_outside_tables(self.location())?;
        let files = match self.location().find()? {
            Found::File(_) => bail!("it is a file, and a table is a folder"),
            Found::Folder => self.location().list(|name| !name.starts_with('.'))?,
            Found::Nothing => Vec::new(),
        };
        match files.first() {
            Some(file) => bail!(
                "it is not a table, and holds files such as {}; append those to a new folder",
                file.relative_path()
            ),
            None => Ok(()),
        }
    }
}

fn writer_for(
    operation: &Operation,
    schema: &SchemaRef,
    options: &AppendOptions,
) -> Result<AppendWriter> {
    let table = operation.transaction.snapshot().map(Snapshot::metadata);
    let writer = operation.writer(options.metadata(table, schema)?);
    writer.check().map(|()| writer)
}

impl Append {
    /// Whether the table has a commit with its ID, so that no rows need be written.
    pub fn is_done(&self) -> bool {
        let both = self.operation.transaction.snapshot().zip(self.options.id.as_deref());
        both.is_some_and(|(snapshot, id)| snapshot.version_of_id(id).is_some())
    }

    /// What writes its files.
    pub fn writer(&self) -> &AppendWriter {
        &self.writer
    }

    /// Makes these files part of the table, after any commits that other writers made meanwhile.
    /// Other files that were written for it, such as those of a task that was repeated, are not.
    ///
    /// # Errors
    ///
    /// If the new rows break the rule of the [`AppendMode`]. Of the kind `Conflict`, if another
    /// writer has changed the rows that they replace.
    pub fn commit(mut self, staged: impl IntoIterator<Item = StagedFiles>) -> Result<Commit> {
        let files: Vec<_> = staged.into_iter().flat_map(|staged| staged.0).collect();
        self.operation.created.lock().extend(files.iter().map(|file| file.path().to_owned()));
        let commit = self.commit_files(files);
        self.operation.table.named(commit)
    }

    fn commit_files(&mut self, mut files: Vec<DataFile>) -> Result<Commit> {
        let (name, id) = (self.name(), self.options.id.clone());
        let (mut removal, mut is_retry) = (Removal::default(), false);
        while !self.is_done() {
            if is_retry {
                files = self.rewritten_for_newest(files)?;
            }
            let (metadata, operation) = (self.table_metadata(), &self.operation);
            let mut change = Change { operation: name.into(), id: id.clone(), ..Change::default() };
            if let Some(selector) = self.selector(&files)? {
                let is_same = removal.plan(operation, &metadata, &selector, is_retry)?;
                if !is_same {
                    return Err(conflict("another writer changed the rows to be replaced"));
                }
                removal.add_to(&mut change);
            }
            change.added.extend(files.iter().cloned());
            let before = operation.transaction.snapshot().map(Snapshot::metadata);
            let is_empty = change.added.is_empty() && change.removed.is_empty() && id.is_none();
            if is_empty && before.is_some_and(|before| before.writes_like(&metadata)) {
                break;
            }
            match self.operation.try_commit(&metadata, change)? {
                Some(commit) => return Ok(commit),
                None => is_retry = true,
            }
        }
        Ok(self.operation.transaction.unchanged(name, id.as_deref()))
    }

    fn name(&self) -> &'static str {
        match self.options.mode {
            AppendMode::Add => "append",
            AppendMode::ReplaceWhere(_) => "replace",
            AppendMode::Upsert(_) => "upsert",
        }
    }

    /// The table's metadata after the commit. Its edition must still cover the earlier files.
    fn table_metadata(&self) -> Metadata {
        let mut metadata = self.writer.metadata.clone();
        if let Some(before) = self.operation.transaction.snapshot().map(Snapshot::metadata)
            && !includes(metadata.edition, before.edition)
        {
            metadata.edition = before.edition;
        }
        metadata
    }

    /// Another writer may have created the table with other types, or changed its settings.
    fn rewritten_for_newest(&mut self, files: Vec<DataFile>) -> Result<Vec<DataFile>> {
        let newest = writer_for(&self.operation, &self.schema, &self.options)?;
        let earlier = std::mem::replace(&mut self.writer, newest).metadata;
        if earlier.writes_like(&self.writer.metadata) {
            return Ok(files);
        }
        Ok(self.writer.write(self.operation.read(&earlier, files)?.scan().batches()?)?.0)
    }

    /// Checks the new rows, and tells which rows they replace.
    fn selector(&self, files: &[DataFile]) -> Result<Option<Selector>> {
        let new_rows = || self.operation.read(&self.writer.metadata, files.to_vec());
        Ok(match &self.options.mode {
            AppendMode::Add => None,
            AppendMode::Upsert(key) => Some(Selector::Keys(NewKeys::new(new_rows()?, key)?)),
            AppendMode::ReplaceWhere(predicate) => {
                let new_rows = new_rows()?;
                let inside = new_rows.scan().with_predicate(predicate.clone()).count()?;
                let (all, outside) = (new_rows.rows()?, new_rows.rows()? - inside);
                ensure!(outside == 0, "{outside} of the {all} new rows lie outside of {predicate}");
                Some(Selector::Where(predicate.clone()))
            }
        })
    }
}
