//! Opens an input of any format.

use std::iter;
use std::str::FromStr;

use encoding_rs::{Encoding, UTF_8};
use itertools::Itertools;
use vortex_array_core::Error;
use vortex_arrow::fields::is_number;
use vortex_dataset::{Entry, ListedFile, Location};
use vortex_file::{ReadOptions, VortexFile};

use super::csv::CsvInput;
use super::format::{Compression, FileType, Format, is_standard_stream};
use super::input::{Input, InputFile, TextFile};
use super::source::Source;
use super::types::ColumnTypes;
use super::{csv, ipc, jsonl, parquet};
use crate::Converter;
use crate::error::{Context, Result, ensure};

/// How to read a table.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    /// The format, where the name does not tell.
    pub format: Option<FileType>,
    /// The types that columns are cast to, exactly or not at all.
    pub types: ColumnTypes,
    /// The encoding of CSV or JSON that is not UTF-8.
    pub encoding: Option<TextEncoding>,
    /// How to read CSV and TSV.
    pub csv: CsvInput,
}

/// A character encoding, parsed from a label such as `windows-1252`.
#[derive(Clone, Copy, Debug)]
pub struct TextEncoding(&'static Encoding);

impl FromStr for TextEncoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .context("expected an encoding such as windows-1252, latin2, shift_jis or utf-16le")
    }
}

/// An open input.
pub enum Opened {
    /// A Vortex file whose types stay as they are, so that its rows can bypass Arrow.
    Vortex {
        /// The file.
        file: VortexFile,
        /// Its size, where that is known.
        bytes: Option<u64>,
    },
    /// Any other input.
    Batches(Source),
}

impl InputOptions {
    /// The type of an input: that of `--format`, or else that of its name.
    pub fn file_type(&self, location: &Location) -> Result<FileType> {
        FileType::declared_or_of(self.format, location)
    }

    /// The options for each of some files that make one table. A file need not have every column
    /// that `--type` names, and one that leaves its decimal mark or date order open takes the others'.
    ///
    /// # Errors
    ///
    /// If the files do not agree on what one of them leaves open, or on a column's currency.
    pub fn for_files(&self, files: &[ListedFile], threads: usize) -> Result<Self> {
        let options = Self { types: self.types.clone().for_many_files(), ..self.clone() };
        let may_have_currencies = self.types.fields().iter().any(is_number);
        let has_a_say = |file: &&Entry| match self.file_type(file.location()).map(|it| it.format) {
            Ok(Format::JsonLines) => may_have_currencies,
            format => format.is_ok_and(Format::is_text),
        };
        let files = files.iter().map(ListedFile::entry).filter(has_a_say).collect_vec();
        if files.len() < 2 {
            return Ok(options);
        }
        let evidence = Converter::new().with_threads(threads).map_files(&files, |index, _| {
            // A file that cannot be read fails when its turn comes, and must not stop the others.
            let location = files[index].location();
            Ok((location, options.evidence(location).unwrap_or_default()))
        })?;
        Ok(Self { csv: csv::for_folder(&self.csv, &evidence)?, ..options })
    }

    fn evidence(&self, location: &Location) -> Result<csv::Evidence> {
        let FileType { format, compression } = self.file_type(location)?;
        let text = self.text_file(Input::open(location)?.into_file()?, compression);
        match format {
            Format::JsonLines => jsonl::currencies(&text, self).map(csv::Evidence::of_currencies),
            _ => csv::Evidence::of(&text, usual_separator(format), &self.csv, &self.types),
        }
    }

    fn text_file(&self, file: InputFile, compression: Compression) -> TextFile {
        // Declared UTF-8 is checked like any other, where a decoder would patch it up.
        let encoding = self.encoding.map(|encoding| encoding.0).filter(|&it| it != UTF_8);
        TextFile { file, compression, encoding }
    }

    /// Opens a file, a URL, a pipe or `-`. Errors, those of the batches too, name it.
    pub fn open(&self, location: &Location, threads: usize) -> Result<Opened> {
        let file_type = self.file_type(location)?;
        let context = Source::cannot_read(location);
        if file_type.format != Format::Vortex {
            let opened = self.open_foreign(location, file_type);
            return Ok(Opened::Batches(opened.with_context(|| context.clone())?.named(context)));
        }
        let (file, bytes) = open_vortex(location, threads).with_context(|| context.clone())?;
        if self.types.is_empty() {
            return Ok(Opened::Vortex { file, bytes });
        }
        let source = scan(&file, bytes).and_then(|source| self.types.apply(source));
        Ok(Opened::Batches(source.with_context(|| context.clone())?.named(context)))
    }

    fn open_foreign(&self, location: &Location, file_type: FileType) -> Result<Source> {
        let FileType { format, compression } = file_type;
        let input = match Input::open(location)? {
            Input::Stream(stream) if matches!(format, Format::Arrow | Format::ArrowStream) => {
                ipc::peek(stream)?
            }
            input => Input::File(input.into_file()?),
        };
        let file = match input {
            Input::File(file) => file,
            Input::Stream(stream) => {
                return self.types.apply(guarded(None, || ipc::open_stream(stream))?);
            }
        };
        ensure!(file.size > 0 || format.is_text(), "the file is empty");
        let text = self.text_file(file.clone(), compression);
        guarded(Some(file.clone()), || match format {
            Format::Csv | Format::Tsv => {
                csv::open(text, usual_separator(format), &self.csv, &self.types)
            }
            Format::JsonLines => jsonl::open(text, self),
            Format::Parquet => self.types.apply(parquet::open(file)?),
            _ => self.types.apply(ipc::open(&file)?),
        })
    }
}

impl Source {
    /// As [`InputOptions::open`], with Vortex files as Arrow batches too.
    pub fn open(location: &Location, options: &InputOptions, threads: usize) -> Result<Self> {
        match options.open(location, threads)? {
            Opened::Batches(source) => Ok(source),
            Opened::Vortex { file, bytes } => {
                let context = Self::cannot_read(location);
                Ok(scan(&file, bytes).with_context(|| context.clone())?.named(context))
            }
        }
    }

    /// How an error in reading starts.
    pub fn cannot_read(location: &Location) -> String {
        match is_standard_stream(location) {
            true => "cannot read standard input".to_owned(),
            false => format!("cannot read {location}"),
        }
    }

    fn named(self, context: String) -> Self {
        let batches = self.batches.map(move |batch| batch.with_context(|| context.clone()));
        Self { batches: Box::new(batches), ..self }
    }
}

fn usual_separator(format: Format) -> u8 {
    if format == Format::Tsv { b'\t' } else { b',' }
}

fn open_vortex(location: &Location, threads: usize) -> Result<(VortexFile, Option<u64>)> {
    let options = ReadOptions::new().with_threads(threads);
    if location.as_path().is_none() {
        return Ok((location.open(&options)?, None));
    }
    let input = Input::open(location)?.into_file()?;
    ensure!(input.size > 0, "the file is empty");
    Ok((options.open_source(input.file)?, Some(input.size)))
}

fn scan(file: &VortexFile, bytes: Option<u64>) -> Result<Source> {
    let batches = file.scan().batches()?;
    let schema = batches.schema();
    Ok(Source { bytes, ..Source::new(schema, Some(file.rows()), batches) })
}

/// Opens a source that ends at its first error. A change to `file` is one, and explains any other.
fn guarded(file: Option<InputFile>, open: impl FnOnce() -> Result<Source>) -> Result<Source> {
    let bytes = file.as_ref().map(|file| file.size);
    let check_unchanged = move || file.as_ref().map_or(Ok(()), InputFile::check_unchanged);
    let source = open();
    let source = check_unchanged().and(source)?;

    let mut remaining = Some(source.batches);
    let batches = iter::from_fn(move || {
        let batches = remaining.as_mut()?;
        let batch = batches.next().transpose();
        let batch = check_unchanged().and(batch);
        if !matches!(batch, Ok(Some(_))) {
            remaining = None;
        }
        batch.transpose()
    });
    Ok(Source { batches: Box::new(batches), bytes, ..source })
}
