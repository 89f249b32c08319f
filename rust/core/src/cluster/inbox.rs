//! What a task makes of the letters that it receives.

use std::collections::BTreeMap;

use bytemuck::cast_slice;

use super::edges::RangeKind;
use super::mail::{Header, Letter, Outbox, Topic};
use super::packet::Packets;
use crate::base::{Context, Error, Result, RunningCounts, Share, Totals};
use crate::engine::{Fold, Purpose, partition};
use crate::input::Joined;
use crate::metrics::{Auc, GroupSums, SummaryFold};
use crate::simd::Word;
use crate::store::{Blob, BucketWriter, Buckets, Store};
use crate::study::{
    Amount, Outcome, Placed, Placements, Reduction, Route, Sums, detail, place, with_placed,
};

/// A letter of placements ends once it has this many.
const LETTER_RECORDS: usize = 1 << 12;

/// One topic's letters, merged as they arrive.
#[derive(Default)]
struct Pile {
    header: Option<Header>,
    kind: RangeKind,
    above: RunningCounts,
    bodies: Vec<(usize, Blob)>,
    area: Option<Auc>,
    fold: Option<SummaryFold>,
    sums: Sums,
}

impl Pile {
    fn header(&self) -> Result<Header> {
        self.header.ok_or(Error::Garbled)
    }

    fn packets(&self, totals: &Totals) -> Packets<'_> {
        let sealed = Joined::new(self.bodies.iter().collect(), |body| body.0);
        Packets { sealed, score_type: totals.scale().score_type }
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
                Letter::Share(header, kind, above) => {
                    pile.kind = kind;
                    pile.above += above;
                    pile.header =
                        Some(pile.header.map_or(Ok(header), |so_far| so_far.join(header))?);
                }
                Letter::Records(records) => pile.bodies.push((records, self.store.put(body)?)),
                Letter::Area(header, area) => {
                    pile.header = Some(header);
                    append(&mut pile.area, area);
                }
                Letter::Fold(header, fold) => {
                    pile.header = Some(header);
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
            let header = pile.header()?;
            let fold =
                SummaryFold::new(header.totals.population(), detail(topic.subset.checked_sub(1)));
            let (fold, homes_reached) = match (header.route, pile.kind) {
                (Some(route), RangeKind::TieMembers) => {
                    self.place(context, topic, route, (), &mut outbox)?;
                    continue;
                }
                (Some(route), RangeKind::Ordinary) => {
                    self.place(context, topic, route, fold, &mut outbox)?
                }
                (None, _) | (_, RangeKind::TieRun) => {
                    // A record here is a whole run, and so stands for many observations.
                    let known = Totals { repeats: true, ..header.totals };
                    let mut partition =
                        partition(context, &pile.packets(&known), known, Purpose::Summary)?;
                    partition.above = pile.above.get();
                    (partition.sweep(context, fold)?, Vec::new())
                }
            };
            if let Some(route) = header.route {
                let area =
                    Letter::Area(header, fold.auc().clone()).write(&self.store, topic, &[])?;
                // A home needs the whole AUC if any range has records for it.
                let homes =
                    if header.ranges > 1 { (0..route.buckets()).collect() } else { homes_reached };
                homes.into_iter().for_each(|home| outbox.post(Some(home), area.clone()));
            }
            outbox.post(None, Letter::Fold(header, Box::new(fold)).write(&self.store, topic, &[])?);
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
        let (pile, mut reached) = (&self.piles[&topic], Vec::new());
        let (header, above) = (pile.header()?, Some(pile.above.get()));
        let (source, spare) = (&pile.packets(&header.totals), header.spare());
        with_placed!(header.totals, K, A => {
            let (fold, placed) =
                place::<K, A, F>(context, source, header.totals, above, route, spare, |_| fold)?;
            for home in 0..route.buckets() {
                if self.send_home(context, topic, &placed.buckets, home, outbox)? {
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
            let mut reduction = Reduction::new(&self.store, models.len());
            for &(&topic, pile) in models {
                let totals = pile.header()?.totals;
                let sums =
                    with_placed!(totals, K, A => reduce::<K, A>(context, pile, &mut reduction))?;
                outbox.post(None, Letter::Sums(Box::new(sums)).write(&self.store, topic, &[])?);
            }
        }
        Ok(outbox)
    }

    /// The last task's work: the outcome of each subset that has rows.
    pub fn outcomes(&self) -> Result<BTreeMap<usize, Outcome>> {
        let mut outcomes = BTreeMap::<usize, Outcome>::new();
        for (topic, pile) in &self.piles {
            let (header, fold) = (pile.header()?, pile.fold.clone().ok_or(Error::Garbled)?);
            let mut sums = pile.sums.clone();
            if header.route.is_some_and(Route::by_group) {
                // No home hears of a slice whose rows all weigh nothing.
                let empty = |()| GroupSums::new(header.totals.population(), header.spare());
                sums.groups.get_or_insert_with(|| [(); 2].map(empty));
            }
            let summary = fold.finish(&header.totals);
            outcomes.entry(topic.subset).or_default().push(summary, &header.totals, &sums);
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
    let header = pile.header()?;
    let (homes, area) = header.route.zip(pile.area.as_ref()).ok_or(Error::Garbled)?;
    let records = pile.records();
    let route = Route::local(context, records, homes.by_group());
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
    let (buckets, spare) = (writer.finish(&mut |_, _| ())?, header.spare());
    let placed = Placements { buckets, records, route, spare, totals: header.totals };
    reduction.reduce(context, &placed, area.value())
}
