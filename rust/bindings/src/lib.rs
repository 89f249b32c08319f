//! `rocsweep._core` borrows arrays, releases the GIL, and maps errors. `_core.pyi` documents it.

mod arrays;
mod cluster;
mod container;
mod errors;
mod files;
mod functions;
mod keys;
mod lists;
mod readers;
mod results;
mod study;
mod sweep;
mod threads;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rocsweep_core::{InstructionSet, ReserveAllocator};

#[global_allocator]
static ALLOCATOR: ReserveAllocator = ReserveAllocator;

const INSTRUCTION_SETS: [(&str, InstructionSet); 3] = [
    ("scalar", InstructionSet::Scalar),
    ("avx2", InstructionSet::Avx2),
    ("avx512", InstructionSet::Avx512),
];

#[pyfunction]
fn instruction_set() -> Option<&'static str> {
    INSTRUCTION_SETS.iter().find(|(_, set)| *set == InstructionSet::active()).map(|(name, _)| *name)
}

fn cap_instruction_set() -> PyResult<()> {
    let cap = std::env::var("ROCSWEEP_SIMD").unwrap_or_default();
    match INSTRUCTION_SETS.iter().find(|(name, _)| cap.trim().eq_ignore_ascii_case(name)) {
        Some((_, set)) => drop(set.activate()),
        None if cap.is_empty() => {}
        None => {
            return Err(PyValueError::new_err(format!(
                "ROCSWEEP_SIMD is {cap:?}; use scalar, avx2 or avx512"
            )));
        }
    }
    Ok(())
}

#[pymodule]
mod _core {
    use super::*;
    #[pymodule_export]
    use super::{
        cluster::{Inbox, Outbox, cut_scores},
        container::default_memory,
        errors::BadRow,
        files::{default_spill_dir, replace_file},
        functions::{curve, group_auc, partial_auc, scalar, scalar_columns, summarize, validate},
        instruction_set,
        keys::{factorize, find_words},
        lists::from_list,
        readers::{
            ArrowColumn, BadText, first_rows, lines_above, mark_quotes, read_delimited,
            read_json_lines,
        },
        study::Study,
        sweep::Sweep,
        threads::{get_threads, set_threads},
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("SAVED_MAGIC", PyBytes::new(module.py(), &rocsweep_core::MAGIC))?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        ReserveAllocator::refill().map_err(errors::to_python)?;
        cap_instruction_set()
    }
}
