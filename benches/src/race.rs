//! Checks every contestant on a table, and times those that are right.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use arrow_array::{ArrayRef, BooleanArray, StringArray};
use num_bigint::BigInt;

use crate::contestants::{Contestant, copy};
use crate::tables::{Column, Table, unscaled};
use crate::work::{TAKEN_ROWS, Work, rows_to_take};

const SHORT_PASS: Duration = Duration::from_millis(20);

/// What is reported of each contestant. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// Bytes a row.
    Size,
    /// Nanoseconds a row, or for a take, a row taken.
    Time(Work),
}

impl Measure {
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        [Self::Size].into_iter().chain(Work::ALL.map(Self::Time))
    }

    pub(crate) fn name(self) -> String {
        match self {
            Self::Size => "Size".to_owned(),
            Self::Time(work) => format!("{work:?}"),
        }
    }
}

/// Why a contestant has no figure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its output differs from the right one.
    Wrong,
    /// It gave this error, or no value.
    Refused(String),
}

/// A figure, or why there is none.
pub type Outcome<T = f64> = Result<T, Fault>;

/// The figures of one table.
pub struct Standings {
    /// The table's name.
    pub table: String,
    /// The figures by measure and contestant. Work that does not apply is absent.
    pub outcomes: BTreeMap<(Measure, &'static str), Outcome>,
}

impl Standings {
    /// Races the contestants on each column, and adds the columns up.
    ///
    /// # Errors
    ///
    /// If the right answers cannot be worked out. What a contestant gets wrong is a [`Fault`].
    pub fn race(
        table: &Table,
        contestants: &mut [Box<dyn Contestant>],
        repeats: usize,
    ) -> Result<Self> {
        let mut standings = Self { table: table.name.clone(), outcomes: BTreeMap::new() };
        for column in table.columns() {
            let sizes: Vec<_> =
                contestants.iter_mut().map(|entry| entry.load(&column).map_err(refused)).collect();
            for work in column.works() {
                let rows = match work {
                    Work::Take => column.chunks.len() * TAKEN_ROWS,
                    _ => table.rows(),
                };
                let mut lanes = check(contestants, &sizes, work, &expected(&column, work)?);
                (0..repeats).for_each(|_| lanes.iter_mut().for_each(|lane| lane.time(work)));
                for Lane { contestant, size, best } in lanes {
                    if work == Work::Compress {
                        let size = best.clone().map(|_| size as f64 / rows as f64);
                        standings.add(Measure::Size, contestant.name(), size);
                    }
                    let time = best.map(|best| best.as_nanos() as f64 / rows as f64);
                    standings.add(Measure::Time(work), contestant.name(), time);
                }
            }
        }
        Ok(standings)
    }

    /// The figure of a contestant that took part and was right.
    pub fn figure(&self, measure: Measure, contestant: &'static str) -> Option<f64> {
        self.outcomes.get(&(measure, contestant))?.as_ref().ok().copied()
    }

    fn add(&mut self, measure: Measure, contestant: &'static str, column: Outcome) {
        let total = self.outcomes.entry((measure, contestant)).or_insert(Ok(0.0));
        *total = total.clone().and_then(|total| Ok(total + column?));
    }
}

/// One contestant at one work on one column.
struct Lane<'a> {
    contestant: &'a mut dyn Contestant,
    size: u64,
    best: Outcome<Duration>,
}

impl Lane<'_> {
    /// Takes a turn. A short pass is repeated, as its time would otherwise depend on what the
    /// contestant before left in the caches.
    fn time(&mut self, work: Work) {
        for _ in 0..3 {
            let Ok(best) = self.best else { return };
            self.best = self.contestant.time(work).map(|time| time.min(best)).map_err(refused);
            if self.best.as_ref().is_ok_and(|&best| best > SHORT_PASS) {
                return;
            }
        }
    }
}

/// A lane for each contestant, holding its fault if it has one.
fn check<'a>(
    contestants: &'a mut [Box<dyn Contestant>],
    sizes: &[Outcome<u64>],
    work: Work,
    expected: &[ArrayRef],
) -> Vec<Lane<'a>> {
    let lanes = contestants.iter_mut().zip(sizes).map(|(contestant, size)| {
        let best = size.clone().and_then(|_| match contestant.answers(work).map_err(refused)? {
            answers if answers == expected => Ok(Duration::MAX),
            answers if work == Work::Sum && answers.iter().any(|sum| sum.is_null(0)) => {
                Err(Fault::Refused("the sum is null".to_owned()))
            }
            _ => Err(Fault::Wrong),
        });
        Lane { contestant: contestant.as_mut(), size: size.clone().unwrap_or(0), best }
    });
    lanes.collect()
}

fn refused(error: anyhow::Error) -> Fault {
    Fault::Refused(format!("{error:#}"))
}

/// The right answers, from Arrow and big integers alone.
fn expected(column: &Column, work: Work) -> Result<Vec<ArrayRef>> {
    let answer = |chunk: &ArrayRef| match work {
        Work::Compress | Work::Decode => Ok(chunk.clone()),
        Work::Take => copy::take(chunk, &rows_to_take(chunk.len())),
        Work::Filter => {
            let below = unscaled(chunk).into_iter().map(|value| Some(value? < column.median?));
            Ok(Arc::new(below.collect::<BooleanArray>()) as ArrayRef)
        }
        Work::Sum => {
            let values = unscaled(chunk).into_iter().flatten();
            let total: BigInt =
                values.map(|value| BigInt::from_signed_bytes_le(&value.to_le_bytes())).sum();
            Ok(Arc::new(StringArray::from(vec![total.to_string()])) as ArrayRef)
        }
    };
    column.chunks.iter().map(answer).collect()
}
