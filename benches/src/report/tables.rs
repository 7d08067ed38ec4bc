//! The figures of each table, and the cases that we lose.

use std::time::Duration;

use itertools::{Itertools, chain, iproduct};

use super::Report;
use super::markdown::{number, row, section, text};
use crate::contestants::{DEFAULT, PARQUET, UPSTREAM};
use crate::files::{FullScan, Growth, Lookup, Threads};
use crate::race::{Fault, Measure, Standings};
use crate::work::{TAKEN_ROWS, Work};

impl Report {
    pub(super) fn figures(&self) -> String {
        Measure::all().map(|measure| self.figures_of(measure)).join("") + &self.faults()
    }

    fn figures_of(&self, measure: Measure) -> String {
        let took_part = |name: &&'static str| {
            self.standings.iter().any(|table| table.outcomes.contains_key(&(measure, name)))
        };
        let names = self.contestants.iter().copied().filter(took_part).collect_vec();
        let body = self.standings.iter().map(|table| {
            let cells = names.iter().map(|&name| match table.outcomes.get(&(measure, name)) {
                Some(Ok(figure)) => number(*figure),
                Some(Err(Fault::Wrong)) => "wrong".to_owned(),
                Some(Err(Fault::Refused(_))) => "refused".to_owned(),
                None => String::new(),
            });
            row(chain([text(&table.table)], cells))
        });
        let unit = match measure {
            Measure::Size => "bytes a row",
            Measure::Time(Work::Take) => "nanoseconds a row taken",
            Measure::Time(_) => "nanoseconds a row",
        };
        let header = row(chain(["Table"], names.iter().copied()));
        section(&format!("{}, in {unit}", measure.name()), &chain([header], body).collect_vec())
    }

    fn faults(&self) -> String {
        let mut rows = vec![row(["Table", "Work", "Contestant", "Fault"])];
        for Standings { table, outcomes } in &self.standings {
            for (&(measure, name), outcome) in outcomes {
                let fault = match outcome {
                    Ok(_) => continue,
                    Err(Fault::Wrong) => "wrong output".to_owned(),
                    Err(Fault::Refused(message)) => text(message),
                };
                rows.push(row([&text(table), &measure.name(), name, &fault]));
            }
        }
        section("Wrong or refused, and so not timed", &rows)
    }

    pub(super) fn whole_files(&self) -> String {
        let milliseconds = |time: Duration| number(time.as_secs_f64() * 1e3);
        let header = [
            "Table",
            "ours",
            PARQUET,
            "ours from memory",
            "Parquet from memory",
            "ours, open",
            "Parquet, open",
        ];
        let lookups = self.lookups.iter().map(|Lookup { table, from_path, from_memory, warm }| {
            row(chain([text(table)], chain!(*from_path, *from_memory, *warm).map(milliseconds)))
        });
        let title = format!("{TAKEN_ROWS} random rows of {}, in milliseconds", 10 * self.rows);
        let lookups = section(&title, &chain([row(header)], lookups).collect_vec());

        let scans = self
            .full_scans
            .iter()
            .map(|FullScan { table, times }| row(chain([text(table)], times.map(milliseconds))));
        let header = row(["Table", "without checksums", "with checksums"]);
        let scans = section("A full scan, in milliseconds", &chain([header], scans).collect_vec());

        let mut rows = vec![row(["Scaling", "Before", "After"])];
        let mut add = |name: &str, cells: [String; 2]| rows.push(row(chain([name.into()], cells)));
        if let Some(Threads { write, read }) = &self.threads {
            add("A second thread: milliseconds to write lineitem", write.map(milliseconds));
            add("A second thread: milliseconds to read lineitem", read.map(milliseconds));
        }
        if let Some(Growth(costs)) = &self.growth {
            let times = costs.map(|cost| milliseconds(cost.time));
            let peaks = costs.map(|cost| cost.peak_kib.map(|kib| number(kib as f64 / 1024.0)));
            add("Ten times the rows: milliseconds to write and read", times);
            add("Ten times the rows: peak MiB", peaks.map(Option::unwrap_or_default));
        }
        lookups + &scans + &section("Threads and rows", &rows)
    }

    pub(super) fn losses(&self, presets: &[&'static str]) -> String {
        let mut rows = vec![row(["Ours", "Loses to", "In", "On these tables, by this factor"])];
        let measures = Measure::all().collect_vec();
        for (&ours, rival, measure) in iproduct!(presets, [UPSTREAM, PARQUET], measures) {
            let factors = self.standings.iter().filter_map(|table| {
                Some((&*table.table, table.figure(measure, ours)? / table.figure(measure, rival)?))
            });
            rows.extend(lost(factors).map(|tables| row([ours, rival, &measure.name(), &tables])));
        }
        let lookups =
            self.lookups.iter().map(|Lookup { table, from_path: [ours, theirs], .. }| {
                (*table, ours.div_duration_f64(*theirs))
            });
        rows.extend(lost(lookups).map(|tables| row([DEFAULT, PARQUET, "Random rows", &tables])));
        section("Where we lose", &rows)
    }
}

/// The tables on which our figure is the larger, if there are any.
fn lost<'a>(factors: impl Iterator<Item = (&'a str, f64)>) -> Option<String> {
    let lost = factors.filter(|&(_, factor)| factor > 1.0);
    let list = lost.map(|(table, factor)| format!("{} {}", text(table), number(factor))).join(", ");
    (!list.is_empty()).then_some(list)
}
