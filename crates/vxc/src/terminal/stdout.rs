//! Standard output for rows, which their writers buffer themselves.

use std::fs::File;
use std::io::{self, Write};
use std::{error, fmt};

/// Standard output without the line buffer, which would search all bytes for line ends.
pub(crate) struct RawStdout(File);

impl RawStdout {
    pub(crate) fn open() -> io::Result<Self> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
        Ok(Self(handle?.into()))
    }
}

impl Write for RawStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(mark_closed)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The reader of standard output has gone, which unlike another broken pipe is no failure.
#[derive(Debug)]
struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl error::Error for Closed {}

/// Marks an error of standard output for [`is_closed_stdout`].
pub(super) fn mark_closed(error: io::Error) -> io::Error {
    match error.kind() {
        kind @ io::ErrorKind::BrokenPipe => io::Error::new(kind, Closed),
        _ => error,
    }
}

pub(crate) fn is_closed_stdout(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref());
    causes.any(|cause| cause.is::<Closed>())
}
