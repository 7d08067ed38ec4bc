//! Paths and URLs.

use std::collections::HashMap;
use std::ffi::OsString;

use pyo3::prelude::*;
use vortex_dataset::{Found, Listing};

use crate::error::to_exception;
use crate::work::Interrupt;

/// A path or a URL, with the options of its store. Its `str` shows no credential.
#[pyclass(frozen, from_py_object, module = "vxc._native")]
#[derive(Clone)]
pub(crate) struct Location(pub(crate) vortex_dataset::Location);

#[pymethods]
impl Location {
    #[new]
    fn new(text: OsString, storage_options: HashMap<String, String>) -> PyResult<Self> {
        let location = vortex_dataset::Location::parse(text).map_err(to_exception)?;
        Ok(Self(location.with_options(storage_options.into_iter().collect())))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    #[getter]
    fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().into_owned()
    }

    /// The visible files at or below this location, which need not exist.
    fn files(&self, py: Python<'_>) -> PyResult<Vec<Self>> {
        let location = self.0.clone();
        let entries = Interrupt::default().watch(py, move || {
            let entries = location.find().and_then(|found| match found {
                Found::File(entry) => Ok(vec![entry]),
                Found::Folder => location.list(Listing::is_visible),
                Found::Nothing => Ok(Vec::new()),
            });
            entries.map_err(|error| error.context(&location))
        })?;
        Ok(entries.iter().map(|entry| Self(entry.location().clone())).collect())
    }

    fn remove(&self, py: Python<'_>) -> PyResult<()> {
        let file = self.0.clone();
        Interrupt::default().watch(py, move || file.remove().map_err(|error| error.context(&file)))
    }
}
