//! Where bytes go: a file that a failure or a stop leaves as it was, or standard output.

use std::any::Any;
use std::fs::File;
use std::io::{self, IoSlice, Write};

use vortex_dataset::{Location, Output};

use crate::Converter;
use crate::error::{Context, Result};
use crate::formats::is_standard_stream;

/// How an error in writing starts.
pub(crate) fn cannot_write(location: &Location) -> String {
    match is_standard_stream(location) {
        true => "cannot write to standard output".to_owned(),
        false => format!("cannot write {location}"),
    }
}

impl Converter {
    /// Has `fill` write a file, and commits it unless the job was stopped first.
    pub(crate) fn write_whole<T>(
        &self,
        target: &Location,
        create: impl FnOnce() -> Result<Output>,
        fill: impl FnOnce(&mut Output) -> Result<T>,
        commit: impl FnOnce(Output) -> Result<()>,
    ) -> Result<T> {
        // Declared first, so that it outlasts the cleanup of the output.
        let mut _guard: Option<Box<dyn Any + Send>> = Some(self.monitor.defer_exit()?);
        let mut output = create().with_context(|| cannot_write(target))?;
        if !output.needs_cleanup() {
            _guard = None;
        }
        let written = fill(&mut output)?;
        output.sync().with_context(|| cannot_write(target))?;
        let _guard = self.monitor.defer_exit()?;
        self.check_stop()?;
        commit(output).with_context(|| cannot_write(target)).map(|()| written)
    }
}

/// Standard output without its line buffer, which would search all bytes for line ends.
pub(super) struct Stdout {
    file: File,
    /// Whether its reader has gone.
    pub(super) is_closed: bool,
}

impl Stdout {
    pub(super) fn open() -> io::Result<Self> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
        Ok(Self { file: handle?.into(), is_closed: false })
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        let written = self.file.write_vectored(pieces);
        written.inspect_err(|error| self.is_closed = error.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
