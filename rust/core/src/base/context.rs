//! A context holds what one call may use: threads, working memory and a place to spill.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::ThreadPool;

use super::{Error, Result, Share, reserve};

/// Fewer rows than this are not worth waking a thread for.
pub const ROWS_PER_THREAD: usize = 1 << 15;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pool: Option<&'a ThreadPool>,
    pub(crate) threads: usize,
    /// The working memory is counted in bytes, and [`Share`] says how it is divided.
    pub(crate) memory: usize,
    pub(crate) spill_dir: Option<&'a Path>,
    stop: &'a AtomicBool,
}

impl<'a> Context<'a> {
    /// Without a pool, all work stays on the calling thread. Setting `stop` makes the call
    /// return `Error::Interrupted` soon.
    pub fn new(pool: Option<&'a ThreadPool>, stop: &'a AtomicBool) -> Self {
        Self {
            pool,
            threads: pool.map_or(1, ThreadPool::current_num_threads),
            memory: usize::MAX,
            spill_dir: None,
            stop,
        }
    }

    pub fn within(self, memory: usize, spill_dir: Option<&'a Path>) -> Self {
        Self { memory, spill_dir, ..self }
    }

    pub(crate) fn with_memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    pub(crate) fn share(self, share: Share) -> Self {
        self.with_memory(share.of(self.memory))
    }

    /// The result has the memory that is left while `bytes` are in use.
    pub(crate) fn less(self, bytes: usize) -> Self {
        self.with_memory(self.memory.saturating_sub(bytes))
    }

    /// The result has the memory of one of several `parts` that run at the same time.
    pub(crate) fn divided(self, parts: usize) -> Self {
        self.with_memory(self.memory / parts)
    }

    pub(crate) fn one_thread(self) -> Self {
        Self { threads: 1, ..self.divided(self.threads) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { reserve::check() }
    }

    /// The rows are cut evenly among the threads that they can keep busy.
    pub(crate) fn stripes(&self, rows: usize) -> Vec<Range<usize>> {
        let count = (rows / ROWS_PER_THREAD).clamp(1, self.threads);
        spans(0..rows, rows.div_ceil(count)).collect()
    }

    /// A task has at most `longest` rows, and each thread gets several tasks where that pays.
    pub(crate) fn tasks(&self, rows: usize, longest: usize) -> Vec<Range<usize>> {
        spans(0..rows, (rows / (4 * self.threads)).clamp(ROWS_PER_THREAD / 2, longest)).collect()
    }

    /// The results come in the items' order. Of several errors, the earliest item's wins.
    pub(crate) fn map<T: Send, R: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let checked = |item| self.check().and_then(|()| work(item));
        let helpers = self.threads.min(items.len()).saturating_sub(1);
        let Some(pool) = self.pool.filter(|_| helpers > 0) else {
            return items.into_iter().map(checked).collect();
        };
        let mut results: Vec<_> = items.iter().map(|_| Err(Error::Interrupted)).collect();
        let queue = Mutex::new(items.into_iter().zip(&mut results));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let take_items = || {
            while let Some((item, result)) = next() {
                *result = checked(item);
                if result.is_err() {
                    // Earlier items have all been taken, and later ones no longer matter.
                    while next().is_some() {}
                }
            }
        };
        // The calling thread works too, so that it starts at once and need not be woken.
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| take_items()));
            take_items();
        });
        results.into_iter().collect()
    }
}

/// The spans are consecutive and `step` long, but the last may be shorter.
pub(crate) fn spans(all: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    let end = all.end;
    all.step_by(step.max(1)).map(move |start| start..end.min(start + step))
}
