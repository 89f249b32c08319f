//! From one model's placements after another to the sums that their errors need.

use serde::{Deserialize, Serialize};

use super::by_id::by_id;
use super::paired;
use super::placements::{Amount, Placed, Route};
use crate::base::{Context, Counts, Population, Result, RunningCounts};
use crate::metrics::{Group, GroupOutcome, GroupSums};
use crate::rows::SpareIds;
use crate::simd::Word;
use crate::store::{Blob, Buckets, Store};

/// Over some whole groups, or some independent rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sums {
    /// Of the model's own outcomes, and of their differences from the first model's.
    pub groups: Option<[GroupSums; 2]>,
    /// Of the rows' differences from the first model, where there are no groups.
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

/// Keeps what the later models need of the first.
pub struct Reduction<'a> {
    store: &'a Store,
    models: usize,
    spare: SpareIds,
    next_model: usize,
    groups: Baseline,
    records: Vec<Blob>,
}

impl<'a> Reduction<'a> {
    pub fn new(store: &'a Store, models: usize, spare: SpareIds) -> Self {
        Self { store, models, spare, next_model: 0, groups: Vec::new(), records: Vec::new() }
    }

    /// The next model's sums. `placed` holds `records`, and `auc` is that of the whole population.
    pub fn reduce<K: Word, A: Amount>(
        &mut self,
        context: &Context,
        placed: &Buckets<Placed<K, A>>,
        route: Route,
        records: usize,
        population: Population,
        auc: f64,
    ) -> Result<Sums> {
        let context = &context.less(placed.bytes_in_memory());
        let (mut sums, is_first) = (Sums::default(), self.next_model == 0);
        self.next_model += 1;
        match route {
            Route::Consecutive { bits, .. } if is_first => {
                self.records =
                    paired::keep_baseline(context, self.store, placed, records, bits, auc)?;
            }
            Route::Consecutive { bits, .. } => {
                sums.squares += paired::squared_differences(
                    context,
                    &self.records,
                    placed,
                    bits,
                    auc,
                    population.totals,
                )?;
            }
            _ => {
                let role = match is_first {
                    true if self.models == 1 => Role::Alone,
                    true => Role::Baseline(self.store),
                    false => Role::Challenger(&self.groups),
                };
                let reduced = reduce_groups(
                    context,
                    placed,
                    route.buckets(),
                    population,
                    self.spare,
                    auc,
                    &role,
                )?;
                if is_first {
                    self.groups = reduced.outcomes;
                }
                sums.groups = Some([reduced.own, reduced.difference]);
            }
        }
        Ok(sums)
    }
}

/// The first model's outcomes, by bucket, which later models are compared with.
pub type Baseline = Vec<Vec<Blob>>;

pub enum Role<'a> {
    Alone,
    Baseline(&'a Store),
    Challenger(&'a Baseline),
}

pub struct Reduced {
    pub own: GroupSums,
    pub difference: GroupSums,
    pub outcomes: Baseline,
}

/// Brings each group's placements together.
pub fn reduce_groups<K: Word, A: Amount>(
    context: &Context,
    placed: &Buckets<Placed<K, A>>,
    buckets: usize,
    population: Population,
    spare: SpareIds,
    auc: f64,
    role: &Role,
) -> Result<Reduced> {
    let scale = GroupSums::scale(population);
    let mut sums = GroupSums::new(population);
    sums.spare = spare;
    let empty = || Reduced { own: sums.clone(), difference: sums.clone(), outcomes: Vec::new() };
    let parts = context.map((0..buckets).collect(), |bucket| {
        let (mut part, mut kept) = (empty(), Vec::new());
        let apply = |group: &mut Group, record: Placed<K, A>| {
            let mass = Counts::of(record.is_positive(), record.amount.get()).times(scale);
            group.add(record.key.to_u64(), mass, record.placement());
        };
        by_id(
            &context.one_thread(),
            placed,
            bucket,
            |record| record.id,
            apply,
            |groups| {
                let outcomes =
                    groups.iter().map(|(&id, group)| (group.counts(), group.outcome(id, auc)));
                part.own.extend(outcomes.clone());
                match role {
                    Role::Alone => {}
                    Role::Baseline(store) => kept.push(
                        store.put(&outcomes.map(|(_, outcome)| outcome).collect::<Vec<_>>())?,
                    ),
                    Role::Challenger(baseline) => {
                        for blob in &baseline[bucket] {
                            blob.piece::<GroupOutcome>().stream(&mut Vec::new(), |earlier| {
                                let paired = earlier.iter().filter_map(|&earlier| {
                                    Some((groups.get(&earlier.id)?, earlier))
                                });
                                part.difference.extend(paired.map(|(group, earlier)| {
                                    (group.counts(), group.outcome(earlier.id, auc).minus(earlier))
                                }));
                                Ok(())
                            })?;
                        }
                    }
                }
                Ok(())
            },
        )?;
        Ok((part, kept))
    })?;
    let mut whole = empty();
    for (part, kept) in parts {
        whole.own.merge(part.own);
        whole.difference.merge(part.difference);
        whole.outcomes.push(kept);
    }
    Ok(whole)
}
