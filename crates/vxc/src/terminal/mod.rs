//! What people read: messages, tables, figures and progress.
//!
//! Styles reach only a terminal, and not under `NO_COLOR`. Text from a file or an argument goes
//! through [`escaped`] on its way here.

mod aligned;
pub(crate) mod figures;
mod reporter;
mod rows;
mod table;
mod wrap;

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use console::Term;
use vortex_convert::escaped_json;
pub(crate) use vortex_convert::{escaped, steers_terminal};

pub(crate) use self::aligned::print_aligned;
pub(crate) use self::reporter::Reporter;
use self::rows::Rows;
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
    write_out(&(fitted(result, &Term::stdout()) + "\n"))
}

fn write_out(text: &str) -> Result<()> {
    Ok(anstream::stdout().write_all(text.as_bytes())?)
}

/// Writes JSON to standard output, with the controls escaped that JSON itself would let through.
pub(crate) fn print_json(value: &serde_json::Value) -> Result<()> {
    write_out(&escaped_json(&format!("{value:#}\n")))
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
