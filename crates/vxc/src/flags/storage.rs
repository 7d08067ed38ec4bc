//! The flags that say how Vortex files are written.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use vortex_array_core::Edition;
use vortex_convert::VortexOptions;
use vortex_dataset::Storage;

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub(crate) struct StorageFlags {
    /// Write for the readers of an edition that `vxc editions` lists
    #[arg(long, value_name = "NAME", value_parser = editions(), hide_possible_values = true)]
    edition: Option<&'static Edition>,
    /// Try harder, for smaller files that are slower to write and to read
    #[arg(long)]
    compact: bool,
    /// Sort the rows by these columns, which shrinks files and lets filters skip more
    #[arg(long, value_name = "A,B")]
    sort_by: Vec<String>,
    /// Index these columns, so that = and IN read little (needs vxc2027.01.0)
    #[arg(long, value_name = "A,B")]
    index: Vec<String>,
}

impl StorageFlags {
    /// What is not given stays as the table has it.
    pub(crate) fn of_table(&self) -> Storage {
        let given = |lists: &[String]| (!lists.is_empty()).then(|| lists.to_vec());
        let (edition, compact) = (self.edition, self.compact.then_some(true));
        Storage { sort_by: given(&self.sort_by), index: given(&self.index), edition, compact }
    }

    fn options(&self) -> VortexOptions {
        let Self { edition, compact, .. } = *self;
        let (sort_by, index) = (self.sort_by.clone(), self.index.clone());
        VortexOptions { edition, compact, sort_by, index, ..VortexOptions::default() }
    }
}

fn editions() -> impl TypedValueParser<Value = &'static Edition> {
    let names = Edition::all().iter().map(|edition| edition.name());
    PossibleValuesParser::new(names).try_map(|name| Edition::named(&name))
}

/// The flags of files outside a table.
#[derive(Args)]
pub(crate) struct VortexFlags {
    #[command(flatten)]
    storage: StorageFlags,
    /// Store each column by itself, even where the edition could predict it from others
    #[arg(long)]
    no_predict: bool,
}

impl VortexFlags {
    pub(crate) fn options(&self) -> VortexOptions {
        VortexOptions { no_predict: self.no_predict, ..self.storage.options() }
    }
}
