//! Upstream Vortex as a contestant, in a process of its own that the harness drives.
//!
//! The two sides use different versions of Arrow, so columns and answers travel in one Arrow IPC
//! file, named by the only argument. Each line of standard input is a request, and is answered by
//! a line of `ok NUMBER` or `error MESSAGE`:
//!
//! | Request | Effect | Number |
//! |---|---|---|
//! | `load [MEDIAN]` | reads the column from the file | its compressed bytes |
//! | `answer WORK` | writes the output for each chunk to the file | the chunks |
//! | `time WORK` | does the work once | nanoseconds |

mod column;
#[path = "../../src/work.rs"]
mod work;

use std::fs::File;
use std::io::stdin;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use mimalloc::MiMalloc;

use crate::column::Column;
use crate::work::Work;

/// The allocator that upstream's README recommends.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> Result<()> {
    let file = PathBuf::from(std::env::args_os().nth(1).context("run `cargo xtask bench`")?);
    let mut column = None;
    for request in stdin().lines() {
        let request = request?;
        let reply = catch_unwind(AssertUnwindSafe(|| serve(&request, &file, &mut column)));
        match reply.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
            Ok(number) => println!("ok {number}"),
            Err(error) => println!("error {}", error.to_string().lines().next().unwrap_or("")),
        }
    }
    Ok(())
}

fn serve(request: &str, file: &Path, column: &mut Option<Column>) -> Result<u128> {
    let mut words = request.split_whitespace();
    let (verb, argument) = (words.next(), words.next());
    if verb == Some("load") {
        let reader = StreamReader::try_new_buffered(File::open(file)?, None)?;
        let field = reader.schema().field(0).clone();
        let chunks = reader.map(|batch| Ok(batch?.column(0).clone())).collect::<Result<_>>()?;
        return Ok(column.insert(Column::load(field, chunks, argument)?).size()? as u128);
    }
    let column = column.as_mut().context("no column is loaded")?;
    let work = Work::ALL.into_iter().find(|work| argument == Some(&format!("{work:?}")));
    match (verb, work) {
        (Some("answer"), Some(work)) => write(&column.answers(work)?, file),
        (Some("time"), Some(work)) => Ok(column.time(work)?.as_nanos()),
        _ => bail!("unknown request {request:?}"),
    }
}

fn write(answers: &[ArrayRef], file: &Path) -> Result<u128> {
    let batch = |answer: &ArrayRef| {
        RecordBatch::try_from_iter_with_nullable([("answer", answer.clone(), true)])
    };
    let schema = batch(answers.first().context("no chunks")?)?.schema();
    let mut writer = StreamWriter::try_new_buffered(File::create(file)?, &schema)?;
    answers.iter().try_for_each(|answer| writer.write(&batch(answer)?))?;
    writer.finish()?;
    Ok(answers.len() as u128)
}
