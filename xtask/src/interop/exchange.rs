//! Whole tables, from us to each release and back.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::{Itertools, chain, iproduct};
use rayon::prelude::*;
use vortex_array_core::{DType, Edition, Plain};
use vortex_btrblocks::BtrBlocksCompressorBuilder;
use vortex_file::{VortexFile, WriteOptions};

use super::{Case, Trial, editions, shapes};
use crate::release::{Job, NEWEST, Preset};
use crate::synthetic::{every_type, ledger, noise, table, with_nulls};
use crate::tables;

/// Two blocks and a part of a third.
const LEN: usize = 2500;

/// The check fails without these in our files, so that tuning the compressor cannot hollow it out.
const MUST_OCCUR: [&str; 16] = [
    "fastlanes.bitpacked",
    "fastlanes.delta",
    "fastlanes.for",
    "vortex.alp",
    "vortex.alprd",
    "vortex.constant",
    "vortex.datetimeparts",
    "vortex.decimal_byte_parts",
    "vortex.decimal_byte_parts.v2",
    "vortex.dict",
    "vortex.fsst",
    "vortex.pco",
    "vortex.runend",
    "vortex.sequence",
    "vortex.sparse",
    "vortex.zstd",
];

/// Named tables. Most have one column, so that a failure points at its cause.
fn tables_of(edition: &Edition) -> Vec<(String, Plain)> {
    let roots = Plain::primitive((0..LEN).map(|row| (noise(row) as f64).sqrt()).collect());
    let roots = [("roots".to_owned(), with_nulls(&roots))];
    let columns = chain!(every_type(edition, LEN), ledger(LEN), roots, shapes::columns(LEN));
    let alone = columns.map(|(name, rows)| (name.clone(), table([(name, rows)])));
    let ledgers = [0, 1, LEN].map(|len| (format!("ledger of {len}"), table(ledger(len))));
    chain!(alone, ledgers).collect()
}

/// The oldest reader of each edition, and the newest release, read what we write. Returns the
/// distinct files.
pub(super) fn have_our_files_read(trial: &mut Trial) -> Result<Vec<PathBuf>> {
    let (mut all, mut contents) = (Vec::new(), HashSet::new());
    for (edition, oldest_reader) in editions() {
        let tables = tables_of(edition);
        let variants = iproduct!(tables, [false, true]).collect_vec().into_par_iter();
        let files = variants.map(|((name, rows), compact)| {
            OurFile::write(trial, edition, compact, &name, rows).context(name)
        });
        let files = files.collect::<Result<Vec<_>>>()?;
        let readable = files.iter().filter(|file| can_read(oldest_reader, &file.rows));
        let cases = readable.map(OurFile::case).collect_vec();
        trial.run(oldest_reader, &format!("reads our {}", edition.name()), &cases)?;
        for file in files {
            if contents.insert(fs::read(&file.path)?) {
                all.push(file);
            }
        }
    }
    let cases = all.iter().map(OurFile::case).collect_vec();
    trial.run(NEWEST, "reads each distinct one of those files", &cases)?;
    Ok(all.into_iter().map(|file| file.path).collect())
}

struct OurFile {
    name: String,
    path: PathBuf,
    rows: Plain,
}

impl OurFile {
    fn write(
        trial: &Trial,
        edition: &'static Edition,
        compact: bool,
        table_name: &str,
        rows: Plain,
    ) -> Result<Self> {
        let compressor = BtrBlocksCompressorBuilder::default();
        let (preset, compressor) =
            if compact { ("compact", compressor.compact()) } else { ("default", compressor) };
        let options = WriteOptions::new().with_edition(edition).with_compressor(compressor);
        let name = format!("{} {preset} {table_name}", edition.name());
        let path = trial.path(format!("{name}.vortex"));
        fs::write(&path, tables::write_vortex(&rows, options.with_threads(1))?)?;
        Ok(Self { name, path, rows })
    }

    fn case(&self) -> Case {
        let output = self.path.with_extension("arrow");
        let job = Job::read(&self.path, &output);
        Case { name: self.name.clone(), job, output, expected: self.rows.clone() }
    }
}

pub(super) fn ensure_coverage(files: &[PathBuf]) -> Result<()> {
    let mut missing = BTreeSet::from(MUST_OCCUR);
    for file in files {
        let columns = VortexFile::open(file)?.inspect()?.columns;
        let segments = columns.iter().flat_map(|column| &column.segments);
        for node in segments.flat_map(|segment| segment.tree.walk()) {
            missing.remove(&*node.id);
        }
    }
    ensure!(missing.is_empty(), "no file of ours has {missing:?}: add a column that leads there");
    Ok(())
}

/// We read what each of those releases writes, and the newest one under each of its presets.
pub(super) fn read_their_files(trial: &mut Trial) -> Result<()> {
    let (newest_edition, _) = editions().next_back().context("no edition has a reader")?;
    let old = editions().unique_by(|&(_, version)| version);
    let old = old.map(|(edition, version)| (edition, version, Preset::Default));
    let newest = Preset::ALL.map(|preset| (newest_edition, NEWEST, preset));
    for (edition, version, preset) in chain!(old, newest) {
        let tables =
            tables_of(edition).into_iter().filter(|(name, rows)| can_write(version, name, rows));
        let cases = tables.map(|(name, expected)| {
            let source = trial.path(format!("{name}.arrow"));
            tables::write_arrow(&expected, &source)?;
            let output = trial.path(format!("{version} {} {name}.vortex", preset.name()));
            Ok(Case { name, job: Job::write(&source, &output, preset), output, expected })
        });
        let cases = cases.collect::<Result<Vec<_>>>()?;
        trial.run(version, &format!("writes for us ({})", preset.name()), &cases)?;
    }
    Ok(())
}

/// Whether a release can convert a table to Arrow, whatever its encoding.
fn can_read(version: &str, table: &Plain) -> bool {
    table.dtype().fields().into_iter().flatten().all(|field| match &field.dtype {
        DType::Decimal(decimal, _) if decimal.precision() > 38 => version != "0.36.1",
        DType::Extension(extension) if extension.time_zone().is_some() => {
            !matches!(version, "0.36.1" | "0.42.0")
        }
        _ => true,
    })
}

/// What a release cannot read it cannot write either, and two have a further gap.
fn can_write(version: &str, name: &str, table: &Plain) -> bool {
    can_read(version, table)
        && !matches!((version, name), ("0.54.0", "i8 runs") | ("0.85.0", "map"))
}
