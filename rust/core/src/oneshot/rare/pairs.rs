//! Each row of the common class makes pairs with the sorted rare class, which are summed here.

use std::ops::Range;

use bytemuck::Zeroable;

use super::ranker::{Ranker, Ranks};
use crate::base::{Counts, Result, Sum, lane_sums};
use crate::input::{BLOCK_RECORDS, Batch, Block, Source, Wanted};
use crate::metrics::Auc;
use crate::simd::{GROUP, Word, look_up, nonzero, vectorized};

pub struct Rare<'a, K> {
    pub class: u8,
    pub ranker: Ranker<'a, K>,
    /// With weights, this much of the rare class lies before each rank.
    pub ahead: Option<&'a [f64]>,
    pub total: f64,
}

#[derive(Default)]
pub struct Pairs {
    /// Without weights, a pair counts 2 with the rare row ahead, and 1 where it is tied.
    rows: u64,
    doubled: u64,
    /// With weights, these are Σ weight · the share of the rare class ahead, and behind.
    shares: [Sum; 2],
}

/// Contested rows wait here while the keys that settle them are fetched.
#[derive(Zeroable)]
struct Contests<K> {
    len: usize,
    keys: [K; BLOCK_RECORDS],
    ranks: [u32; BLOCK_RECORDS],
    weights: [f64; BLOCK_RECORDS],
}

impl<K: Word> Rare<'_, K> {
    pub fn pairs(&self, batch: &Batch, rows: Range<usize>) -> Result<Pairs> {
        let (mut pairs, mut ranks, mut contests) =
            (Pairs::default(), Ranks::zeroed(), Contests::zeroed());
        let mut contested = [0; BLOCK_RECORDS + GROUP];
        batch.read(rows, &mut Block::new(Wanted::default()), &mut |block| {
            let keys = block.keys();
            self.ranker.rank(keys, &block.positive, self.class, block.upcoming, &mut ranks);
            let (_, found) = nonzero(ranks.contested.as_chunks().0, 0, &mut contested);
            if contests.len + found > BLOCK_RECORDS {
                self.add_contested(&mut contests, &mut pairs);
            }
            let (rows, from) = (&contested[..found], contests.len);
            for ((&row, key), rank) in
                rows.iter().zip(&mut contests.keys[from..]).zip(&mut contests.ranks[from..])
            {
                (*key, *rank) = (keys[row as usize], ranks.before[row as usize]);
                self.ranker.expect(*rank);
            }
            if self.ahead.is_some() {
                look_up(
                    &block.weights,
                    rows,
                    |row| row,
                    [],
                    &mut contests.weights[from..][..found],
                );
            }
            contests.len += found;
            self.add_settled(block, &ranks, &mut pairs);
            Ok(())
        })?;
        self.add_contested(&mut contests, &mut pairs);
        Ok(pairs)
    }

    fn add_settled(&self, block: &Block, ranks: &Ranks, pairs: &mut Pairs) {
        let (class, len) = (self.class, block.len());
        let kinds = block.positive.iter().zip(&ranks.contested);
        let is_settled = move |(&own, &contested): (&u8, &u8)| (own != class) & (contested == 0);
        let Some(ahead) = self.ahead else {
            // Sums that wrap are quick. That of the upper halves tells how often this one did.
            let (rows, wrapped, upper) = vectorized!(kinds.zip(&ranks.before).fold(
                (0u32, 0u32, 0u32),
                |(rows, wrapped, upper), (kind, &rank)| {
                    let rank = if is_settled(kind) { rank } else { 0 };
                    (
                        rows + u32::from(is_settled(kind)),
                        wrapped.wrapping_add(rank),
                        upper + (rank >> 16),
                    )
                }
            ));
            pairs.rows += u64::from(rows);
            pairs.doubled +=
                2 * ((u64::from(upper) << 16) + u64::from(wrapped.wrapping_sub(upper << 16)));
            return;
        };
        let [mut weights, mut weight_ahead] = [[0.0; BLOCK_RECORDS]; 2];
        look_up(ahead, &ranks.before[..len], |rank| rank, [], &mut weight_ahead[..len]);
        let rows = weights.iter_mut().zip(&*block.weights).zip(kinds);
        vectorized!(for ((out, &weight), kind) in rows {
            *out = if is_settled(kind) { weight } else { 0.0 };
        });
        self.add_weighted(&weights[..len], &weight_ahead, pairs);
    }

    fn add_contested(&self, contests: &mut Contests<K>, pairs: &mut Pairs) {
        let len = std::mem::take(&mut contests.len);
        let (ranks, tied) = (&mut contests.ranks[..len], &mut [0; BLOCK_RECORDS][..len]);
        self.ranker.settle(&contests.keys[..len], ranks, tied);
        let positions = ranks.iter().zip(&*tied);
        let Some(ahead) = self.ahead else {
            pairs.rows += len as u64;
            pairs.doubled += vectorized!(
                positions.map(|(&rank, &tied)| u64::from(2 * rank + tied)).sum::<u64>()
            );
            return;
        };
        let mut weight_ahead = [0.0; BLOCK_RECORDS];
        for (out, (&rank, &tied)) in weight_ahead.iter_mut().zip(positions) {
            *out = 0.5 * (ahead[rank as usize] + ahead[(rank + tied) as usize]);
        }
        self.add_weighted(&contests.weights[..len], &weight_ahead, pairs);
    }

    fn add_weighted(&self, weights: &[f64], weight_ahead: &[f64], pairs: &mut Pairs) {
        let (total, unit) = (self.total, self.total.recip());
        let sums = lane_sums(
            weights.len(),
            #[inline(always)]
            move |span: Range<usize>| {
                let (weights, ahead) = (&weights[span.clone()], &weight_ahead[span]);
                #[inline(always)]
                move |row: usize| {
                    [
                        weights[row] * (ahead[row] * unit),
                        weights[row] * ((total - ahead[row]) * unit),
                    ]
                }
            },
        );
        pairs.shares.iter_mut().zip(sums).for_each(|(share, sum)| *share += sum);
    }

    /// The result is `None` for weights so extreme that they must be rescaled, or refused.
    pub fn auc(&self, parts: &[Pairs]) -> Option<(f64, Counts)> {
        let by_class = |[rare, common]: [f64; 2]| {
            if self.class == 1 { [rare, common] } else { [common, rare] }
        };
        let totals = |common: f64| {
            let [positives, negatives] = by_class([self.total, common]);
            Counts { positives, negatives }
        };
        if self.ahead.is_none() {
            let common: u64 = parts.iter().map(|part| part.rows).sum();
            let doubled: u128 = parts.iter().map(|part| u128::from(part.doubled)).sum();
            let (all, totals) =
                (2 * self.total as u128 * u128::from(common), totals(common as f64));
            return Some((
                Auc::of_pairs(if self.class == 1 { doubled } else { all - doubled }, totals),
                totals,
            ));
        }
        let shares = [0, 1].map(|side| {
            let mut sum = Sum::default();
            parts.iter().for_each(|part| sum += part.shares[side]);
            sum.get()
        });
        let ([right, wrong], common) = (by_class(shares), shares[0] + shares[1]);
        let usual = [self.total, common].iter().all(|total| (1e-200..1e200).contains(total));
        usual.then(|| ((right / (right + wrong)).clamp(0.0, 1.0), totals(common)))
    }
}
