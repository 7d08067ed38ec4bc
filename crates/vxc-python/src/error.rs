//! Errors and panics as Python's exceptions.

use std::any::Any;
use std::error::Error as StdError;
use std::io;
use std::iter::successors;

use pyo3::exceptions::{
    PyMemoryError, PyNotImplementedError, PyOSError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;
use vortex_array_core::{Error, ErrorKind};

pyo3::create_exception!(
    vxc,
    ConflictError,
    PyOSError,
    "Another writer has changed what this one depends on. Nothing was changed."
);

/// The exception of a file object is raised as it was, and any other error by its kind.
pub(crate) fn to_exception(error: Error) -> PyErr {
    let first: &(dyn StdError + 'static) = &error;
    let raised = successors(Some(first), |&cause| cause.source())
        .find_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref::<PyErr>());
    if let Some(raised) = raised {
        return Python::attach(|py| raised.clone_ref(py));
    }
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Io(kind) => io::Error::new(kind, message).into(),
        ErrorKind::Damaged => PyOSError::new_err(message),
        ErrorKind::Conflict => ConflictError::new_err(message),
        ErrorKind::Unsupported => PyNotImplementedError::new_err(message),
        ErrorKind::Limit => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// PyO3's own exception for a panic would pass through `except Exception`.
pub(crate) fn panic_to_exception(payload: Box<dyn Any + Send>) -> PyErr {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref().copied()).unwrap_or("a panic");
    PyRuntimeError::new_err(format!("a bug in vxc: {text}"))
}
