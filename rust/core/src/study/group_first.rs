//! Group AUC alone needs no placements, and so no order of all rows. They are dealt by group first,
//! and each bucket is finished within the cache.

use super::by_id::States;

use super::placements::with_placed;
use super::route::Route;
use super::small_groups::SmallGroups;
use crate::base::{Context, Counts, Result, RunningCounts, Totals, spans};
use crate::engine::{Extent, Sorter, deal, gather};
use crate::input::{Block, Payload, Record, Source, Tagged};
use crate::metrics::{Group, GroupAuc, GroupSums};
use crate::rows::SpareIds;
use crate::simd::{Word, vectorized};
use crate::store::{Buckets, Buffer};

const RECORDS_PER_BUCKET: usize = 1 << 13;
const MOST_BUCKETS: usize = 1024;

/// The result is `None` where one bucket is so much larger that it would leave threads idle.
pub fn group_auc(
    context: &Context,
    source: &dyn Source,
    known: Totals,
) -> Result<Option<GroupAuc>> {
    with_placed!(known, K, A => by_group::<K, Tagged<A>>(context, source, known))
}

fn by_group<K: Word, P: Payload>(
    context: &Context,
    source: &dyn Source,
    known: Totals,
) -> Result<Option<GroupAuc>> {
    let hashes = source.rows().div_ceil(RECORDS_PER_BUCKET).clamp(1, MOST_BUCKETS);
    let (buckets, weight) = deal_by_group::<K, P>(context, source, hashes)?;
    let population = known.weighed(weight, Counts::default())?.population();
    let lengths = context.map((0..2 * hashes).collect(), |bucket| Ok(buckets.len(bucket)))?;
    if lengths.iter().any(|&len| len > (4 * source.rows() / hashes).max(1 << 19)) {
        return Ok(None);
    }

    let factors = GroupSums::factors(population);
    let tasks = spans(0..hashes, hashes.div_ceil(8 * context.threads)).collect();
    let parts = context.map(tasks, |hashes| {
        let (mut sorter, mut scratch, mut groups) =
            (Sorter::default(), Buffer::default(), States::<Group>::default());
        let mut sums = GroupSums::new(population, SpareIds::default());
        let mut small = (!P::WANTED.masses).then(|| SmallGroups::new(source.rows()));
        for hash in hashes {
            let halves = [(2 * hash, K::ZERO), (2 * hash + 1, K::TOP)];
            if let Some(small) = &mut small {
                for (bucket, top) in halves {
                    buckets.read_ahead(context, bucket, |records, upcoming| {
                        small.extend(records, top, upcoming)
                    })?;
                }
                if small.add_to(&mut sums)? {
                    continue;
                }
            }
            for (bucket, top) in halves {
                let (records, spare) =
                    scratch.at_least(2 * lengths[bucket])?.split_at_mut(lengths[bucket]);
                gather(&|take| buckets.read_ahead(context, bucket, take), records)?;
                sorter.sort(records, spare, &Extent::of(records));
                for &record in records.iter() {
                    let group = groups.entry({ record.payload }.id()).or_default();
                    group.add((top | record.key()).to_u64(), record.counts().times(factors), 0.0);
                }
            }
            sums.extend(groups.drain().map(|(id, group)| (group.counts(), group.figures(id, 0.0))));
        }
        Ok(sums)
    })?;
    let mut all = GroupSums::new(population, SpareIds::default());
    parts.into_iter().for_each(|part| all.merge(part));
    Ok(Some(all.group_auc()))
}

/// Each hash has two buckets, since a record does not hold its key's top bit.
fn deal_by_group<K: Word, P: Payload>(
    context: &Context,
    source: &dyn Source,
    hashes: usize,
) -> Result<(Buckets<Record<K, P>>, Counts)> {
    let route = Route::Hashed { buckets: hashes };
    let parts = context.map(context.stripes(source.rows()), |rows| {
        let mut totals = RunningCounts::default();
        let by_hash = |block: &Block, buckets: &mut [u32]| {
            totals +=
                if P::WANTED.masses { block.by_class(&block.masses) } else { block.observations() };
            let routed = buckets.iter_mut().zip(block.ids.iter().zip(block.keys::<K>()));
            vectorized!(for (bucket, (&id, &key)) in routed {
                *bucket = 2 * route.bucket(id) + u32::from(key >= K::TOP);
            });
        };
        let buckets = deal(context.one_thread(), source, rows, 2 * hashes, by_hash, |_, _| ())?;
        Ok((buckets, totals.get()))
    })?;
    let (mut all, weight) =
        (Buckets::default(), RunningCounts::total(parts.iter().map(|part| part.1)));
    parts.into_iter().for_each(|part| all.append(part.0));
    Ok((all, weight))
}
