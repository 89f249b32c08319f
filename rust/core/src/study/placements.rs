//! A record's placement is the share of the other class that it beats. Placements are dealt by id
//! into buckets, where those of one group or one row meet.

use bytemuck::{Pod, Zeroable};

use super::route::Route;
use crate::base::{Context, Counts, Population, Result, Share, Totals};
use crate::engine::{Both, Fold, MOST_RUNS, Member, Purpose, Runs, Sink, partition};
use crate::input::Source;
use crate::rows::SpareIds;
use crate::simd::{Word, vectorized};
use crate::store::{BucketWriter, Buckets};

/// An amount is a record's mass, or nothing where records do not differ in that.
pub trait Amount: Pod + Send + Sync {
    fn new(amount: f64) -> Self;
    fn get(self) -> f64;
}

impl Amount for () {
    fn new(_: f64) {}

    fn get(self) -> f64 {
        1.0
    }
}

impl Amount for f64 {
    fn new(amount: f64) -> Self {
        amount
    }

    fn get(self) -> f64 {
        self
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Placed<K, A> {
    pub id: u64,
    pub key: K,
    /// The sign bit is set for a record of the negative class.
    signed_placement: f64,
    /// A record in a group carries its mass. An independent one carries its norm.
    pub amount: A,
}

impl<K: Word, A: Amount> Placed<K, A> {
    #[inline(always)]
    pub fn is_positive(self) -> bool {
        self.signed_placement.is_sign_positive()
    }

    #[inline(always)]
    pub fn placement(self) -> f64 {
        self.signed_placement.abs()
    }
}

/// The expression is evaluated with the key and amount types of a model's placed records.
macro_rules! with_placed {
    ($totals:expr, $word:ident, $amount:ident => $body:expr) => {
        $crate::base::with_word!($totals.scale().score_type, $word => if $totals.has_amounts() {
            type $amount = f64;
            $body
        } else {
            type $amount = ();
            $body
        })
    };
}
pub(crate) use with_placed;

/// `unit` holds the reciprocals of the class totals.
#[inline(always)]
fn placement(runs: &Runs, run: usize, positive: bool, unit: Counts) -> f64 {
    let ahead = runs.above + runs.run(run).middle();
    [ahead.positives * unit.positives, 1.0 - ahead.negatives * unit.negatives]
        [usize::from(positive)]
}

/// One model's placements lie in buckets, each from the most positive score to the least.
pub struct Placements<K, A> {
    pub buckets: Buckets<Placed<K, A>>,
    pub records: usize,
    pub route: Route,
    pub spare: SpareIds,
    /// These are the totals of the whole population, which may have more records than these.
    pub totals: Totals,
}

/// This sweeps the source into a fold, and deals each record's placement by `route`.
///
/// With `above`, the source is one range of the rows that `totals` describe, and that much weight
/// precedes it. Without, the source has all the rows, and is weighed here.
pub fn place<K: Word, A: Amount, F: Fold>(
    context: &Context,
    source: &dyn Source,
    totals: Totals,
    above: Option<Counts>,
    route: Route,
    spare: SpareIds,
    fold: impl FnOnce(Population) -> F,
) -> Result<(F, Placements<K, A>)> {
    let (by_score, records) = (&context.share(Share::BY_SCORE), source.rows());
    let mut partition = partition(by_score, source, totals, Purpose::Placements)?;
    let totals = if above.is_some() { totals } else { partition.totals };
    partition.above = above.unwrap_or_default();
    let dealer =
        Dealer::new(context.share(Share::BY_ID), records, totals.weight.get(), route, spare);
    let Both(fold, dealer) = partition.sweep(by_score, Both(fold(totals.population()), dealer))?;
    Ok((fold, Placements { buckets: dealer.finish()?, records, route, spare, totals }))
}

/// A bucket receives its records from the most positive score to the least.
struct Dealer<'a, K, A> {
    /// The context's memory must serve for `records`.
    context: Context<'a>,
    records: usize,
    /// A fork gets this much memory for each of its records.
    bytes_per_record: f64,
    unit: Counts,
    route: Route,
    spare: SpareIds,
    writer: Option<BucketWriter<'a, Placed<K, A>>>,
    finished: Buckets<Placed<K, A>>,
    buckets: Vec<u32>,
    placed: Vec<Placed<K, A>>,
}

impl<'a, K: Word, A: Amount> Dealer<'a, K, A> {
    fn new(
        context: Context<'a>,
        records: usize,
        totals: Counts,
        route: Route,
        spare: SpareIds,
    ) -> Self {
        Self {
            context,
            records,
            bytes_per_record: context.memory as f64 / records as f64,
            unit: totals.reciprocals(),
            route,
            spare,
            writer: None,
            finished: Buckets::default(),
            buckets: Vec::new(),
            placed: Vec::new(),
        }
    }

    fn finish(mut self) -> Result<Buckets<Placed<K, A>>> {
        if let Some(writer) = self.writer {
            self.finished.append(writer.finish(&mut |_, _| ())?);
        }
        Ok(self.finished)
    }
}

impl<K: Word, A: Amount> Sink for Dealer<'_, K, A> {
    fn fork(&self, records: usize) -> Result<Self> {
        let context = self.context.with_memory((self.bytes_per_record * records as f64) as usize);
        Ok(Self {
            bytes_per_record: self.bytes_per_record,
            unit: self.unit,
            ..Self::new(context, records, Counts::default(), self.route, self.spare)
        })
    }

    fn runs(&mut self, _: &Runs) -> Result<()> {
        Ok(())
    }

    fn members(&mut self, runs: &Runs, members: &[Member]) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => {
                none.insert(BucketWriter::new(self.context, self.route.buckets(), self.records)?)
            }
        };
        let (route, unit, spare) = (self.route, self.unit, self.spare);
        // Each run has a placement for each class, with the class's sign.
        let mut signed = [[0.0; MOST_RUNS]; 2];
        let [negatives, positives] = &mut signed;
        let runs = *runs;
        vectorized!(for (run, (negative, positive)) in
            negatives.iter_mut().zip(positives).take(runs.len()).enumerate()
        {
            *negative = -placement(&runs, run, false, unit).abs();
            *positive = placement(&runs, run, true, unit).abs();
        });
        self.buckets.resize(members.len(), 0);
        self.placed.resize(members.len(), Placed::zeroed());
        for ((bucket, placed), member) in self.buckets.iter_mut().zip(&mut self.placed).zip(members)
        {
            let run = member.run as usize % MOST_RUNS;
            let in_a_group = route.by_group() & !spare.contains(member.id);
            *bucket = route.bucket(member.id);
            *placed = Placed {
                id: member.id,
                key: K::from_low_bits(runs.keys[run]),
                signed_placement: signed[usize::from(member.positive)][run],
                amount: A::new(if in_a_group { member.mass } else { member.norm }),
            };
        }
        writer.extend(&self.buckets, &self.placed)
    }

    fn join(&mut self, later: Self) -> Result<()> {
        self.finished.append(later.finish()?);
        Ok(())
    }

    fn forks_are_cheap(&self) -> bool {
        false
    }
}
