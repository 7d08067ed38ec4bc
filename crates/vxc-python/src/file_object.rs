//! Python's file objects, behind the functions that `_files.py` makes of them.

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use vortex_file::Source;

/// Reads by calling `read(offset, length)`.
pub(crate) struct PythonSource {
    pub(crate) read: Py<PyAny>,
    pub(crate) size: u64,
}

impl Source for PythonSource {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        in_python(|py| {
            let bytes = self.read.bind(py).call1((range.start, range.end - range.start))?;
            Ok(Bytes::copy_from_slice(bytes.extract()?))
        })
    }
}

/// Writes by calling `write(bytes)`, which returns how many it took.
pub(crate) struct PythonSink(pub(crate) Py<PyAny>);

impl Write for PythonSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = in_python(|py| self.0.bind(py).call1((PyBytes::new(py, bytes),))?.extract())?;
        Ok(bytes.len().min(taken))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A thread that reads ahead may outlive the interpreter.
fn in_python<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    let outcome = Python::try_attach(call).ok_or_else(|| io::Error::other("Python is exiting"))?;
    outcome.map_err(io::Error::other)
}
