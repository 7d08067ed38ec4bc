//! Writes rows into a folder, with a file for each partition.

use itertools::Itertools;
use vortex_dataset::{DatasetWriter, Location};

use super::{Conversion, ConvertOptions};
use crate::error::{Context, Result};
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
        let rows = self.open_contents(source, contents, &options.input)?;
        let schema = with_storable_uuids(rows.schema, options.vortex.edition(), &rows.warnings);
        self.warn(rows.warnings.take());
        let keys = match contents {
            Contents::Table(table) if options.partition_by.is_empty() => {
                table.partition_columns().map_into().collect()
            }
            _ => field_names(&options.partition_by, &schema),
        };
        // A key has one value in each file, and is not stored there.
        let mut vortex = options.vortex.clone();
        for names in [&mut vortex.sort_by, &mut vortex.index] {
            *names = field_names(names, &schema);
            names.retain(|name| !keys.contains(name));
        }
        vortex.is_subset |= !keys.is_empty();
        let file_options = vortex.write_options(&schema.clone().into(), self.threads);
        let mut writer =
            DatasetWriter::new(folder.clone(), schema, &keys, move || file_options.clone())
                .with_context(|| cannot_write(folder))?
                .with_source(source, output_name(source))
                .with_inputs(contents.entries().into_iter().cloned())
                .with_overwrite(options.overwrite)
                .with_threads(self.threads)
                .with_stop(self.stop());
        let edition = writer.begin()?;

        let progress = self.start(Work::Rows(rows.rows));
        self.read_ahead(rows.batches, |batches| {
            for batch in batches {
                let batch = batch?;
                writer.write_batch(&batch)?;
                progress.advance(batch.num_rows() as u64);
                self.check_stop()?;
            }
            Result::<_>::Ok(())
        })?;
        let _guard = self.monitor.defer_exit()?;
        let files = writer.finish()?;
        self.warn(rows.warnings.take());
        let written = files.into_iter().map(|file| file.summary).collect();
        Ok(Conversion { written, up_to_date: 0, removed: 0, source_bytes: rows.bytes, edition })
    }
}
