//! The harness tells right from wrong, and reports what it found.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use vxc_benches::contestants::{Contestant, lineup};
use vxc_benches::race::{Fault, Measure, Standings};
use vxc_benches::report::Report;
use vxc_benches::tables::{Column, SHAPES, Table};
use vxc_benches::work::Work;

/// Returns its input whatever is asked, and refuses to sum.
struct Echo(Vec<ArrayRef>);

impl Contestant for Echo {
    fn name(&self) -> &'static str {
        "echo"
    }

    fn load(&mut self, column: &Column) -> Result<u64> {
        self.0 = column.chunks.clone();
        Ok(1)
    }

    fn answers(&mut self, work: Work) -> Result<Vec<ArrayRef>> {
        if work == Work::Sum {
            bail!("no sums");
        }
        Ok(self.0.clone())
    }

    fn time(&mut self, _: Work) -> Result<Duration> {
        Ok(Duration::from_nanos(600))
    }
}

#[test]
fn every_contestant_is_right_on_every_shape() -> Result<()> {
    let mut contestants = lineup(None)?;
    for shape in &SHAPES {
        let outcomes = Standings::race(&shape.table(300), &mut contestants, 1)?.outcomes;
        assert!(outcomes.contains_key(&(Measure::Time(Work::Sum), "default")));
        assert!(outcomes.values().all(Result::is_ok), "{}: {outcomes:?}", shape.name);
    }
    Ok(())
}

#[test]
fn only_right_answers_are_timed() -> Result<()> {
    let standings = Standings::race(&SHAPES[0].table(300), &mut [Box::new(Echo(Vec::new()))], 1)?;
    let outcome = |work| &standings.outcomes[&(Measure::Time(work), "echo")];
    assert_eq!(outcome(Work::Decode), &Ok(2.0));
    assert_eq!(outcome(Work::Take), &Err(Fault::Wrong));
    assert_eq!(outcome(Work::Sum), &Err(Fault::Refused("no sums".to_owned())));
    Ok(())
}

#[test]
fn parquet_gets_the_encoding_that_suits_a_column() -> Result<()> {
    let counter = Arc::new(Int64Array::from_iter_values((0..20_000).map(|row| row * 1_000_003)));
    let batches = vec![RecordBatch::try_from_iter([("counter", counter as ArrayRef)])?];
    let mut contestants = lineup(None)?;
    contestants.retain(|contestant| contestant.name() == "Parquet zstd");
    let standings = Standings::race(&Table { name: "steps".into(), batches }, &mut contestants, 1)?;
    // Only as deltas do even steps take next to nothing.
    assert!(standings.figure(Measure::Size, "Parquet zstd").is_some_and(|bytes| bytes < 0.1));
    Ok(())
}

fn report() -> Report {
    let decoded = |table: &str, ours, theirs| {
        let times = [
            ("default", ours),
            ("vxc2027.01.0", 2.0 * ours),
            ("vxc2027.01.0 compact", 4.0 * ours),
            ("Vortex 0.90", theirs),
        ];
        let outcomes = times.map(|(name, time)| ((Measure::Time(Work::Decode), name), Ok(time)));
        Standings { table: table.to_owned(), outcomes: BTreeMap::from(outcomes) }
    };
    let standings = vec![
        decoded("price_15_2", 1.0, 18.0),
        decoded("wei_38_0", 2.0, 1.0),
        decoded("random_38_0", 1.0, 100.0),
        decoded("lineitem", 1.0, 100.0),
        decoded("trades.parquet", 1.0, 4.0),
        // A file counts as real, whatever its name.
        decoded("money_38_18", 1.0, 16.0),
    ];
    Report { standings, file_count: 2, ..Report::default() }
}

fn in_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn real_and_synthetic_tables_have_means_of_their_own() {
    let text = in_one_line(&report().to_markdown());
    let (real, synthetic) = text.split_once("means over synthetic").expect("a second heading");
    assert!(real.contains("Decode, times as fast as Vortex 0.90 | 8.00 | 4.00 | 2.00 | 2 |"));
    assert!(synthetic.contains("Decode, times as fast as Vortex 0.90 | 3.00 | 1.50 | 0.75 | 2 |"));
}

#[test]
fn the_page_gets_means_and_losses_between_its_markers() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("README.md");
    fs::write(&path, "above\n<!-- results: start -->stale<!-- results: end -->\nbelow")?;
    report().write_into(folder.path())?;

    let page = in_one_line(&fs::read_to_string(path)?);
    assert!(page.starts_with("above") && page.ends_with("below") && !page.contains("stale"));
    assert!(page.contains("means over real tables"), "{page}");
    assert!(page.contains("| default, Vortex 0.90 | | | 1, 2.00 | | | |"), "{page}");
    Ok(())
}
