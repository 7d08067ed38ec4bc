//! The flags that choose rows.

mod rows;

use clap::Args;
use vortex_file::{Predicate, Scan, VortexFile};

use self::rows::RowRange;

/// Which rows a command looks at.
#[derive(Args)]
pub(crate) struct Selection {
    /// Keep the rows for which a SQL condition is true
    ///
    /// It has comparisons, BETWEEN, IN, LIKE, IS NULL, IS TRUE, IS FALSE, AND, OR and NOT. Text,
    /// dates and timestamps go in single quotes, and unusual names in double quotes. Bytes are
    /// written 0x1f2e, and a field of a struct fee.amount.
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    predicate: Option<Predicate>,
    /// Look only at these rows of the file, in this order, as in 7,3,3,10..20
    ///
    /// Rows count from 0. A range leaves out its end, and either side may be open.
    #[arg(long, value_name = "ROWS", value_delimiter = ',', value_parser = RowRange::parse)]
    rows: Option<Vec<RowRange>>,
}

impl Selection {
    pub(crate) fn is_everything(&self) -> bool {
        self.predicate.is_none() && self.rows.is_none()
    }

    pub(crate) fn scan(&self, file: &VortexFile) -> Scan {
        let mut scan = file.scan();
        if let Some(rows) = &self.rows {
            scan = scan.with_ranges(rows.iter().map(|range| range.within(file.rows())));
        }
        if let Some(predicate) = &self.predicate {
            scan = scan.with_predicate(predicate.clone());
        }
        scan
    }
}
