//! What people read: messages, tables, figures and progress.
//!
//! Styles reach only a terminal, and not under `NO_COLOR`. Text from a file or an argument goes
//! through [`escaped`] on its way here.

mod aligned;
pub(crate) mod figures;
mod rows;
mod stdout;
mod table;
mod wrap;

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use vortex_convert::escaped_json;
pub(crate) use vortex_convert::{escaped, steers_terminal};

pub(crate) use self::aligned::aligned_sink;
use self::rows::Rows;
use self::stdout::mark_closed;
pub(crate) use self::stdout::{RawStdout, is_closed_stdout};
pub(crate) use self::table::{Align, Table};
use self::wrap::{room_in, wrapped};

pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const ACCENT: Style = AnsiColor::Cyan.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();

/// The columns of standard output, if it is a terminal.
pub(crate) fn room() -> Option<usize> {
    room_in(&Term::stdout())
}

/// Text as it is for a pipe, and with its lines broken between words for a terminal.
fn fitted(text: impl Display, stream: &Term) -> String {
    let text = text.to_string();
    room_in(stream).map_or_else(|| text.clone(), |room| wrapped(&text, room))
}

/// Writes a result to standard output.
pub(crate) fn print(result: impl Display) -> Result<()> {
    print_as_is(&fitted(result, &Term::stdout()))
}

fn print_as_is(result: &str) -> Result<()> {
    Ok(anstream::stdout().write_all(format!("{result}\n").as_bytes()).map_err(mark_closed)?)
}

/// Writes JSON to standard output, with the controls escaped that JSON itself would let through.
pub(crate) fn print_json(value: &serde_json::Value) -> Result<()> {
    print_as_is(&escaped_json(&format!("{value:#}")))
}

/// Writes to standard error. If that is closed, there is nobody left to tell.
pub(crate) fn report(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{}", fitted(text, &Term::stderr()));
}

pub(crate) fn error(message: impl Display) {
    labelled(AnsiColor::Red, "error", message);
}

pub(crate) fn warning(message: impl Display) {
    labelled(AnsiColor::Yellow, "warning", message);
}

pub(crate) fn hint(message: impl Display) {
    labelled(AnsiColor::Cyan, "hint", message);
}

fn labelled(colour: AnsiColor, label: &str, message: impl Display) {
    let style = colour.on_default().bold();
    report(format_args!("{style}{label}:{style:#} {}", escaped(message)));
}

/// A count of rows, drawn only if standard error is a terminal, and gone once it is dropped.
pub(crate) fn progress(rows: Option<u64>, quiet: bool) -> Result<ProgressBar> {
    if quiet {
        return Ok(ProgressBar::hidden());
    }
    let (bar, template) = match rows {
        Some(rows) => {
            (ProgressBar::new(rows), "{bar:30} {human_pos} of {human_len} rows, {eta} left")
        }
        None => (ProgressBar::no_length(), "{human_pos} rows, {elapsed}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

/// Like [`progress`], for the bytes of some files.
pub(crate) fn file_progress(files: usize, bytes: u64, quiet: bool) -> Result<ProgressBar> {
    let style =
        ProgressStyle::with_template("{bar:30} {bytes} of {total_bytes} in {msg}, {eta} left")?;
    let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(bytes) };
    Ok(bar.with_style(style).with_message(figures::counted(files as u64, "file")))
}
