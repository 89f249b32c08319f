//! Group AUC and Obuchowski's clustered variance are sums over groups.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::base::{Counts, Population, RunningCounts, Spread, Sum, WEIGHTED_TOLERANCE, unbias};
use crate::rows::SpareIds;

#[derive(Clone, Copy, Debug)]
pub struct GroupAuc {
    pub groups: u64,
    /// A group is used if it holds both classes.
    pub groups_used: u64,
    pub rows_used: f64,
    /// This is Kish's effective number of the used groups, by their weight.
    pub effective_groups_used: f64,
    /// The weights are rows, positives, equal, and pairs. Each is NaN with no group to use.
    pub by_weighting: [f64; 4],
}

/// The AUC's error takes the groups as clusters.
#[derive(Clone, Copy, Debug)]
pub struct Clustering {
    pub auc_variance: f64,
    /// This is Kish's effective number of clusters, by their weight in each class.
    pub effective_clusters: Counts,
    /// This many observations have no group, and each of them is a cluster.
    pub ungrouped: u64,
}

/// A group must get its records from the most positive score.
#[derive(Default)]
pub struct Group {
    key: u64,
    before_tie: Counts,
    /// The latest few records have plain sums, which are quick and still accurate.
    recent: Subtotal<Counts, f64>,
    recent_records: u32,
    /// Only a large group has earlier records, whose sums are compensated.
    settled: Option<Box<Subtotal<RunningCounts, Sum>>>,
    settled_counts: Counts,
}

#[derive(Clone, Copy, Default)]
struct Subtotal<C, S> {
    counts: C,
    doubled_pairs: S,
    /// This is Σ mass · placement.
    placed: C,
}

impl Group {
    const MOST_RECENT: u32 = 256;

    /// The group is complete. Its pairs in the right order count 2, and tied ones 1.
    pub fn of_pairs(counts: Counts, doubled_pairs: f64) -> Self {
        Self {
            recent: Subtotal { counts, doubled_pairs, placed: Counts::default() },
            ..Self::default()
        }
    }

    #[inline(always)]
    pub fn add(&mut self, key: u64, mass: Counts, placement: f64) {
        let so_far = self.counts();
        if key != self.key {
            (self.key, self.before_tie) = (key, so_far);
        }
        let recent = &mut self.recent;
        // A tied pair is counted, at half credit, when the later of the two arrives.
        recent.doubled_pairs += mass.negatives * (so_far.positives + self.before_tie.positives)
            + mass.positives * (so_far.negatives - self.before_tie.negatives);
        recent.counts = recent.counts + mass;
        recent.placed =
            recent.placed + mass.times(Counts { positives: placement, negatives: placement });
        self.recent_records += 1;
        if self.recent_records == Self::MOST_RECENT {
            self.settle();
        }
    }

    #[cold]
    fn settle(&mut self) {
        let all = self.all();
        **self.settled.get_or_insert_default() = all;
        (self.settled_counts, self.recent, self.recent_records) =
            (all.counts.get(), Subtotal::default(), 0);
    }

    fn all(&self) -> Subtotal<RunningCounts, Sum> {
        let mut all = self.settled.as_deref().copied().unwrap_or_default();
        all.counts += self.recent.counts;
        all.doubled_pairs += self.recent.doubled_pairs;
        all.placed += self.recent.placed;
        all
    }

    #[inline(always)]
    pub fn counts(&self) -> Counts {
        self.settled_counts + self.recent.counts
    }

    /// `auc` is that of all rows.
    pub fn figures(&self, id: u64, auc: f64) -> GroupFigures {
        let (counts, all) = (self.counts(), self.all());
        let placed = all.placed.get();
        let own = all.doubled_pairs.get() / (2.0 * counts.positives * counts.negatives);
        GroupFigures {
            id,
            // Rounded weights must not keep a perfect ranking from 1.
            auc: if own > 1.0 - WEIGHTED_TOLERANCE { 1.0 } else { own },
            deviations: [
                placed.positives - auc * counts.positives,
                placed.negatives - auc * counts.negatives,
            ],
        }
    }
}

/// One model gives one group these figures.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct GroupFigures {
    pub id: u64,
    /// The AUC is NaN for a group of one class.
    auc: f64,
    /// These are Σ mass · (placement − AUC), over the positives and over the negatives.
    deviations: [f64; 2],
}

impl GroupFigures {
    pub fn minus(self, baseline: Self) -> Self {
        Self {
            auc: self.auc - baseline.auc,
            deviations: [0, 1].map(|class| self.deviations[class] - baseline.deviations[class]),
            ..self
        }
    }
}

/// These sum one model's figures over groups, or the differences between two models' figures.
#[derive(Clone, Serialize, Deserialize)]
pub struct GroupSums {
    population: Population,
    /// A record with one of these ids is a cluster, but no group.
    spare: SpareIds,
    /// These count the groups with a positive, with a negative, in all, and with both.
    groups: [u64; 4],
    /// The first three multiply deviations: positives squared, negatives squared, and one by the
    /// other. The last two square the clusters' shares of the positives, and of the negatives.
    products: [Sum; 5],
    /// Each weighting has its Σ weight and its Σ weight · AUC.
    means: [[Sum; 2]; 4],
    /// This is the spread of the groups' AUC, weighted by squared shares of the rows.
    spread: Spread,
}

impl GroupSums {
    pub fn new(population: Population, spare: SpareIds) -> Self {
        Self {
            population,
            spare,
            groups: [0; 4],
            products: Default::default(),
            means: Default::default(),
            spread: Spread::default(),
        }
    }

    /// A group's masses are multiplied by these. Weights become fixed multiples of their shares, so
    /// that their products stay finite; counts stay whole.
    pub fn factors(population: Population) -> Counts {
        if population.exact {
            Counts { positives: 1.0, negatives: 1.0 }
        } else {
            // This is near the root of the largest float, so that light groups don't vanish.
            let factor = |unit: f64| (unit * 2f64.powi(500)).min(1e307);
            let unit = population.totals.reciprocals();
            Counts { positives: factor(unit.positives), negatives: factor(unit.negatives) }
        }
    }

    /// Each group's counts have been multiplied by the factors.
    pub fn extend(&mut self, groups: impl Iterator<Item = (Counts, GroupFigures)>) {
        let (totals, factors) = (self.population.totals, Self::factors(self.population));
        let unit = totals.times(factors).reciprocals();
        let (inverses, total_unit) = (factors.reciprocals(), totals.total().recip());
        for (counts, figures) in groups {
            let usable = !figures.auc.is_nan();
            let kinds = [counts.positives > 0.0, counts.negatives > 0.0, true, usable];
            let is_group = !self.spare.contains(figures.id);
            self.groups
                .iter_mut()
                .zip(kinds)
                .for_each(|(count, is)| *count += u64::from(is & is_group));
            let shares = counts.times(unit);
            let (x, y) =
                (figures.deviations[0] * unit.positives, figures.deviations[1] * unit.negatives);
            self.products
                .iter_mut()
                .zip([x * x, y * y, x * y, shares.positives.powi(2), shares.negatives.powi(2)])
                .for_each(|(sum, product)| *sum += product);
            if usable {
                let rows =
                    counts.positives * inverses.positives + counts.negatives * inverses.negatives;
                for ([weights, weighted], weight) in self.means.iter_mut().zip([
                    rows,
                    counts.positives,
                    1.0,
                    counts.positives * counts.negatives,
                ]) {
                    *weights += weight;
                    *weighted += weight * figures.auc;
                }
                self.spread.merge(Spread {
                    weight: (rows * total_unit).powi(2),
                    mean: figures.auc,
                    squares: 0.0,
                });
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.groups.iter_mut().zip(other.groups).for_each(|(own, other)| *own += other);
        let sums = self.products.iter_mut().chain(self.means.as_flattened_mut());
        sums.zip(other.products.iter().chain(other.means.as_flattened()))
            .for_each(|(own, &other)| *own += other);
        self.spread.merge(other.spread);
    }

    pub fn group_auc(&self) -> GroupAuc {
        let rows_used = self.means[0][0].get();
        GroupAuc {
            groups: self.groups[2],
            groups_used: self.groups[3],
            rows_used,
            effective_groups_used: (rows_used / self.population.totals.total()).powi(2)
                / self.spread.weight,
            by_weighting: self.means.map(|[weights, weighted]| weighted.get() / weights.get()),
        }
    }

    /// Each of the `ungrouped` observations is a cluster too.
    pub fn clustering(&self, ungrouped: Counts) -> Clustering {
        let alone = [ungrouped.positives, ungrouped.negatives, ungrouped.total()];
        let products = self.products.map(Sum::get);
        let term = |kind: usize| unbias(self.groups[kind] as f64 + alone[kind]) * products[kind];
        Clustering {
            ungrouped: ungrouped.total() as u64,
            auc_variance: (term(0) + term(1) + 2.0 * term(2)).clamp(0.0, f64::INFINITY),
            effective_clusters: Counts { positives: products[3], negatives: products[4] }
                .reciprocals(),
        }
    }

    /// This is the variance of the group AUC that is weighted by rows.
    pub fn group_auc_variance(&self) -> f64 {
        let GroupAuc { groups_used, rows_used, by_weighting, .. } = self.group_auc();
        unbias(groups_used as f64) * self.spread.about(by_weighting[0])
            / (rows_used / self.population.totals.total()).powi(2)
    }
}
