//! A metric sees nothing but runs of tied scores, in order.

use std::ops::Range;

use crate::base::{Counts, Result, lane_sums};

/// No more runs than this are handed over at a time.
pub const MOST_RUNS: usize = 1024;

/// These runs are consecutive, from the most positive score. There is at least one.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub keys: &'a [u64],
    /// `tp[i]` is the positive weight in the first `i` of these runs, so `tp[0]` is 0.
    /// Counting afresh in each stretch keeps weighted sums accurate.
    pub tp: &'a [f64],
    pub fp: &'a [f64],
    /// Where it is tracked, each run has the √Σ weight² of its positives and of its negatives.
    pub norms: Option<[&'a [f64]; 2]>,
    /// All earlier runs weigh this much.
    pub above: Counts,
}

/// A run has the counts up to its start and up to its end, from the start of the stretch.
#[derive(Clone, Copy)]
pub struct Run {
    pub start: Counts,
    pub end: Counts,
}

impl Run {
    #[inline(always)]
    pub fn positives(self) -> f64 {
        self.end.positives - self.start.positives
    }

    #[inline(always)]
    pub fn negatives(self) -> f64 {
        self.end.negatives - self.start.negatives
    }

    /// Ties get half credit, and so stand at the middle of their run.
    #[inline(always)]
    pub fn middle(self) -> Counts {
        Counts {
            positives: 0.5 * (self.start.positives + self.end.positives),
            negatives: 0.5 * (self.start.negatives + self.end.negatives),
        }
    }
}

impl Runs<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The first `count` runs weigh this much.
    #[inline(always)]
    pub fn local(&self, count: usize) -> Counts {
        Counts { positives: self.tp[count], negatives: self.fp[count] }
    }

    /// A threshold at the score of run `index` flags this much.
    #[inline(always)]
    pub fn flagged(&self, index: usize) -> Counts {
        self.above + self.local(index + 1)
    }

    pub fn totals(&self) -> Counts {
        self.local(self.len())
    }

    #[inline(always)]
    pub fn run(&self, index: usize) -> Run {
        Run { start: self.local(index), end: self.local(index + 1) }
    }

    /// The part's counts still start from the start of the full stretch.
    pub fn part(&self, span: Range<usize>) -> Self {
        let counts = span.start..=span.end;
        Self {
            keys: &self.keys[span],
            tp: &self.tp[counts.clone()],
            fp: &self.fp[counts],
            norms: None,
            above: self.above,
        }
    }

    #[inline(always)]
    pub fn sum(&self, term: impl Fn(Run) -> f64 + Copy) -> f64 {
        self.sums(
            [],
            #[inline(always)]
            move |run, []| [term(run)],
        )[0]
    }

    /// One pass makes several sums, and gives each run its value from each of the `columns`. The
    /// closure must be `#[inline(always)]`, or it will not vectorize.
    #[inline(always)]
    pub fn sums<const COLUMNS: usize, const SUMS: usize>(
        &self,
        columns: [&[f64]; COLUMNS],
        terms: impl Fn(Run, [f64; COLUMNS]) -> [f64; SUMS] + Copy,
    ) -> [f64; SUMS] {
        let (tp, fp) = (self.tp, self.fp);
        lane_sums(
            self.len(),
            #[inline(always)]
            move |span: Range<usize>| {
                let (tp, fp) =
                    (&tp[span.start..][..span.len() + 1], &fp[span.start..][..span.len() + 1]);
                let mut columns = columns;
                for column in &mut columns {
                    *column = &column[span.start..][..span.len()];
                }
                #[inline(always)]
                move |lane: usize| {
                    let at = |index: usize| Counts { positives: tp[index], negatives: fp[index] };
                    let mut values = [0.0; COLUMNS];
                    for (value, column) in values.iter_mut().zip(columns) {
                        *value = column[lane];
                    }
                    terms(Run { start: at(lane), end: at(lane + 1) }, values)
                }
            },
        )
    }
}

/// A member is a tagged record, with the run that it fell in.
#[derive(Clone, Copy)]
pub struct Member {
    pub run: u32,
    pub positive: bool,
    pub id: u64,
    pub mass: f64,
    pub norm: f64,
}

/// A fold is a metric. It knows nothing of where its runs came from.
pub trait Fold: Send + Sync {
    /// The result is the same metric with nothing added, for another stretch of the score axis.
    fn fresh(&self) -> Self;
    fn add(&mut self, runs: &Runs);
    /// `later` has folded the stretch that follows this one.
    fn append(&mut self, later: Self);
}

/// A sink receives runs like a [`Fold`], but may store them and so may fail.
pub trait Sink: Send + Sync {
    /// The fork will receive a stretch of at most `records`.
    fn fork(&self, records: usize) -> Result<Self>
    where
        Self: Sized;

    fn runs(&mut self, runs: &Runs) -> Result<()>;

    /// Where the records are tagged, this is called one or more times after [`Self::runs`].
    fn members(&mut self, _runs: &Runs, _members: &[Member]) -> Result<()> {
        Ok(())
    }

    fn join(&mut self, later: Self) -> Result<()>
    where
        Self: Sized;

    /// Cheap forks allow more stretches than threads, which evens out the load.
    fn forks_are_cheap(&self) -> bool {
        true
    }
}

impl<F: Fold> Sink for F {
    fn fork(&self, _: usize) -> Result<Self> {
        Ok(self.fresh())
    }

    fn runs(&mut self, runs: &Runs) -> Result<()> {
        self.add(runs);
        Ok(())
    }

    fn join(&mut self, later: Self) -> Result<()> {
        self.append(later);
        Ok(())
    }
}

/// Two sinks share one sweep.
pub struct Both<A, B>(pub A, pub B);

impl<A: Sink, B: Sink> Sink for Both<A, B> {
    fn fork(&self, records: usize) -> Result<Self> {
        Ok(Self(self.0.fork(records)?, self.1.fork(records)?))
    }

    fn runs(&mut self, runs: &Runs) -> Result<()> {
        self.0.runs(runs).and_then(|()| self.1.runs(runs))
    }

    fn members(&mut self, runs: &Runs, members: &[Member]) -> Result<()> {
        self.0.members(runs, members).and_then(|()| self.1.members(runs, members))
    }

    fn join(&mut self, later: Self) -> Result<()> {
        self.0.join(later.0).and_then(|()| self.1.join(later.1))
    }

    fn forks_are_cheap(&self) -> bool {
        self.0.forks_are_cheap() && self.1.forks_are_cheap()
    }
}

/// This fold computes nothing.
impl Fold for () {
    fn fresh(&self) {}
    fn add(&mut self, _: &Runs) {}
    fn append(&mut self, (): ()) {}
}
