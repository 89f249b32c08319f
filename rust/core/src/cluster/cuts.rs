//! Which range a score goes to.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::base::{Scale, Score};
use crate::engine::Runs;

/// How one topic's scores are cut. Any edges give the same results; good ones share out the work.
pub struct Cuts {
    /// The ranges have consecutive addresses.
    pub first_address: usize,
    /// From the most positive. A score's range is that of the first edge which flags it.
    ///
    /// An edge that stands three times or more marks a tie with too many placements for one task.
    /// The tie leaves the first of those ranges: the second folds it, and the rest share its rows.
    pub edges: Vec<Score>,
}

/// What a range receives.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duty {
    /// All that there is of its scores.
    #[default]
    Whole,
    /// A shared tie's weight, to fold.
    TieRun,
    /// Some of a shared tie's rows, to place.
    TieMembers,
}

/// One sender's view of the cuts.
pub struct Layout<'a> {
    scale: Scale,
    edges: &'a [Score],
    pub duties: Vec<Duty>,
    /// Where the members of each range's runs go.
    pub of_members: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// Without placements a tie travels as one run, however large, and none is shared.
    pub fn new(scale: Scale, edges: &'a [Score], sender: u64, placements: bool) -> Self {
        let mut duties = vec![Duty::Whole; edges.len() + 1];
        let mut of_members: Vec<_> = (0..duties.len()).collect();
        let mut first = 0;
        for repeats in edges.chunk_by(|&a, &b| equal(a, b)).map(<[_]>::len) {
            if placements && repeats >= 3 {
                duties[first + 1] = Duty::TieRun;
                duties[first + 2..first + repeats].fill(Duty::TieMembers);
                of_members[first + 1] = first + 2 + sender as usize % (repeats - 2);
            }
            first += repeats;
        }
        Self { scale, edges, duties, of_members }
    }

    pub fn range(&self, key: u64) -> usize {
        let range = self.edges.partition_point(|&edge| !self.scale.flags(edge, key));
        let is_shared = self.duties.get(range + 1) == Some(&Duty::TieRun)
            && equal(self.scale.score(key), self.edges[range]);
        range + usize::from(is_shared)
    }

    /// The range of all these runs, if they have only one.
    pub fn only_range(&self, runs: &Runs) -> Option<usize> {
        Some(self.range(runs.keys[0]))
            .filter(|&first| first == self.range(runs.keys[runs.len() - 1]))
    }
}

fn equal(a: Score, b: Score) -> bool {
    a.compare(b) == Some(Ordering::Equal)
}
