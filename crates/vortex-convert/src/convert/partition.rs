//! Writes rows into a folder, with a file for each partition.

use vortex_dataset::{DatasetWriter, Location};

use super::{Conversion, ConvertOptions};
use crate::error::{Context, Result, ensure};
use crate::names::{field_names, output_name};
use crate::sources::Contents;
use crate::write::{cannot_write, with_storable_uuids};
use crate::{Converter, Work};

impl Converter {
    pub(super) fn partition(
        &self,
        source: &Location,
        contents: &Contents,
        folder: &Location,
        options: &ConvertOptions,
    ) -> Result<Conversion> {
        if let Contents::Files(files) = contents {
            let overlaps = files.iter().any(|file| file.entry().location().is_within(folder));
            ensure!(!overlaps, "{folder} holds the input; write somewhere else");
        }
        let context = || cannot_write(folder);
        let rows = self.open_contents(source, contents, &options.input)?;
        let edition = options.vortex.edition();
        let schema = with_storable_uuids(rows.schema, edition, &rows.warnings);
        self.warn(rows.warnings.take());
        let keys = field_names(&options.partition_by, &schema);
        let write_options = options.vortex.write_options(&schema.clone().into(), self.threads);
        let mut writer =
            DatasetWriter::new(folder.clone(), schema, &keys, move || write_options.clone())
                .with_context(context)?
                .with_file_name(output_name(source))
                .with_threads(self.threads)
                .with_stop(self.stop());

        let progress = self.start(Work::Rows(rows.rows));
        self.read_ahead(rows.batches, |batches| {
            for batch in batches {
                let batch = batch?;
                writer.write_batch(&batch).with_context(context)?;
                progress.advance(batch.num_rows() as u64);
                self.check_stop()?;
            }
            Result::<_>::Ok(())
        })?;
        let _guard = self.monitor.defer_exit()?;
        let files = writer.finish().with_context(context)?;
        self.warn(rows.warnings.take());
        let written = files.into_iter().map(|file| file.summary).collect();
        Ok(Conversion { written, up_to_date: 0, source_bytes: rows.bytes, edition })
    }
}
