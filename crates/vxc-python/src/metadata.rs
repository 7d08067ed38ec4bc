//! The metadata of a pickled pyarrow expression, whose repeated keys pyarrow would drop.

use arrow_ipc::reader::read_footer_length;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Each key and value in the schema of an Arrow IPC file, in order.
#[pyfunction]
pub(crate) fn schema_metadata(ipc_file: &[u8]) -> PyResult<Vec<(&str, &str)>> {
    pairs(ipc_file).ok_or_else(|| PyValueError::new_err("not an Arrow file with metadata"))
}

fn pairs(ipc_file: &[u8]) -> Option<Vec<(&str, &str)>> {
    let (body, &trailer) = ipc_file.split_last_chunk()?;
    let start = body.len().checked_sub(read_footer_length(trailer).ok()?)?;
    let metadata = arrow_ipc::root_as_footer(&body[start..]).ok()?.schema()?.custom_metadata()?;
    metadata.iter().map(|pair| pair.key().zip(pair.value())).collect()
}
