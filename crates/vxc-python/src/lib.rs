//! The native half of the Python package `vxc`. Its types are declared in `python/vxc/_native.pyi`.

mod batches;
mod convert;
mod dataset;
mod error;
mod file_object;
mod location;
mod metadata;
mod predicate;
mod table;
mod totals;
mod wide;
mod work;
mod write;

/// It keeps freed memory, which the system's allocator would return and fault in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::{self, Write};

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        batches::Batches,
        convert::{convert, verify},
        dataset::{Dataset, Reader},
        error::ConflictError,
        location::Location,
        metadata::schema_metadata,
        predicate::{Column, Columns, Predicate},
        table::{Append, Table},
        totals::Totals,
        wide::present,
        write::{FolderJob, write_file, write_file_object, write_folder},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `vxc` command, and returns its exit code.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| vxc::run(arguments));
        // No Rust `main` returns here to do this. The command has reported what it failed to write.
        let _ = io::stdout().flush();
        code
    }
}
