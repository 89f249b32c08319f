//! All senders agree on the edges between the ranges of scores. Any edges give the same results,
//! and good ones share out the work.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Scale, Score};
use crate::engine::{Runs, cut};
use crate::input::Column;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Edge {
    /// A range ends with this score.
    After(Score),
    /// A range ends just before this score, whose tie has too many placements for one task. The
    /// next range folds the tie's run, and `tasks` more share its rows.
    SharedTie { score: Score, tasks: usize },
}

/// This tells what a range receives.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RangeKind {
    /// The range gets all that there is of its scores.
    #[default]
    Ordinary,
    /// The range gets a shared tie's weight, to fold.
    TieRun,
    /// The range gets some of a shared tie's rows, to place.
    TieMembers,
}

/// These edges cut one topic's scores, from the most positive.
pub struct Edges(Vec<Edge>);

impl Edges {
    /// About `ranges` ranges get equal parts of the sample. Ties need sharing only where there are
    /// `placements`, since a tie otherwise travels as one run.
    pub fn new(sample: Column, lower_is_positive: bool, ranges: usize, placements: bool) -> Self {
        let mut scores: Vec<Score> = (0..sample.rows()).map(|row| sample.get(row)).collect();
        scores.sort_unstable_by(|&a, &b| a.compare(b).unwrap_or(Ordering::Equal));
        if !lower_is_positive {
            scores.reverse();
        }
        let ties: Vec<&[Score]> = scores.chunk_by(Score::eq).collect();
        let quota = scores.len().div_ceil(ranges.max(1)).max(1) as u32;
        let (mut edges, mut open_range) = (Vec::new(), 0);
        cut(ties.iter().map(|tie| tie.len() as u32), quota, |tie, range, deserved| {
            if placements && deserved > 1 {
                edges.push(Edge::SharedTie { score: ties[tie][0], tasks: deserved as usize });
                open_range = range + deserved;
                return deserved;
            }
            if range > open_range {
                edges.push(Edge::After(ties[tie - 1][0]));
                open_range = range;
            }
            1
        });
        Self(edges)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(&self.0).map_err(|_| Error::Garbled)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        postcard::from_bytes(bytes).map(Self).map_err(|_| Error::Garbled)
    }

    pub fn ranges(&self) -> usize {
        let ranges = |edge: &Edge| match edge {
            Edge::After(_) => 1,
            Edge::SharedTie { tasks, .. } => 2 + tasks,
        };
        1 + self.0.iter().map(ranges).sum::<usize>()
    }
}

/// One sender finds the range of each of its runs and records here.
pub struct RangeMap {
    scale: Scale,
    /// Each edge has its score, and the range that it ends.
    ends: Vec<(Score, usize)>,
    pub kinds: Vec<RangeKind>,
    /// The members of each range's runs go to this range.
    pub of_members: Vec<usize>,
}

impl RangeMap {
    pub fn new(scale: Scale, edges: &Edges, sender: u64) -> Self {
        let mut kinds = vec![RangeKind::Ordinary; edges.ranges()];
        let mut of_members: Vec<_> = (0..kinds.len()).collect();
        let (mut ends, mut range) = (Vec::new(), 0);
        for &edge in &edges.0 {
            let (Edge::After(score) | Edge::SharedTie { score, .. }) = edge;
            ends.push((score, range));
            range += 1;
            if let Edge::SharedTie { tasks, .. } = edge {
                kinds[range] = RangeKind::TieRun;
                kinds[range + 1..][..tasks].fill(RangeKind::TieMembers);
                of_members[range] = range + 1 + sender as usize % tasks;
                range += 1 + tasks;
            }
        }
        Self { scale, ends, kinds, of_members }
    }

    pub fn range(&self, key: u64) -> usize {
        let edge = self.ends.partition_point(|&(score, _)| !self.scale.flags(score, key));
        let Some(&(score, range)) = self.ends.get(edge) else { return self.kinds.len() - 1 };
        let is_shared = self.kinds[range + 1] == RangeKind::TieRun
            && self.scale.score(key).compare(score) == Some(Ordering::Equal);
        range + usize::from(is_shared)
    }

    /// The result is the range of all these runs, if they have only one.
    pub fn only_range(&self, runs: &Runs) -> Option<usize> {
        Some(self.range(runs.keys[0]))
            .filter(|&first| first == self.range(runs.keys[runs.len() - 1]))
    }
}
