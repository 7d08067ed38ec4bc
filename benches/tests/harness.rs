//! The harness tells right from wrong, and reports what it found.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use anyhow::{Result, bail};
use arrow_array::ArrayRef;
use vxc_benches::contestants::{Contestant, lineup};
use vxc_benches::race::{Fault, Measure, Standings};
use vxc_benches::report::Report;
use vxc_benches::tables::{Column, SHAPES};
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
fn the_page_gets_geometric_means_and_losses_between_its_markers() -> Result<()> {
    let decoded = |table: &str, ours, theirs| {
        let times = [("default", ours), ("Vortex 0.90", theirs)];
        let outcomes = times.map(|(name, time)| ((Measure::Time(Work::Decode), name), Ok(time)));
        Standings { table: table.to_owned(), outcomes: BTreeMap::from(outcomes) }
    };
    let standings = vec![
        decoded("price_15_2", 1.0, 18.0),
        decoded("wei_38_0", 2.0, 1.0),
        decoded("random_38_0", 1.0, 100.0),
        decoded("lineitem", 1.0, 100.0),
    ];
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("README.md");
    fs::write(&path, "above\n<!-- results: start -->stale<!-- results: end -->\nbelow")?;
    Report { standings, ..Report::default() }.write_into(folder.path())?;

    let page = fs::read_to_string(path)?.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(page.starts_with("above") && page.ends_with("below") && !page.contains("stale"));
    assert!(page.contains("(2 tables) | at least 2 | 3.00 | yes |"), "{page}");
    assert!(page.contains("| default | Vortex 0.90 | Decode | `wei_38_0` 2.00 |"), "{page}");
    Ok(())
}
