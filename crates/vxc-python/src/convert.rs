//! What the command's `compress` and `verify` do.

use std::sync::mpsc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use vortex_array_core::{Error, Result};
use vortex_convert::{
    ConvertOptions, Converter, InputOptions, Monitor, VerifyOptions, VortexOptions,
};

use crate::dataset::{Types, parse_as_of, parse_types};
use crate::location::Location;
use crate::work::{Interrupt, threads};
use crate::write::{Storage, Warnings};

/// How a source is read: the command's flags, the types of columns, and the version of a table.
#[derive(FromPyObject)]
pub(crate) struct Reading {
    flags: Vec<String>,
    types: Types,
    as_of: Option<String>,
}

impl Reading {
    fn input_options(&self) -> PyResult<InputOptions> {
        let options = vxc::input_options(self.flags.clone())
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(InputOptions { types: parse_types(&self.types)?.into_iter().collect(), ..options })
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(Converter) -> Result<T> + Send + 'static,
    ) -> PyResult<(T, Warnings)> {
        let (interrupt, (sender, warnings)) = (Interrupt::default(), mpsc::channel());
        let converter = Converter::new()
            .with_threads(threads(py)?)
            .with_as_of(parse_as_of(self.as_of.as_deref())?)
            .with_monitor(PythonMonitor { warnings: sender, stop: interrupt.stop() });
        match interrupt.watch(py, || work(converter)) {
            Ok(outcome) => Ok((outcome, warnings.try_iter().collect())),
            // They say why each file of a tree failed.
            Err(raised) => {
                warnings.try_iter().try_for_each(|warning| raised.add_note(py, warning))?;
                Err(raised)
            }
        }
    }
}

struct PythonMonitor<Stop> {
    warnings: mpsc::Sender<String>,
    stop: Stop,
}

impl<Stop: Fn() -> bool + Send + Sync> Monitor for PythonMonitor<Stop> {
    fn warn(&self, message: &str) {
        // Nobody listens to work that was stopped.
        let _ = self.warnings.send(message.to_owned());
    }

    fn should_stop(&self) -> bool {
        (self.stop)()
    }
}

/// `vxc.Conversion` in Python.
#[derive(IntoPyObject)]
pub(crate) struct Conversion {
    files: usize,
    up_to_date: usize,
    rows: u64,
    bytes: u64,
    edition: String,
}

#[pyfunction]
pub(crate) fn convert(
    py: Python<'_>,
    source: Location,
    target: Location,
    reading: Reading,
    partition_by: Vec<String>,
    storage: Storage,
    overwrite: bool,
) -> PyResult<(Conversion, Warnings)> {
    let storage = storage.resolve()?;
    let vortex = VortexOptions {
        edition: storage.edition,
        compact: storage.compact.unwrap_or_default(),
        sort_by: storage.sort_by.unwrap_or_default(),
        index: storage.index.unwrap_or_default(),
        ..VortexOptions::default()
    };
    let options =
        ConvertOptions { input: reading.input_options()?, vortex, partition_by, overwrite };
    reading.run(py, move |converter| {
        let done = converter.convert(&source.inner, &target.inner, &options)?;
        Ok(Conversion {
            files: done.written.len(),
            up_to_date: done.up_to_date,
            rows: done.rows(),
            bytes: done.bytes(),
            edition: done.edition.name().to_owned(),
        })
    })
}

/// `vxc.Verification` in Python.
#[derive(IntoPyObject)]
pub(crate) struct Verification {
    files: u64,
    rows: u64,
}

#[pyfunction]
pub(crate) fn verify(
    py: Python<'_>,
    target: Location,
    against: Option<Location>,
    reading: Reading,
    unordered: bool,
) -> PyResult<(Verification, Warnings)> {
    let against = against.map(|source| source.inner);
    let options = VerifyOptions { against, input: reading.input_options()?, unordered };
    reading.run(py, move |converter| {
        let found = converter.verify(&target.inner, &options)?;
        found.check().map_err(|error| match found.faults.first() {
            Some(first) => Error::new(error.kind(), format!("{error}; {first}")),
            None => error,
        })?;
        Ok(Verification { files: found.files, rows: found.rows })
    })
}
