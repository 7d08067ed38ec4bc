//! Writes a stream of batches in any format.

mod export;
mod output;
mod vortex;

use std::io::Write;

use vortex_dataset::{Location, Output, check_output};

use self::output::Stdout;
pub(crate) use self::output::cannot_write;
pub use self::vortex::{DEFAULT_EDITION, VortexOptions};
pub(crate) use self::vortex::{VortexInput, with_storable_uuids};
use crate::error::{Context, Result};
use crate::formats::{CsvOutput, FileType, Format, Source, create_sink, is_standard_stream};
use crate::{Converter, Work};

/// How to write a table.
#[derive(Clone, Debug, Default)]
pub struct OutputOptions {
    /// The format, where the name does not tell.
    pub format: Option<FileType>,
    /// How to write CSV and TSV.
    pub csv: CsvOutput,
    /// How to write Vortex.
    pub vortex: VortexOptions,
    /// Where the rows come from. The output must not become a part of these, and a file that
    /// replaces itself keeps its edition.
    pub sources: Vec<Location>,
    /// Whether [`write_tree`](Converter::write_tree) replaces all of a folder's files of its format.
    pub overwrite: bool,
}

impl Converter {
    /// Writes one file, which appears whole or not at all, and returns its number of rows.
    ///
    /// `-` is standard output. If its reader goes away, the write ends early and without an error.
    ///
    /// # Errors
    ///
    /// If the source fails, the format cannot hold its values, or writing fails.
    pub fn write(&self, source: Source, target: &Location, options: &OutputOptions) -> Result<u64> {
        let (file_type, mut rows) = (FileType::declared_or_of(options.format, target)?, 0);
        if is_standard_stream(target) {
            let mut out = Stdout::open()?;
            let copied =
                self.copy(source, (file_type, options), (&mut out, target), |more| rows += more);
            return if out.is_closed { Ok(rows) } else { copied.map(|()| rows) };
        }
        check_output(target, &options.sources)?;
        let vortex = options.vortex.for_rewriting(&options.sources, target)?;
        let options = &OutputOptions { vortex, ..options.clone() };
        let progress = self.start(Work::Rows(source.rows));
        let advance = |more| {
            rows += more;
            progress.advance(more);
        };
        let fill =
            |out: &mut Output| self.copy(source, (file_type, options), (out, target), advance);
        self.write_whole(target, || target.create(), fill, Output::commit).map(|()| rows)
    }

    /// Writes into `out`, which goes to `target`, and tells `advance` the rows of each batch.
    fn copy(
        &self,
        source: Source,
        (file_type, options): (FileType, &OutputOptions),
        (out, target): (&mut (dyn Write + Send), &Location),
        mut advance: impl FnMut(u64),
    ) -> Result<()> {
        let (context, warnings) = (|| cannot_write(target), source.warnings.clone());
        if file_type.format == Format::Vortex {
            let input = VortexInput::from_source(source, &options.vortex, context())?;
            self.warn(
                self.write_vortex(input, (out, target), &options.vortex, advance)?.warnings(),
            );
        } else {
            let source = match file_type.format {
                Format::Arrow | Format::ArrowStream if options.vortex.is_subset => {
                    source.without_unused_categories()
                }
                _ => source,
            };
            file_type.compression.write(out, |out| {
                let sink = create_sink(file_type.format, out, &source.schema, &options.csv);
                let mut sink = sink.with_context(context)?;
                self.warn(sink.warnings());
                self.read_ahead(source.batches, |batches| {
                    for batch in batches {
                        let batch = batch?;
                        sink.write(&batch).with_context(context)?;
                        advance(batch.num_rows() as u64);
                        self.check_stop()?;
                    }
                    sink.finish().with_context(context)
                })
            })?;
        }
        self.warn(warnings.take());
        Ok(())
    }
}
