//! TPC-H queries 1 and 6 at scale 1: Vortex in a prepared session, and zstd Parquet in a plain one.
//!
//! `cargo bench -p vortex-datafusion` prints a Markdown table of the best of several runs.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/sql/tpch/workload.rs"]
mod workload;

use std::error::Error;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use vortex_datafusion::VortexTable;
use vortex_file::WriteOptions;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 5;

fn write_lineitem(vortex: &Path, parquet: &Path) -> Result<()> {
    let batches = workload::table("lineitem", 1.0);
    let zstd =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::try_new(3)?));
    let mut parquet =
        ArrowWriter::try_new(File::create(parquet)?, batches.schema(), Some(zstd.build()))?;
    let mut vortex = WriteOptions::new().create(vortex, batches.schema())?;
    for batch in batches {
        let batch = batch?;
        vortex.write_batch(&batch)?;
        parquet.write(&batch)?;
    }
    vortex.finish()?;
    parquet.close()?;
    Ok(())
}

/// The time on the clock and on the processors, from the text to the last row.
async fn time(context: &SessionContext, query: &str) -> Result<[Duration; 2]> {
    let (clock, processors) = (Instant::now(), ProcessTime::now());
    context.sql(query).await?.collect().await?;
    Ok([clock.elapsed(), processors.elapsed()])
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [vortex, parquet] =
        ["lineitem.vortex", "lineitem.parquet"].map(|name| folder.path().join(name));
    write_lineitem(&vortex, &parquet)?;

    let ours = SessionContext::new();
    vortex_datafusion::prepare(&ours)?;
    ours.register_table("lineitem", Arc::new(VortexTable::open(vortex).await?))?;
    // With floats for constants, query 6 would have another answer.
    let exact = SessionConfig::new().set_bool("datafusion.sql_parser.parse_float_as_decimal", true);
    let theirs = SessionContext::new_with_config(exact);
    theirs
        .register_parquet("lineitem", parquet.to_string_lossy(), ParquetReadOptions::new())
        .await?;

    println!("| Query | Time | Vortex | zstd Parquet | Times as fast |\n|---|---|--:|--:|--:|");
    for number in [1, 6] {
        let (query, mut best) = (workload::query(number), [[Duration::MAX; 2]; 2]);
        for _ in 0..RUNS {
            for (best, context) in best.iter_mut().zip([&ours, &theirs]) {
                let times = time(context, &query).await?;
                *best = [0, 1].map(|kind| best[kind].min(times[kind]));
            }
        }
        for (kind, name) in ["clock", "CPU"].into_iter().enumerate() {
            let [ours, theirs] = best.map(|times| times[kind].as_secs_f64() * 1e3);
            println!(
                "| {number} | {name} | {ours:.0} ms | {theirs:.0} ms | {:.2} |",
                theirs / ours
            );
        }
    }
    Ok(())
}
