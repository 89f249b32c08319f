//! A record's placement is the share of the other class that it beats. Placements are dealt by id
//! into buckets, where those of one group or one row meet.

use bytemuck::{Pod, Zeroable};

use super::route::Route;
use crate::base::{Context, Counts, Population, Result, Share, Totals};
use crate::engine::{Both, Fold, MOST_RUNS, Member, Purpose, Runs, Sink, partition};
use crate::input::{Payload, Source};
use crate::rows::SpareIds;
use crate::simd::{Word, vectorized};
use crate::store::{BucketWriter, Buckets};

/// An amount is a record's mass, or nothing where records do not differ in that.
pub trait Amount: Payload {
    fn new(amount: f64) -> Self;
}

impl Amount for () {
    fn new(_: f64) {}
}

impl Amount for f64 {
    fn new(amount: f64) -> Self {
        amount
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
    let bytes_per_record = Share::BY_ID.of(context.memory) as f64 / records as f64;
    let unit = totals.weight.get().reciprocals();
    let dealer =
        Dealer::new(Rules { context: *context, bytes_per_record, unit, route, spare }, records);
    let Both(fold, dealer) = partition.sweep(by_score, Both(fold(totals.population()), dealer))?;
    Ok((fold, Placements { buckets: dealer.finish()?, records, route, spare, totals }))
}

#[derive(Clone, Copy)]
struct Rules<'a> {
    context: Context<'a>,
    /// A dealer gets this much memory for each of its records.
    bytes_per_record: f64,
    unit: Counts,
    route: Route,
    spare: SpareIds,
}

/// A bucket receives its records from the most positive score to the least.
struct Dealer<'a, K, A> {
    rules: Rules<'a>,
    records: usize,
    writer: Option<BucketWriter<'a, Placed<K, A>>>,
    finished: Buckets<Placed<K, A>>,
    buckets: Vec<u32>,
    placed: Vec<Placed<K, A>>,
}

impl<'a, K: Word, A: Amount> Dealer<'a, K, A> {
    fn new(rules: Rules<'a>, records: usize) -> Self {
        let (finished, buckets, placed) = Default::default();
        Self { rules, records, writer: None, finished, buckets, placed }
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
        Ok(Self::new(self.rules, records))
    }

    fn runs(&mut self, _: &Runs) -> Result<()> {
        Ok(())
    }

    fn members(&mut self, runs: &Runs, members: &[Member]) -> Result<()> {
        let Rules { context, bytes_per_record, unit, route, spare } = self.rules;
        let context = context.with_memory((bytes_per_record * self.records as f64) as usize);
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(BucketWriter::new(context, route.buckets(), self.records)?),
        };
        // Each run has a placement for each class, with the class's sign.
        let mut signed = [[0.0; MOST_RUNS]; 2];
        let [negatives, positives] = &mut signed;
        let runs = *runs;
        vectorized!(for (run, (negative, positive)) in
            negatives.iter_mut().zip(positives).take(runs.len()).enumerate()
        {
            let ahead = (runs.above + runs.run(run).middle()).times(unit);
            (*negative, *positive) = (-ahead.positives.abs(), (1.0 - ahead.negatives).abs());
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
