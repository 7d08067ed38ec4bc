//! Our figures over those of the rivals, as geometric means.

use itertools::{Itertools, chain, iproduct};

use super::markdown::{number, row, section};
use super::{PRESETS, Report};
use crate::contestants::{PARQUET, UPSTREAM};
use crate::race::{Measure, Standings};
use crate::work::Work;

/// This shape is stored plain, so that decoding it is no work.
const INCOMPRESSIBLE: &str = "random_38_0";

impl Report {
    pub(super) fn means(&self) -> String {
        means_over("real", &self.real().collect_vec())
            + &means_over("synthetic", &self.synthetic().collect_vec())
    }
}

fn means_over(kind: &str, tables: &[&Standings]) -> String {
    let mut rows = vec![row(chain!(["Ratio"], PRESETS, ["Tables"]))];
    for (rival, measure) in iproduct!([UPSTREAM, PARQUET], Measure::all()) {
        let (what, pair): (_, fn(_, _) -> _) = match measure {
            Measure::Size => ("Size over that of".to_owned(), |ours, rival| [ours, rival]),
            Measure::Time(work) => {
                (format!("{work:?}, times as fast as"), |ours, rival| [rival, ours])
            }
        };
        // A table counts only where all were right, so that the means of a row can be compared.
        let ratios = tables.iter().filter_map(|table| {
            PRESETS
                .iter()
                .map(|&ours| ratio(table, measure, pair(ours, rival)))
                .collect::<Option<Vec<_>>>()
        });
        let ratios = ratios.collect_vec();
        let means =
            (0..PRESETS.len()).map(|ours| geometric_mean(ratios.iter().map(|table| table[ours])));
        if let Some(means) = means.map(|mean| mean.map(number)).collect::<Option<Vec<_>>>() {
            rows.push(row(chain!([format!("{what} {rival}")], means, [ratios.len().to_string()])));
        }
    }
    section(&format!("Columns one by one: geometric means over {kind} tables"), &rows)
}

pub(super) fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<_> = values.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

/// One contestant's figure over another's, where the table counts towards means.
fn ratio(table: &Standings, measure: Measure, [one, other]: [&'static str; 2]) -> Option<f64> {
    counts(table, measure).then_some(table.figure(measure, one)? / table.figure(measure, other)?)
}

pub(super) fn counts(table: &Standings, measure: Measure) -> bool {
    measure != Measure::Time(Work::Decode) || table.table != INCOMPRESSIBLE
}
