//! From one model's placements after another to the sums that their errors need.

use serde::{Deserialize, Serialize};

use super::groups::{self, GroupSums, Role};
use super::paired;
use super::placements::{Amount, Placed, Route};
use crate::context::Context;
use crate::error::Result;
use crate::key::Word;
use crate::metrics::Population;
use crate::rows::SpareIds;
use crate::store::{Blob, Buckets, Store};
use crate::sum::RunningCounts;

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
    groups: groups::Baseline,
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
        let context = &context.with_room(context.room.saturating_sub(placed.bytes_in_memory()));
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
                let reduced = groups::reduce(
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
