//! What a task makes of the letters that it receives.

use std::collections::BTreeMap;

use bytemuck::cast_slice;

use super::cuts::Duty;
use super::mail::{Facts, Letter, Outbox, Topic};
use super::packet::Packets;
use crate::base::{Context, Error, Result, RunningCounts, Share};
use crate::engine::{Both, Fold, Load, Ranges, partition, sweep};
use crate::input::Joined;
use crate::metrics::{Auc, GroupSums, SummaryFold};
use crate::simd::Word;
use crate::store::{Blob, BucketWriter, Buckets, Store};
use crate::study::{Amount, Dealer, Outcome, Placed, Reduction, Route, Sums, detail, with_placed};

/// A letter of placements ends once it has this many.
const LETTER_RECORDS: usize = 1 << 12;

/// One topic's letters, merged as they arrive.
#[derive(Default)]
struct Pile {
    facts: Option<Facts>,
    duty: Duty,
    above: RunningCounts,
    bodies: Vec<(usize, Blob)>,
    area: Option<Auc>,
    fold: Option<SummaryFold>,
    sums: Sums,
}

impl Pile {
    fn facts(&self) -> Result<Facts> {
        self.facts.ok_or(Error::Garbled)
    }

    /// A range's records, ready to sweep.
    fn ranges(&self, context: &Context, load: Load) -> Result<Box<dyn Ranges>> {
        let score_type = self.facts()?.scale.score_type;
        let sealed = Joined::new(self.bodies.iter().collect(), |body| body.0);
        Ok(partition(context, &Packets { sealed, score_type }, score_type, load)?.ranges)
    }

    fn records(&self) -> usize {
        self.bodies.iter().map(|(records, _)| records).sum()
    }
}

fn append<F: Fold>(so_far: &mut Option<F>, later: F) {
    match so_far {
        Some(fold) => fold.append(later),
        None => *so_far = Some(later),
    }
}

/// Parcels must arrive by their senders' addresses, and in the order sent: folds and groups rely
/// on meeting the scores in order.
pub struct Inbox {
    store: Store,
    piles: BTreeMap<Topic, Pile>,
}

impl Inbox {
    pub fn new(store: Store) -> Self {
        Self { store, piles: BTreeMap::new() }
    }

    pub fn records(&self) -> usize {
        self.piles.values().map(Pile::records).sum()
    }

    pub fn receive(&mut self, mut parcel: &[u8]) -> Result<()> {
        while !parcel.is_empty() {
            let (topic, letter, body) = Letter::read(&mut parcel)?;
            let pile = self.piles.entry(topic).or_default();
            match letter {
                Letter::Share(facts, duty, above) => {
                    pile.duty = duty;
                    pile.above += above;
                    match &mut pile.facts {
                        Some(so_far) => so_far.add(facts)?,
                        none => *none = Some(facts),
                    }
                }
                Letter::Records(records) => pile.bodies.push((records, self.store.put(body)?)),
                Letter::Area(facts, area) => {
                    pile.facts = Some(facts);
                    append(&mut pile.area, area);
                }
                Letter::Fold(facts, fold) => {
                    pile.facts = Some(facts);
                    append(&mut pile.fold, *fold);
                }
                Letter::Sums(sums) => pile.sums.merge(*sums),
            }
        }
        Ok(())
    }

    /// A range's work.
    pub fn sweep(&self, context: &Context) -> Result<Outbox> {
        let (context, mut outbox) = (&self.store.context(context), Outbox::default());
        for (&topic, pile) in &self.piles {
            let facts = pile.facts()?;
            let fold = SummaryFold::new(facts.population(), detail(topic.subset.checked_sub(1)));
            let (fold, homes_reached) = match (facts.route, pile.duty) {
                (Some(route), Duty::TieMembers) => {
                    self.place(context, topic, route, (), &mut outbox)?;
                    continue;
                }
                (Some(route), Duty::Whole) => {
                    self.place(context, topic, route, fold, &mut outbox)?
                }
                (None, _) | (_, Duty::TieRun) => {
                    let ranges = pile.ranges(context, Load::for_summary(facts.weighted, true))?;
                    (sweep(context, &*ranges, pile.above.get(), fold)?, Vec::new())
                }
            };
            if let Some(route) = facts.route {
                let area =
                    Letter::Area(facts, fold.auc().clone()).write(&self.store, topic, &[])?;
                // A home needs the whole AUC if any range has records for it.
                let homes =
                    if facts.ranges > 1 { (0..route.buckets()).collect() } else { homes_reached };
                homes.into_iter().for_each(|home| outbox.post(Some(home), area.clone()));
            }
            outbox.post(None, Letter::Fold(facts, Box::new(fold)).write(&self.store, topic, &[])?);
        }
        Ok(outbox)
    }

    /// Sweeps a topic's records into `fold`, and posts their placements. Also gives the homes that
    /// got any.
    fn place<F: Fold>(
        &self,
        context: &Context,
        topic: Topic,
        route: Route,
        fold: F,
        outbox: &mut Outbox,
    ) -> Result<(F, Vec<usize>)> {
        let (pile, half) = (&self.piles[&topic], &context.share(Share::BY_SCORE));
        let facts = pile.facts()?;
        let ranges = pile.ranges(half, Load::for_placements(facts.has_amounts))?;
        with_placed!(facts.scale.score_type, facts.has_amounts, K, A => {
            let dealer = Dealer::<K, A>::new(context.share(Share::BY_ID), pile.records(), facts.totals.get(), route, facts.spare());
            let Both(fold, dealer) = sweep(half, &*ranges, pile.above.get(), Both(fold, dealer))?;
            let (placed, mut reached) = (dealer.finish()?, Vec::new());
            for home in 0..route.buckets() {
                if self.send_home(context, topic, &placed, home, outbox)? {
                    reached.push(home);
                }
            }
            Ok((fold, reached))
        })
    }

    /// Whether there was anything to send.
    fn send_home<K: Word, A: Amount>(
        &self,
        context: &Context,
        topic: Topic,
        placed: &Buckets<Placed<K, A>>,
        home: usize,
        outbox: &mut Outbox,
    ) -> Result<bool> {
        let (mut body, mut any) = (Vec::new(), false);
        let mut send = |body: &mut Vec<Placed<K, A>>| {
            if !body.is_empty() {
                outbox.post(
                    Some(home),
                    Letter::Records(body.len()).write(&self.store, topic, cast_slice(body))?,
                );
                body.clear();
                any = true;
            }
            Ok(())
        };
        placed.read(context, home, |records| {
            body.extend_from_slice(records);
            if body.len() < LETTER_RECORDS { Ok(()) } else { send(&mut body) }
        })?;
        send(&mut body).map(|()| any)
    }

    /// A home's work.
    pub fn reduce(&self, context: &Context) -> Result<Outbox> {
        let (context, mut outbox) = (&self.store.context(context), Outbox::default());
        let piles: Vec<_> = self.piles.iter().filter(|(_, pile)| !pile.bodies.is_empty()).collect();
        for models in piles.chunk_by(|a, b| a.0.subset == b.0.subset) {
            let mut reduction =
                Reduction::new(&self.store, models.len(), models[0].1.facts()?.spare());
            for &(&topic, pile) in models {
                let facts = pile.facts()?;
                let sums = with_placed!(facts.scale.score_type, facts.has_amounts, K, A => reduce::<K, A>(context, pile, &mut reduction))?;
                outbox.post(None, Letter::Sums(Box::new(sums)).write(&self.store, topic, &[])?);
            }
        }
        Ok(outbox)
    }

    /// The last task's work: the outcome of each subset that has rows.
    pub fn outcomes(&self) -> Result<BTreeMap<usize, Outcome>> {
        let mut outcomes = BTreeMap::<usize, Outcome>::new();
        for (topic, pile) in &self.piles {
            let (facts, fold) = (pile.facts()?, pile.fold.clone().ok_or(Error::Garbled)?);
            let mut sums = pile.sums.clone();
            if facts.route.is_some_and(Route::by_group) {
                // No home hears of a slice whose rows all weigh nothing.
                sums.groups
                    .get_or_insert_with(|| [(); 2].map(|()| GroupSums::new(facts.population())));
            }
            let summary = fold.finish(facts.rows, facts.observations);
            outcomes.entry(topic.subset).or_default().push(
                summary,
                facts.observations,
                facts.ungrouped,
                &sums,
            );
        }
        Ok(outcomes)
    }
}

/// Deals a home's placements into buckets, as a sweep on one machine would have.
fn reduce<K: Word, A: Amount>(
    context: &Context,
    pile: &Pile,
    reduction: &mut Reduction,
) -> Result<Sums> {
    let facts = pile.facts()?;
    let (homes, area) = facts.route.zip(pile.area.as_ref()).ok_or(Error::Garbled)?;
    let records = pile.records();
    let route = if homes.by_group() {
        Route::hashed(context, records)
    } else {
        Route::consecutive(context, records)
    };
    let mut writer = BucketWriter::new(context.share(Share::BY_ID), route.buckets(), records)?;
    let (mut scratch, mut placed, mut buckets) = (Vec::new(), Vec::new(), Vec::new());
    for (_, body) in &pile.bodies {
        context.check()?;
        placed.clear();
        placed.extend_from_slice(body.piece::<Placed<K, A>>().load(&mut scratch)?);
        if !homes.by_group() {
            // Back to the positions that the rows had at their sender.
            placed.iter_mut().for_each(|record| record.id /= homes.buckets() as u64);
        }
        buckets.clear();
        buckets.extend(placed.iter().map(|record| route.bucket(record.id)));
        writer.extend(&buckets, &placed)?;
    }
    let placed = writer.finish(&mut |_, _| ())?;
    reduction.reduce(context, &placed, route, records, facts.population(), area.value())
}
