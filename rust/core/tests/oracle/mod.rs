//! The kernel's slow, readable twin sorts, groups the ties, and applies the definitions.
//!
//! Weights in the samples are small multiples of 1/8, so that its plain sums of them are exact.

use std::collections::BTreeMap;

/// Arrays of two hold the negatives, then the positives.
#[derive(Clone, Copy)]
pub struct Row {
    /// This orders as the score does: by its nearest float, then by its exact value as an integer.
    pub score: (f64, i128),
    pub counts: [f64; 2],
    pub weight: f64,
    pub group: u64,
}

pub struct Run {
    pub start: [f64; 2],
    pub end: [f64; 2],
    squared_weights: [f64; 2],
}

pub struct Oracle {
    pub runs: Vec<Run>,
    totals: [f64; 2],
    observations: [f64; 2],
}

/// The sum is pairwise, to keep the rounding error far below the tests' tolerance.
fn sum(terms: &[f64]) -> f64 {
    if terms.len() < 64 {
        terms.iter().sum()
    } else {
        sum(&terms[..terms.len() / 2]) + sum(&terms[terms.len() / 2..])
    }
}

impl Oracle {
    pub fn new(mut rows: Vec<Row>) -> Self {
        rows.retain(|row| row.weight > 0.0 && row.counts != [0.0; 2]);
        rows.sort_by(|a, b| b.score.partial_cmp(&a.score).unwrap());
        let (mut runs, mut totals, mut observations) = (Vec::new(), [0.0; 2], [0.0; 2]);
        for tie in rows.chunk_by(|a, b| a.score == b.score) {
            let (start, mut squared_weights) = (totals, [0.0; 2]);
            for (row, class) in tie.iter().flat_map(|row| [(row, 0), (row, 1)]) {
                totals[class] += row.counts[class] * row.weight;
                squared_weights[class] += row.counts[class] * row.weight * row.weight;
                observations[class] += row.counts[class];
            }
            runs.push(Run { start, end: totals, squared_weights });
        }
        Self { runs, totals, observations }
    }

    fn over_runs(&self, term: impl Fn(&Run) -> f64) -> f64 {
        sum(&self.runs.iter().map(term).collect::<Vec<_>>())
    }

    /// A row of this class, in this run, is rightly ordered with this share of the other class.
    fn placement(&self, run: &Run, class: usize) -> f64 {
        let ahead = (run.start[1 - class] + run.end[1 - class]) / 2.0 / self.totals[1 - class];
        if class == 1 { 1.0 - ahead } else { ahead }
    }

    pub fn auc(&self) -> f64 {
        self.over_runs(|run| (run.end[1] - run.start[1]) * self.placement(run, 1)) / self.totals[1]
    }

    pub fn average_precision(&self) -> f64 {
        self.over_runs(|run| (run.end[1] - run.start[1]) * run.end[1] / (run.end[0] + run.end[1]))
            / self.totals[1]
    }

    pub fn ks(&self) -> f64 {
        let gaps = self
            .runs
            .iter()
            .map(|run| (run.end[1] / self.totals[1] - run.end[0] / self.totals[0]).abs());
        gaps.fold(f64::NAN, f64::max)
    }

    pub fn variance(&self) -> f64 {
        let auc = self.auc();
        let of_class = |class: usize| {
            let squares = self.over_runs(|run| {
                run.squared_weights[class] * (self.placement(run, class) - auc).powi(2)
            });
            let n = self.observations[class];
            if n > 1.0 { n / (n - 1.0) * squares / self.totals[class].powi(2) } else { f64::NAN }
        };
        of_class(0) + of_class(1)
    }
}

/// The groups are weighted by their rows.
pub fn group_auc(rows: &[Row]) -> f64 {
    let mut groups = BTreeMap::<u64, Vec<Row>>::new();
    rows.iter().for_each(|&row| groups.entry(row.group).or_default().push(row));
    let usable = groups.into_values().map(Oracle::new).filter(|group| !group.totals.contains(&0.0));
    let (weights, weighted): (Vec<_>, Vec<_>) =
        usable.map(|group| (sum(&group.totals), sum(&group.totals) * group.auc())).unzip();
    sum(&weighted) / sum(&weights)
}
