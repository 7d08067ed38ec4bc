//! The ratios that the project sets itself, beside those measured.

use std::time::Duration;

use itertools::{chain, iproduct};

use super::Report;
use super::markdown::{number, row, section, text};
use super::means::{geometric_mean, ratio};
use crate::contestants::{COPY, DECODE_FIRST, DEFAULT, PREVIOUS, UPSTREAM};
use crate::files::{Growth, Lookup};
use crate::race::Measure;
use crate::tables::Shape;
use crate::work::Work::{self, Compress, Decode, Filter, Sum};

use Target::{AtLeast, AtMost};

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
}

/// A row of the table, unless this run did not measure it.
type Goal = Option<Vec<String>>;

fn goal(what: &str, target: Target, measured: Option<f64>) -> Goal {
    let measured = measured?;
    let (target, met) = match target {
        AtLeast(least) => (format!("at least {least}"), measured >= least),
        AtMost(most) => (format!("at most {most}"), measured <= most),
    };
    Some(row([what, &target, &number(measured), if met { "yes" } else { "**no**" }]))
}

impl Report {
    pub(super) fn goals(&self) -> String {
        let header = row(["Ratio", "Goal", "Measured", "Met"]);
        let goals = chain!(self.chunk_goals(), [self.worst_case()], self.file_goals());
        section("Goals", &chain([header], goals.flatten()).collect::<Vec<_>>())
    }

    fn chunk_goals(&self) -> [Goal; 11] {
        let faster = |work, ours, rival, least| {
            let what = format!("{work:?}, {ours}: times as fast as {rival}");
            self.mean_goal(&what, AtLeast(least), work, [rival, ours])
        };
        let copy = "Decode, default: time over that of a plain copy";
        [
            faster(Compress, DEFAULT, UPSTREAM, 6.0),
            faster(Compress, PREVIOUS, UPSTREAM, 4.0),
            faster(Decode, DEFAULT, UPSTREAM, 2.0),
            self.mean_goal(copy, AtMost(1.5), Decode, [DEFAULT, COPY]),
            faster(Decode, PREVIOUS, UPSTREAM, 1.5),
            faster(Filter, DEFAULT, UPSTREAM, 3.0),
            faster(Filter, PREVIOUS, UPSTREAM, 3.0),
            faster(Sum, DEFAULT, UPSTREAM, 3.0),
            faster(Sum, PREVIOUS, UPSTREAM, 3.0),
            faster(Filter, DEFAULT, DECODE_FIRST, 2.0),
            faster(Sum, DEFAULT, DECODE_FIRST, 2.0),
        ]
    }

    /// The geometric mean over the synthetic tables on which both contestants were right.
    fn mean_goal(&self, what: &str, target: Target, work: Work, pair: [&'static str; 2]) -> Goal {
        let ratios: Vec<_> =
            self.synthetic().filter_map(|table| ratio(table, Measure::Time(work), pair)).collect();
        goal(&format!("{what} ({} tables)", ratios.len()), target, geometric_mean(ratios))
    }

    fn worst_case(&self) -> Goal {
        let cases =
            iproduct!(&self.standings, [Compress, Decode, Filter, Sum], [DEFAULT, PREVIOUS]);
        let ratios = cases.filter_map(|(table, work, ours)| {
            Some((
                ratio(table, Measure::Time(work), [UPSTREAM, ours])?,
                text(&table.table),
                work,
                ours,
            ))
        });
        let (worst, table, work, ours) = ratios.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let what = format!("Worst case beside {UPSTREAM}: {work:?}, {ours}, {table}");
        goal(&what, AtLeast(1.0), Some(worst))
    }

    fn file_goals(&self) -> [Goal; 10] {
        let over = |[one, other]: [Duration; 2]| one.div_duration_f64(other);
        let lookup = |place, times: fn(&Lookup) -> [Duration; 2]| {
            let mean =
                geometric_mean(self.lookups.iter().map(|lookup| over(times(lookup)).recip()));
            goal(
                &format!("Random rows from {place}: times as fast as Parquet"),
                AtLeast(20.0),
                mean,
            )
        };
        let checked = |what, synthetic| {
            let scans = self.full_scans.iter();
            let scans = scans.filter(|scan| Shape::named(&scan.table).is_some() == synthetic);
            let mean = geometric_mean(scans.map(|scan| over(scan.times).recip()));
            goal(&format!("Full scan of {what}: times the time with checksums"), AtMost(1.05), mean)
        };
        let percent = self.filter_share.map(|share| share * 100.0);
        let write = self.threads.as_ref().map(|threads| over(threads.write));
        let read = self.threads.as_ref().map(|threads| over(threads.read));
        let costs = self.growth.as_ref().map(|Growth(costs)| costs);
        let time = costs.map(|[few, many]| over([many.time, few.time]));
        let memory =
            costs.and_then(|[few, many]| Some(many.peak_kib? as f64 / few.peak_kib? as f64));
        [
            lookup("a file", |lookup| lookup.from_path),
            lookup("an open file", |lookup| lookup.warm),
            lookup("memory, unchecked", |lookup| lookup.from_memory),
            goal("Percent of bytes read to keep 0.1% of a sorted column", AtMost(2.0), percent),
            checked("TPC-H", false),
            checked("a synthetic table", true),
            goal("Write lineitem: two threads, times as fast as one", AtLeast(1.7), write),
            goal("Read lineitem: two threads, times as fast as one", AtLeast(1.7), read),
            goal("Ten times the rows: times the time", AtMost(11.0), time),
            goal("Ten times the rows: times the peak memory", AtMost(1.1), memory),
        ]
    }
}
