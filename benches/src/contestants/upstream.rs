//! Upstream Vortex, through the program in `upstream/`, which describes the requests.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::Schema;
use tempfile::{NamedTempFile, TempPath};

use super::{Contestant, UPSTREAM};
use crate::tables::Column;
use crate::work::Work;

/// A running copy of upstream, which waits while the others are timed.
pub struct Upstream {
    process: Child,
    replies: BufReader<ChildStdout>,
    exchange: TempPath,
}

impl Upstream {
    /// Builds upstream, in `target_dir` if there is one, and starts it.
    ///
    /// # Errors
    ///
    /// If it does not build or start.
    pub fn start(target_dir: Option<&Path>) -> Result<Self> {
        let cargo = |verb| {
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args([verb, "--release", "--manifest-path"]);
            cargo.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/upstream/Cargo.toml"));
            cargo.envs(target_dir.map(|folder| ("CARGO_TARGET_DIR", folder)));
            cargo
        };
        let built = cargo("build").status()?.success();
        ensure!(built, "upstream Vortex did not build; --no-upstream leaves it out");
        let exchange = NamedTempFile::new()?.into_temp_path();
        let mut run = cargo("run");
        run.arg("--quiet").arg(&exchange).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = run.spawn()?;
        let replies = BufReader::new(process.stdout.take().context("no pipe from upstream")?);
        Ok(Self { process, replies, exchange })
    }

    fn ask(&mut self, request: &str) -> Result<u64> {
        writeln!(self.process.stdin.as_ref().context("no pipe to upstream")?, "{request}")?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        match reply.trim_end().split_once(' ') {
            Some(("ok", number)) => Ok(number.parse()?),
            Some((_, message)) => bail!("{message}"),
            None => bail!("its process ended"),
        }
    }
}

impl Drop for Upstream {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.process.wait().ok();
    }
}

impl Contestant for Upstream {
    fn name(&self) -> &'static str {
        UPSTREAM
    }

    fn load(&mut self, column: &Column) -> Result<u64> {
        let schema = Arc::new(Schema::new([column.field.clone()]));
        let mut writer = StreamWriter::try_new_buffered(File::create(&self.exchange)?, &schema)?;
        for chunk in &column.chunks {
            writer.write(&RecordBatch::try_new(schema.clone(), vec![chunk.clone()])?)?;
        }
        writer.finish()?;
        let median = column.median.map(|median| median.to_string()).unwrap_or_default();
        self.ask(&format!("load {median}"))
    }

    fn answers(&mut self, work: Work) -> Result<Vec<ArrayRef>> {
        self.ask(&format!("answer {work:?}"))?;
        let reader = StreamReader::try_new_buffered(File::open(&self.exchange)?, None)?;
        reader.map(|batch| Ok(batch?.column(0).clone())).collect()
    }

    fn time(&mut self, work: Work) -> Result<Duration> {
        self.ask(&format!("time {work:?}")).map(Duration::from_nanos)
    }
}
