//! Gives each record its placement, the share of the other class that it beats, and deals it by
//! its id into buckets, where the placements of one group or one row meet.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::base::{Context, Counts, Result, Share};
use crate::engine::{MOST_RUNS, Member, Runs, Sink};
use crate::rows::SpareIds;
use crate::simd::{Word, vectorized};
use crate::store::{BucketWriter, Buckets};

const RECORDS_PER_BUCKET: usize = 1 << 16;
const MOST_BUCKETS: usize = 1024;

/// A record's mass, where records differ in it.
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
    /// Its sign bit is set for a negative.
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

/// Evaluates the expression with the key and amount types of a model's placed records.
macro_rules! with_placed {
    ($score_type:expr, $has_amounts:expr, $word:ident, $amount:ident => $body:expr) => {
        $crate::base::with_word!($score_type, $word => if $has_amounts {
            type $amount = f64;
            $body
        } else {
            type $amount = ();
            $body
        })
    };
}
pub(crate) use with_placed;

/// The placement of a record of the class in this run. `unit` holds the totals' reciprocals.
#[inline(always)]
pub fn placement(runs: &Runs, run: usize, positive: bool, unit: Counts) -> f64 {
    let ahead = runs.above + runs.run(run).middle();
    [ahead.positives * unit.positives, 1.0 - ahead.negatives * unit.negatives]
        [usize::from(positive)]
}

/// Which bucket an id goes to. It is the same for every model.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Route {
    Hashed {
        buckets: usize,
    },
    /// Ids are positions, and a bucket holds 2^`bits` consecutive ones.
    Consecutive {
        buckets: usize,
        bits: u32,
    },
    /// On a cluster, the buckets are tasks.
    Homes {
        buckets: usize,
        ids: Identity,
    },
}

/// What the ids on a cluster stand for. Those of rows and text keys hold for one sender only, so
/// their remainder is the sender's number.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Identity {
    Row,
    TextGroup,
    NumberGroup,
}

impl Route {
    pub fn hashed(context: &Context, records: usize) -> Self {
        let affordable = BucketWriter::<Placed<u64, f64>>::most_buckets(
            context.share(Share::BY_ID).one_thread(),
        );
        Self::Hashed {
            buckets: records.div_ceil(RECORDS_PER_BUCKET).clamp(1, MOST_BUCKETS.min(affordable)),
        }
    }

    pub fn consecutive(context: &Context, records: usize) -> Self {
        let bits =
            records.div_ceil(Self::hashed(context, records).buckets()).next_power_of_two().ilog2();
        Self::Consecutive { buckets: records.div_ceil(1 << bits).max(1), bits }
    }

    pub fn buckets(self) -> usize {
        match self {
            Self::Hashed { buckets }
            | Self::Consecutive { buckets, .. }
            | Self::Homes { buckets, .. } => buckets,
        }
    }

    pub fn by_group(self) -> bool {
        !matches!(self, Self::Consecutive { .. } | Self::Homes { ids: Identity::Row, .. })
    }

    #[inline(always)]
    pub fn bucket(self, id: u64) -> u32 {
        match self {
            Self::Hashed { buckets } => {
                let hash = (id ^ id >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
                ((hash * buckets as u64) >> 32) as u32
            }
            Self::Consecutive { bits, .. } => (id >> bits) as u32,
            // Another hash than that by which the home then fills its own buckets.
            Self::Homes { buckets, ids: Identity::NumberGroup } => {
                (((id ^ id >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) % buckets as u64)
                    as u32
            }
            Self::Homes { buckets, .. } => (id % buckets as u64) as u32,
        }
    }
}

/// A bucket receives its records from the most positive score to the least.
pub struct Dealer<'a, K, A> {
    /// Its room is for `records`.
    context: Context<'a>,
    records: usize,
    /// The room for one record, which forks are given in proportion.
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
    pub fn new(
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

    pub fn finish(mut self) -> Result<Buckets<Placed<K, A>>> {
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
        // For each class, each run's placement with the class's sign.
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
