//! Seeded random columns of every dtype and shape. The release that the writer names has to read each.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use itertools::iproduct;
use rayon::prelude::*;
use vortex_array_core::Nullability::NonNullable;
use vortex_array_core::conformance::Column;
use vortex_array_core::{DType, Edition, ErrorKind, ExtensionType, Field, PType, TimeUnit};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::{VortexFile, WriteOptions};

use super::{Case, Trial, editions};
use crate::release::{Job, NEWEST};
use crate::synthetic::{decimal, noise, numbers, table, timestamp};
use crate::tables;

/// Writes `count` tables under each edition, and has the oldest and the newest release read them.
pub(super) fn have_random_files_read(trial: &mut Trial, count: usize) -> Result<()> {
    let seeded: Vec<_> = iproduct!(editions(), 0..count).enumerate().collect();
    let files = seeded.into_par_iter().map(|(seed, ((edition, _), _))| {
        random_file(trial, edition, seed).with_context(|| format!("seed {seed}"))
    });
    let mut by_release = BTreeMap::<_, Vec<Case>>::new();
    for (release, case) in files.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        by_release.entry(NEWEST).or_default().push(case.clone());
        by_release.entry(release).or_default().push(case);
    }
    for (release, cases) in by_release {
        trial.run(release, "reads our random tables", &cases)?;
    }
    Ok(())
}

/// The oldest release that has to read the file, unless the writer refuses the rows or promises none.
fn random_file(
    trial: &Trial,
    edition: &'static Edition,
    seed: usize,
) -> Result<Option<(&'static str, Case)>> {
    let mut dice = Dice(seed << 20);
    let mut column = Column::random(&dice.dtype(2), seed as u64);
    if let Some(decimal) = column.dtype.decimal() {
        column.bits = column.bits.min(decimal.range().signed_bits() - 1);
    }
    // Some faults of the releases show only beside a second column.
    let row_numbers = numbers(PType::U32, column.len, |row| row as u32);
    let rows = table([(dice.pick(&["row", "x"]).into(), row_numbers), ("x".into(), column.rows())]);

    let compressor = BtrBlocksCompressorBuilder::default();
    let options = WriteOptions::new()
        .with_edition(edition)
        .with_compressor(if dice.pick(&[false, false, true]) {
            compressor.compact()
        } else {
            compressor
        })
        .with_chunk_rows(dice.pick(&[1000, 1 << 16, 1 << 16]))
        .with_threads(1);
    let mut bytes = Vec::new();
    let written = options.writer(&mut bytes, rows.dtype().clone()).and_then(|mut writer| {
        writer.write(&rows)?;
        writer.finish()
    });
    let summary = match written {
        Err(error) if error.kind() == ErrorKind::NotPermitted => return Ok(None),
        written => written?,
    };
    let path = trial.path(format!("random {seed}.vortex"));
    fs::write(&path, bytes)?;
    // These have the stored names, which the releases give too.
    let expected = tables::read_vortex(&VortexFile::open(&path)?)?;
    ensure!(expected.scalars().eq(rows.scalars()), "we read other values than {column:?}");

    let name = format!("{} seed {seed} {} {:?}", edition.name(), column.dtype, column.shape);
    let output = path.with_extension("arrow");
    let case = Case { name, job: Job::read(&path, &output), output, expected };
    let release = summary.requirement.release.filter(|_| summary.beyond_precision.is_empty());
    Ok(release.map(|release| (release, case)))
}

/// The position in a stream of [`noise`].
struct Dice(usize);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0 += 1;
        choices[noise(self.0) as usize % choices.len()].clone()
    }

    /// Any dtype with at most `depth` levels of nesting.
    fn dtype(&mut self, depth: usize) -> DType {
        let nests = depth > 0 && self.pick(&[false, false, false, true]);
        let dtype = if nests { self.nested(depth - 1) } else { self.leaf() };
        dtype.with_nullability(self.pick(&[false, true]).into())
    }

    fn nested(&mut self, depth: usize) -> DType {
        let (inner, other) = (self.dtype(depth), self.dtype(depth));
        let fields =
            [Field::new("a", inner.clone()), Field::new(self.pick(&["a", "b", ""]), other)];
        let choices = [
            DType::List(inner.clone().into(), NonNullable),
            DType::FixedSizeList(inner.clone().into(), self.pick(&[1, 3]), NonNullable),
            DType::Struct(fields.into(), NonNullable),
            DType::map(DType::Utf8(NonNullable), inner, false, NonNullable),
        ];
        self.pick(&choices)
    }

    fn leaf(&mut self) -> DType {
        use TimeUnit::{Days, Microseconds, Milliseconds, Nanoseconds, Seconds};
        let unit = self.pick(&[Seconds, Milliseconds, Microseconds, Nanoseconds]);
        let zone =
            self.pick(&[None, None, Some("UTC"), Some("+00:00"), Some("Asia/Tokyo"), Some("Z")]);
        let precision = self.pick(&[1, 3, 9, 18, 19, 38, 38, 39, 76]);
        let decimal = decimal(precision, self.pick(&[0, 1, precision as i8, -3]));
        let uuid = DType::FixedSizeList(DType::from(PType::U8).into(), 16, NonNullable);
        let rare = [
            DType::Null,
            ExtensionType::date(self.pick(&[Days, Milliseconds]), NonNullable).into(),
            ExtensionType::time(unit, NonNullable).into(),
            ExtensionType::new(ExtensionType::UUID, uuid, &[]).into(),
        ];
        let choices = [
            DType::Bool(NonNullable),
            self.pick(&PType::SIGNED).into(),
            self.pick(&PType::UNSIGNED).into(),
            self.pick(&[PType::F16, PType::F32, PType::F64]).into(),
            decimal.clone(),
            decimal,
            self.pick(&[DType::Utf8(NonNullable), DType::Binary(NonNullable)]),
            timestamp(unit, zone),
            self.pick(&rare),
        ];
        self.pick(&choices)
    }
}
