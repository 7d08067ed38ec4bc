//! Paths and URLs.

use std::collections::HashMap;
use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::types::PyType;
use vortex_store::StoreOptions;

use crate::error::to_exception;

/// A path or a URL, with the options of its store. Only its pickle holds credentials.
#[pyclass(frozen, from_py_object, module = "vxc._native")]
#[derive(Clone)]
pub(crate) struct Location {
    pub(crate) inner: vortex_store::Location,
    pub(crate) store: StoreOptions,
}

pub(crate) type StorageOptions = HashMap<String, String>;

pub(crate) fn storage_options(store: &StoreOptions) -> StorageOptions {
    store.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

impl Location {
    pub(crate) fn absolute(&self) -> PyResult<Self> {
        Ok(Self { inner: self.inner.absolute().map_err(to_exception)?, store: self.store.clone() })
    }
}

#[pymethods]
impl Location {
    #[new]
    fn new(text: OsString, storage_options: StorageOptions) -> PyResult<Self> {
        let store: StoreOptions = storage_options.into_iter().collect();
        let parsed = vortex_store::Location::parse(text).map_err(to_exception)?;
        Ok(Self { inner: parsed.with_options(store.clone()), store })
    }

    fn __str__(&self) -> String {
        self.inner.to_string()
    }

    /// Another process may have another working folder.
    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, (OsString, StorageOptions))> {
        let text = self.absolute()?.inner.to_unredacted();
        Ok((py.get_type::<Self>(), (text, storage_options(&self.store))))
    }
}
