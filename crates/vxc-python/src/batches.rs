//! Arrow batches into Python and out of it, through the C stream interface and without a copy.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::SchemaRef;
use itertools::Itertools;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use vortex_array_core::{Error, Result};

use crate::error::to_exception;

const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// Batches in memory. Without any, it stands for a schema.
#[pyclass(frozen, module = "vxc._native")]
pub(crate) struct Batches {
    pub(crate) schema: SchemaRef,
    pub(crate) batches: Vec<RecordBatch>,
}

impl Batches {
    pub(crate) fn empty(schema: SchemaRef) -> Self {
        Self { schema, batches: Vec::new() }
    }

    /// The first so many batches of a stream.
    pub(crate) fn read(stream: &mut vortex_dataset::Batches, count: usize) -> Result<Self> {
        Ok(Self { schema: stream.schema(), batches: stream.take(count).try_collect()? })
    }
}

#[pymethods]
impl Batches {
    /// All the batches of an object with `__arrow_c_stream__`.
    #[new]
    #[allow(unsafe_code)]
    pub(crate) fn import(table: &Bound<'_, PyAny>) -> PyResult<Self> {
        let capsule = table.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(STREAM_CAPSULE))?;
        // SAFETY: by Arrow's PyCapsule protocol, a capsule of this name holds an `ArrowArrayStream`
        // that its consumer may move out. That leaves a released one for the capsule to drop.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) };
        let imported = reader.and_then(|reader| {
            Ok(Self { schema: reader.schema(), batches: reader.try_collect()? })
        });
        imported.map_err(|error| to_exception(Error::invalid(error)))
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol leaves any cast to the consumer.
        drop(requested_schema);
        let batches = self.batches.clone().into_iter().map(Ok);
        let reader = Box::new(RecordBatchIterator::new(batches, self.schema.clone()));
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(reader), STREAM_CAPSULE)
    }
}
