//! Shows how a job goes.

use std::any::Any;
use std::io;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use vortex_array_core::Error;
use vortex_convert::{Monitor, Work};

use super::figures::counted;
use crate::interrupt;

/// Prints warnings, and draws progress if standard error is a terminal.
pub(crate) struct Reporter {
    shows_progress: bool,
    bar: Mutex<ProgressBar>,
}

impl Reporter {
    pub(crate) fn new(shows_progress: bool) -> Self {
        Self { shows_progress, bar: ProgressBar::hidden().into() }
    }
}

impl Monitor for Reporter {
    fn warn(&self, message: &str) {
        self.bar.lock().suspend(|| super::warning(message));
    }

    fn fail(&self, error: &Error) {
        self.bar.lock().suspend(|| super::error(error));
    }

    fn start(&self, work: Work) {
        if !self.shows_progress {
            return;
        }
        let (bar, template) = match work {
            Work::Rows(Some(rows)) => {
                (ProgressBar::new(rows), "{bar:30} {human_pos} of {human_len} rows, {eta} left")
            }
            Work::Rows(None) => (ProgressBar::no_length(), "{human_pos} rows, {elapsed}"),
            Work::Files { count, bytes } => (
                ProgressBar::new(bytes).with_message(counted(count as u64, "file")),
                "{bar:30} {bytes} of {total_bytes} in {msg}, {eta} left",
            ),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        *self.bar.lock() = bar.with_style(style);
    }

    fn advance(&self, amount: u64) {
        self.bar.lock().inc(amount);
    }

    fn finish(&self) {
        self.bar.lock().finish_and_clear();
    }

    fn should_stop(&self) -> bool {
        interrupt::is_pending()
    }

    fn defer_exit(&self) -> io::Result<Box<dyn Any + Send>> {
        Ok(Box::new(interrupt::defer()?))
    }
}
