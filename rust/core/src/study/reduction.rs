//! The models' placements are reduced to the sums that their standard errors need.

use serde::{Deserialize, Serialize};

use super::by_id::{States, by_id};
use super::paired;
use super::placements::{Amount, Placed, Placements};
use super::route::Route;
use crate::base::{Context, Counts, Result, RunningCounts};
use crate::metrics::{Group, GroupFigures, GroupSums};
use crate::simd::Word;
use crate::store::{Blob, Store};

/// These sums go over some whole groups, or over some independent rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sums {
    /// The model's own figures come first, and then their differences from the first model's.
    pub groups: Option<[GroupSums; 2]>,
    /// Without groups, these sum the rows' squared differences from the first model.
    pub squares: RunningCounts,
}

impl Sums {
    pub fn merge(&mut self, other: Self) {
        self.squares += other.squares.get();
        match (&mut self.groups, other.groups) {
            (Some(own), Some(other)) => {
                own.iter_mut().zip(other).for_each(|(own, other)| own.merge(other));
            }
            (own, other) => *own = own.take().or(other),
        }
    }
}

/// A reduction takes the models in turn, and compares each later one with the first.
pub struct Reduction<'a> {
    store: &'a Store,
    models: usize,
    /// The first model leaves its figures here, by bucket.
    baseline: Option<Vec<Vec<Blob>>>,
}

impl<'a> Reduction<'a> {
    pub fn new(store: &'a Store, models: usize) -> Self {
        Self { store, models, baseline: None }
    }

    /// This takes the next model, whose AUC over the whole population is `auc`.
    pub fn reduce<K: Word, A: Amount>(
        &mut self,
        context: &Context,
        placed: &Placements<K, A>,
        auc: f64,
    ) -> Result<Sums> {
        let context = &context.less(placed.buckets.bytes_in_memory());
        let parts = context.map((0..placed.route.buckets()).collect(), |bucket| {
            let Route::Consecutive { bits, .. } = placed.route else {
                return self.sum_groups(&context.one_thread(), placed, bucket, auc);
            };
            let Some(baseline) = &self.baseline else {
                let kept = paired::keep_baseline(context, self.store, placed, bucket, bits, auc)?;
                return Ok((Sums::default(), vec![kept]));
            };
            let earlier = &baseline[bucket][0];
            let squares = paired::squared_differences(context, earlier, placed, bucket, bits, auc)?;
            Ok((Sums { groups: None, squares }, Vec::new()))
        })?;
        let (parts, kept): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut sums = Sums::default();
        parts.into_iter().for_each(|part| sums.merge(part));
        self.baseline.get_or_insert(kept);
        Ok(sums)
    }

    /// The blobs hold the groups' figures, where later models will need them.
    fn sum_groups<K: Word, A: Amount>(
        &self,
        context: &Context,
        placed: &Placements<K, A>,
        bucket: usize,
        auc: f64,
    ) -> Result<(Sums, Vec<Blob>)> {
        let (population, mut kept) = (placed.totals.population(), Vec::new());
        let [mut own, mut difference] = [(); 2].map(|()| GroupSums::new(population, placed.spare));
        let factors = GroupSums::factors(population);
        let apply = |group: &mut Group, record: Placed<K, A>| {
            let mass = Counts::of(record.is_positive(), record.amount.mass()).times(factors);
            group.add(record.key.to_u64(), mass, record.placement());
        };
        let finish = |groups: &States<Group>| {
            let figures =
                groups.iter().map(|(&id, group)| (group.counts(), group.figures(id, auc)));
            own.extend(figures.clone());
            if self.baseline.is_none() && self.models > 1 {
                kept.push(self.store.put(&figures.map(|pair| pair.1).collect::<Vec<_>>())?);
            }
            let compare = |&earlier: &GroupFigures| {
                let group = groups.get(&earlier.id)?;
                Some((group.counts(), group.figures(earlier.id, auc).minus(earlier)))
            };
            for blob in self.baseline.iter().flat_map(|baseline| &baseline[bucket]) {
                blob.piece().stream(&mut Vec::new(), |earlier| {
                    difference.extend(earlier.iter().filter_map(compare));
                    Ok(())
                })?;
            }
            Ok(())
        };
        by_id(context, &placed.buckets, bucket, |record| record.id, apply, finish)?;
        Ok((Sums { groups: Some([own, difference]), ..Sums::default() }, kept))
    }
}
