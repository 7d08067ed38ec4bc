//! Calls into the blocking crates below.

use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};

/// Keeps the error whole, so that a caller can downcast it for its kind.
pub(crate) fn external(error: vortex_array_core::Error) -> DataFusionError {
    DataFusionError::External(error.into())
}

/// Runs work that waits for a disk or a store, away from the threads of the query.
pub(crate) async fn unblock<T: Send + 'static>(
    work: impl FnOnce() -> vortex_array_core::Result<T> + Send + 'static,
) -> Result<T> {
    let joined = SpawnedTask::spawn_blocking(work).join_unwind().await;
    joined.map_err(|error| DataFusionError::ExecutionJoin(error.into()))?.map_err(external)
}
