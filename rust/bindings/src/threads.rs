//! This decides how many threads work, in which pool, and how a call waits without the GIL.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rocsweep_core::{Context, ROWS_PER_THREAD, ReserveAllocator};

const MOST_THREADS: usize = 4096;
/// A call of fewer records ends before anyone could press Ctrl-C.
const LONG_CALL_RECORDS: usize = 1 << 21;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The count is 0 until it is set or first needed.
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The pool is private and belongs to one process, since a forked child has none of its threads.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

#[pyfunction]
pub fn set_threads(n: i64) -> PyResult<()> {
    let valid = usize::try_from(n).ok().filter(|n| (1..=MOST_THREADS).contains(n));
    let n = valid.ok_or_else(|| {
        PyValueError::new_err(format!(
            "the number of threads must be from 1 to {MOST_THREADS}, not {n}"
        ))
    })?;
    THREADS.store(n, Ordering::Relaxed);
    Ok(())
}

#[pyfunction]
pub fn get_threads() -> PyResult<usize> {
    if THREADS.load(Ordering::Relaxed) == 0 {
        let setting = |name| std::env::var(name).ok().filter(|text| !text.trim().is_empty());
        let count =
            |text: &str| text.trim().parse().ok().filter(|n| (1..=MOST_THREADS).contains(n));
        let threads = match setting("ROCSWEEP_THREADS") {
            Some(text) => count(&text).ok_or_else(|| {
                PyValueError::new_err(format!(
                    "ROCSWEEP_THREADS must be a number from 1 to {MOST_THREADS}, not {text:?}"
                ))
            })?,
            // OpenMP lists a count for each level of nesting.
            None => setting("OMP_NUM_THREADS")
                .and_then(|text| count(text.split(',').next()?))
                .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
        };
        let _ = THREADS.compare_exchange(0, threads, Ordering::Relaxed, Ordering::Relaxed);
    }
    Ok(THREADS.load(Ordering::Relaxed))
}

/// The caller holds the GIL, so that Python cannot fork while the lock is taken.
fn pool(_: Python, threads: usize) -> PyResult<Arc<ThreadPool>> {
    let mut current = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // Dropping the parent's pool would wait on locks that no thread here will release.
    std::mem::forget(current.take_if(|(owner, _)| *owner != process));
    if let Some((_, pool)) =
        current.as_ref().filter(|(_, pool)| pool.current_num_threads() == threads)
    {
        return Ok(Arc::clone(pool));
    }
    let built = ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("rocsweep-{index}"))
        .build();
    let pool = Arc::new(built.map_err(|error| {
        PyMemoryError::new_err(format!("could not start {threads} threads: {error}"))
    })?);
    *current = Some((process, Arc::clone(&pool)));
    Ok(pool)
}

/// `work` runs without the GIL, on about this many records.
pub fn run<R: Send>(
    py: Python,
    records: usize,
    work: impl FnOnce(&Context) -> rocsweep_core::Result<R> + Send,
) -> PyResult<R> {
    try_run(py, records, work)?.map_err(crate::errors::to_python)
}

/// Unlike [`run`], this leaves the work's own error to the caller.
pub fn try_run<R: Send>(
    py: Python,
    records: usize,
    work: impl FnOnce(&Context) -> R + Send,
) -> PyResult<R> {
    ReserveAllocator::refill().map_err(crate::errors::to_python)?;
    let (threads, stop) = (get_threads()?, AtomicBool::new(false));
    if records < 2 * ROWS_PER_THREAD {
        return Ok(py.detach(|| work(&Context::new(None, &stop))));
    }
    let pool = pool(py, threads)?;
    let context = Context::new(Some(&pool), &stop);
    if records < LONG_CALL_RECORDS {
        return Ok(py.detach(|| work(&context)));
    }
    // The pool does all the work, and this thread watches for signals.
    let result = py.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(&context))));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {}
                    done => return done.ok().map(Ok),
                }
                // A daemon thread may still be here when the interpreter shuts down.
                if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                    stop.store(true, Ordering::Relaxed);
                    return Some(Err(signal));
                }
            }
        })
    });
    result.expect("the scope passes a panic on")
}
