//! The figures of each table, and the cases that we lose.

use std::time::Duration;

use itertools::{Itertools, chain, iproduct};

use super::markdown::{number, row, section, text};
use super::means::counts;
use super::{PRESETS, Report};
use crate::contestants::{PARQUET, UPSTREAM};
use crate::files::{Growth, Lookup, Threads};
use crate::race::{Fault, Measure, Standings};
use crate::work::{TAKEN_ROWS, Work};

impl Report {
    pub(super) fn figures(&self) -> String {
        Measure::all().map(|measure| self.figures_of(measure)).join("") + &self.faults()
    }

    fn figures_of(&self, measure: Measure) -> String {
        let names = &self.contestants;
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
        lookups + &section("Threads and rows", &rows)
    }

    /// For each preset and rival, the number of tables that we lose in each measure, and the worst.
    pub(super) fn losses(&self) -> String {
        let header = row(chain(["Ours, beside".to_owned()], Measure::all().map(|it| it.name())));
        let body = iproduct!(PRESETS, [UPSTREAM, PARQUET]).filter_map(|(ours, rival)| {
            let cells = Measure::all().map(|measure| self.loss(measure, ours, rival)).collect_vec();
            let cells = Some(cells).filter(|cells| cells.iter().any(Option::is_some))?;
            let cells = cells.into_iter().map(Option::unwrap_or_default);
            Some(row(chain([format!("{ours}, {rival}")], cells)))
        });
        section(
            "Columns one by one: tables lost, and the worst factor",
            &chain([header], body).collect_vec(),
        )
    }

    fn loss(&self, measure: Measure, ours: &'static str, rival: &'static str) -> Option<String> {
        let tables = self.standings.iter().filter(|table| counts(table, measure));
        let factors = tables
            .filter_map(|table| Some(table.figure(measure, ours)? / table.figure(measure, rival)?));
        let lost = factors.filter(|&factor| factor > 1.0).collect_vec();
        let worst = lost.iter().copied().reduce(f64::max)?;
        Some(format!("{}, {}", lost.len(), number(worst)))
    }
}
