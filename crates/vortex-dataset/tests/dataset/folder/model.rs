//! Random writes, reruns, changes of sources and kills, against a model.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use vortex_array_core::Result;
use vortex_dataset::{Location, TreeOptions};

use super::{convert, finish, partition, put, rows, total, writer};
use crate::support::Lake;

/// A source of rows. The first two are folders of files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Folder(usize),
    Named(usize),
    Unnamed,
    Added(usize),
}

#[derive(Clone, Copy, Debug)]
enum Failure {
    /// The call of this number fails, and all later ones: the process is gone.
    Kill(usize),
    /// Only that call fails, before or after it takes effect.
    Once(usize, bool),
}

#[derive(Clone, Debug)]
enum Step {
    /// Writes or removes one of the files of a folder.
    Change { folder: usize, file: i64, exists: bool },
    Write {
        source: Source,
        as_tree: bool,
        overwrite: bool,
        keys: Vec<i64>,
        failure: Option<Failure>,
    },
}

fn any_step() -> impl Strategy<Value = Step> {
    let source = prop_oneof![
        4 => (0..2_usize).prop_map(Source::Folder),
        2 => (0..2_usize).prop_map(Source::Named),
        1 => Just(Source::Unnamed),
        1 => Just(Source::Added(0)),
    ];
    let failure = prop_oneof![
        (3..24_usize).prop_map(Failure::Kill),
        (3..24_usize, any::<bool>()).prop_map(|(call, after)| Failure::Once(call, after)),
    ];
    let keys = prop::collection::vec(0..4_i64, 0..4);
    let write = (source, any::<bool>(), prop::bool::weighted(0.1), keys, prop::option::of(failure));
    prop_oneof![
        1 => (0..2_usize, 1..5_i64, prop::bool::weighted(0.7))
            .prop_map(|(folder, file, exists)| Step::Change { folder, file, exists }),
        2 => write.prop_map(|(source, as_tree, overwrite, keys, failure)| {
            Step::Write { source, as_tree, overwrite, keys, failure }
        }),
    ]
}

fn failing(folder: &Location, failure: Option<Failure>) -> Location {
    let calls = AtomicUsize::new(0);
    folder.clone().with_interceptor(move |_, _, proceed| {
        let failed = Err(io::ErrorKind::ConnectionAborted.into());
        match (failure, calls.fetch_add(1, Ordering::Relaxed)) {
            (Some(Failure::Kill(first)), call) if call >= first => failed,
            (Some(Failure::Once(only, false)), call) if call == only => failed,
            (Some(Failure::Once(only, true)), call) if call == only => proceed().and(failed),
            _ => proceed(),
        }
    })
}

struct Model {
    root: Location,
    /// The value in each file of the two folders.
    files: [BTreeMap<i64, i64>; 2],
    /// What each source has in the output.
    totals: BTreeMap<Source, i64>,
    values: u32,
}

impl Model {
    /// No sum of some values equals another, so a total tells which rows were counted.
    fn new_value(&mut self, key: i64) -> i64 {
        self.values += 1;
        10 * (1 << self.values) + key
    }

    fn change(&mut self, folder: usize, file: i64, exists: bool) {
        let location =
            self.root.join(&format!("in{folder}/k={}/{folder}{file}.csv", file % 3)).unwrap();
        if exists {
            let value = self.new_value(i64::from(self.values % 3));
            // Another size, as two writes can fall into one tick of the clock.
            put(&location, &format!("{value:0width$}", width = self.values as usize + 20));
            self.files[folder].insert(file, value);
        } else {
            location.remove().unwrap();
            self.files[folder].remove(&file);
        }
    }

    fn write(
        &mut self,
        source: Source,
        as_tree: bool,
        overwrite: bool,
        keys: &[i64],
        failure: Option<Failure>,
    ) {
        let source = if let Source::Added(_) = source {
            Source::Added(self.totals.len() + self.values as usize)
        } else {
            source
        };
        let pairs: Vec<_> = keys.iter().map(|&key| (key, self.new_value(key))).collect();
        let (root, batch) = (self.root.clone(), rows(&pairs));
        let run = |out: &Location| -> Result<()> {
            let writer = || writer(out, &batch, &["k"]).with_overwrite(overwrite);
            let input = |folder| root.join(&format!("in{folder}")).unwrap();
            let options = TreeOptions { overwrite, ..Default::default() };
            match source {
                Source::Folder(folder) if as_tree => {
                    convert(&input(folder), out, &options).map(drop)
                }
                Source::Folder(folder) => partition(&input(folder), out, overwrite),
                Source::Named(name) => {
                    finish(writer().with_file_name(format!("n{name}.vortex")), &batch)
                }
                Source::Unnamed => finish(writer(), &batch),
                Source::Added(_) => finish(writer().adding(), &batch),
            }
        };
        let out = root.join("out").unwrap();
        if source == Source::Unnamed && !overwrite && !self.totals.is_empty() {
            return assert!(run(&out).is_err());
        }
        let before = self.total();
        if overwrite {
            self.totals.clear();
        }
        let sum = match source {
            Source::Folder(folder) => self.files[folder].values().sum(),
            _ => pairs.iter().map(|(_, value)| value).sum(),
        };
        self.totals.insert(source, sum);
        if run(&failing(&out, failure)).is_ok() {
            return;
        }
        assert!(failure.is_some(), "{:?}", run(&out));
        // A reader gets the total before, the total after, or an error. An addition never spoils it.
        let seen = total(&out).ok();
        let possible = BTreeSet::from([before, self.total(), None]);
        assert!(possible.contains(&seen), "{seen:?} is none of {possible:?}");
        let is_addition = matches!(source, Source::Added(_));
        assert!(seen.is_some() || before.is_none() || !is_addition || overwrite);
        if seen != self.total() || !is_addition && source != Source::Unnamed {
            run(&out).unwrap();
        }
    }

    fn total(&self) -> Option<i64> {
        (!self.totals.is_empty()).then(|| self.totals.values().sum())
    }
}

fn check_against_model(cases: u32, root: impl Fn(usize) -> Location) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let runs = AtomicUsize::new(0);
    let outcome = TestRunner::new(config).run(&prop::collection::vec(any_step(), 6..16), |steps| {
        let root = root(runs.fetch_add(1, Ordering::Relaxed));
        let mut model =
            Model { root, files: Default::default(), totals: BTreeMap::new(), values: 0 };
        (0..2).for_each(|folder| model.change(folder, 0, true));
        for step in steps {
            match step {
                Step::Change { folder, file, exists } => model.change(folder, file, exists),
                Step::Write { source, as_tree, overwrite, keys, failure } => {
                    model.write(source, as_tree, overwrite, &keys, failure);
                    assert_eq!(
                        total(&model.root.join("out").unwrap()).unwrap(),
                        model.total().unwrap()
                    );
                }
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_folder_on_disk_follows_the_model() {
    let lake = Lake::new();
    check_against_model(32, |run| lake.at(&run.to_string()));
}

#[cfg(feature = "object-store")]
#[test]
#[ignore = "needs MinIO"]
fn a_folder_in_a_bucket_follows_the_model() {
    let minio = crate::minio::Minio::start();
    check_against_model(12, |run| minio.at(&run.to_string()));
}
