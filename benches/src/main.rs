//! The program behind `cargo xtask bench`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::RangedU64ValueParser;
use vxc_benches::contestants::{Contestant, Upstream, lineup};
use vxc_benches::files::{Cost, Growth, Lookup, Threads};
use vxc_benches::race::Standings;
use vxc_benches::report::Report;
use vxc_benches::settle_allocator;
use vxc_benches::tables::{SHAPES, Shape, Table, tpch};

/// Measures vxc beside upstream Vortex, Parquet and a plain copy.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Parquet files to measure as well, which get means of their own
    files: Vec<PathBuf>,
    /// Rows of each table, at most. The figures of whole files use ten times as many
    #[arg(long, default_value_t = 1 << 20, value_parser = positive())]
    rows: usize,
    /// Only the generated tables whose names contain one of these. `none` leaves only the files
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    tables: Vec<String>,
    /// Turns of each contestant, of which the best counts
    #[arg(long, default_value_t = 3, value_parser = positive())]
    repeats: usize,
    /// Leave out upstream Vortex, whose first build is long
    #[arg(long)]
    no_upstream: bool,
    /// Build upstream Vortex in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "no_upstream")]
    upstream_target: Option<PathBuf>,
    /// Leave out the figures of whole files
    #[arg(long)]
    no_whole_files: bool,
    /// Write the results into benches/README.md and benches/chart.svg
    #[arg(long)]
    write: bool,
    /// Print only the time and memory to write and read one file
    #[arg(long, hide = true)]
    cost_only: bool,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u64::from(u32::MAX))
}

impl Options {
    fn wants(&self, table: &str) -> bool {
        self.tables.is_empty() || self.tables.iter().any(|part| table.contains(part))
    }

    fn shapes(&self) -> impl Iterator<Item = &'static Shape> {
        SHAPES.iter().filter(|shape| self.wants(shape.name))
    }

    /// Each table is generated when its turn comes.
    fn generated(&self) -> impl Iterator<Item = Table> {
        let lineitem = self.wants("lineitem").then_some(tpch::lineitem as fn(_) -> _);
        let orders = self.wants("orders").then_some(tpch::orders as fn(_) -> _);
        let tpch = lineitem.into_iter().chain(orders).map(|generate| generate(self.rows));
        self.shapes().map(|shape| shape.table(self.rows)).chain(tpch)
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    settle_allocator();
    if options.cost_only {
        println!("{}", Cost::measure(shape("wei_38_0")?, options.rows)?);
        return Ok(());
    }
    let files = options.files.iter().map(|path| Table::from_parquet(path, options.rows));
    let files = files.collect::<Result<Vec<_>>>()?;
    let upstream =
        (!options.no_upstream).then(|| Upstream::start(options.upstream_target.as_deref()));
    let mut report = race(&options, files, lineup(upstream.transpose()?)?)?;
    if !options.no_whole_files {
        measure_whole_files(&options, &mut report)?;
    }
    println!("{}", report.to_markdown());
    if options.write {
        report.write_into(Path::new(env!("CARGO_MANIFEST_DIR")))?;
    }
    Ok(())
}

fn race(
    options: &Options,
    files: Vec<Table>,
    mut contestants: Vec<Box<dyn Contestant>>,
) -> Result<Report> {
    let &Options { rows, repeats, .. } = options;
    let file_count = files.len();
    let standings = options.generated().chain(files).map(|table| {
        eprintln!("measuring {}", table.name.escape_debug());
        Standings::race(&table, &mut contestants, repeats)
    });
    let standings = standings.collect::<Result<Vec<_>>>()?;
    ensure!(!standings.is_empty(), "no table's name contains any of {:?}", options.tables);
    let contestants = contestants.iter().map(|contestant| contestant.name()).collect();
    Ok(Report { rows, repeats, contestants, standings, file_count, ..Report::default() })
}

fn measure_whole_files(options: &Options, report: &mut Report) -> Result<()> {
    let &Options { rows, repeats, .. } = options;
    eprintln!("measuring whole files");
    for shape in options.shapes() {
        report.lookups.push(Lookup::measure(shape, 10 * rows, repeats)?);
    }
    if options.wants("lineitem") {
        report.threads = Some(Threads::measure(&tpch::lineitem(rows), repeats)?);
    }
    report.growth = Some(Growth::measure(rows, repeats)?);
    Ok(())
}

fn shape(name: &str) -> Result<&'static Shape> {
    Shape::named(name).with_context(|| format!("no shape is called {name}"))
}
