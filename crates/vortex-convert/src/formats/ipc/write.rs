//! Writes Arrow IPC files.

use std::io::BufWriter;

use arrow_array::{AnyDictionaryArray, ArrayRef, RecordBatch};
use arrow_ipc::writer::{DictionaryHandling, FileWriter, IpcWriteOptions};
use arrow_schema::Schema;

use super::dictionary::{GrowingDictionary, map_dictionaries};
use super::hidden::only_rows;
use crate::error::{Result, foreign};
use crate::formats::sink::{Output, Sink};

pub(in crate::formats) struct IpcSink<'a> {
    /// The buffer gathers headers and padding. Columns are larger, and bypass it.
    writer: FileWriter<BufWriter<Output<'a>>>,
    /// One for each dictionary in the schema, depth first.
    dictionaries: Vec<GrowingDictionary>,
    /// Whether the values that dictionaries gain are held back until the end of the file.
    ///
    /// Arrow's writer compares the whole of a dictionary for each batch, which takes quadratic time
    /// if it keeps growing. But a batch stores only keys, and a file may have their values anywhere.
    deferring: bool,
}

impl<'a> IpcSink<'a> {
    pub(in crate::formats) fn new(out: Output<'a>, schema: &Schema) -> Result<Self> {
        let options =
            IpcWriteOptions::default().with_dictionary_handling(DictionaryHandling::Delta);
        let writer = FileWriter::try_new_with_options(BufWriter::new(out), schema, options)
            .map_err(foreign)?;
        Ok(Self { writer, dictionaries: Vec::new(), deferring: false })
    }

    /// Writes a batch in which `replace` has given each dictionary array another in its place.
    fn write_replacing(
        &mut self,
        batch: &RecordBatch,
        replace: impl Fn(&mut GrowingDictionary, &dyn AnyDictionaryArray) -> Result<ArrayRef>,
    ) -> Result<()> {
        let batch = map_dictionaries(batch, |position, _, array| {
            if position == self.dictionaries.len() {
                self.dictionaries.push(GrowingDictionary::new(array.values().clone()));
            }
            replace(&mut self.dictionaries[position], array).map(Some)
        })?;
        self.writer.write(&batch).map_err(foreign)
    }
}

impl Sink for IpcSink<'_> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = &only_rows(batch)?;
        self.deferring = self.dictionaries.iter().any(GrowingDictionary::has_grown_large);
        match self.deferring {
            true => self.write_replacing(batch, GrowingDictionary::keys),
            false => self.write_replacing(batch, GrowingDictionary::encode),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.deferring {
            let no_rows = RecordBatch::new_empty(self.writer.schema().clone());
            self.write_replacing(&no_rows, GrowingDictionary::encode)?;
        }
        self.writer.finish().map_err(foreign)
    }
}
