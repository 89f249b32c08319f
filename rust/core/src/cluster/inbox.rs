//! A task acts on its messages as a range, as a reducer, or as the last task.

use std::collections::BTreeMap;

use bytemuck::cast_slice;

use super::edges::RangeKind;
use super::message::{Header, Message, Outbox, Topic};
use super::packed::PackedSource;
use crate::base::{Context, Error, Result, RunningCounts, Share, Totals};
use crate::engine::{Fold, Purpose, partition};
use crate::input::Joined;
use crate::metrics::{Auc, GroupSums, SummaryFold};
use crate::simd::Word;
use crate::store::{Blob, BucketWriter, Store};
use crate::study::{
    Amount, Outcome, Placed, Placements, Reduction, Route, Sums, detail, place, with_placed,
};

/// A message of placements ends once it has this many.
const MESSAGE_RECORDS: usize = 1 << 12;

/// One topic's messages are merged as they arrive.
#[derive(Default)]
struct Received {
    header: Option<Header>,
    kind: RangeKind,
    above: RunningCounts,
    bodies: Vec<(usize, Blob)>,
    area: Option<Auc>,
    fold: Option<SummaryFold>,
    sums: Sums,
}

impl Received {
    fn header(&self) -> Result<Header> {
        self.header.ok_or(Error::Garbled)
    }

    fn source(&self, totals: &Totals) -> PackedSource<'_> {
        let bodies = Joined::new(self.bodies.iter().collect(), |body| body.0);
        PackedSource { bodies, score_type: totals.scale().score_type }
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
    topics: BTreeMap<Topic, Received>,
}

impl Inbox {
    pub fn new(store: Store) -> Self {
        Self { store, topics: BTreeMap::new() }
    }

    pub fn records(&self) -> usize {
        self.topics.values().map(Received::records).sum()
    }

    pub fn receive(&mut self, mut parcel: &[u8]) -> Result<()> {
        while !parcel.is_empty() {
            let (topic, message, body) = Message::read(&mut parcel)?;
            let received = self.topics.entry(topic).or_default();
            match message {
                Message::Start(header, kind, above) => {
                    received.kind = kind;
                    received.above += above;
                    received.header =
                        Some(received.header.map_or(Ok(header), |so_far| so_far.join(header))?);
                }
                Message::Records(records) => received.bodies.push((records, self.store.put(body)?)),
                Message::Area(header, area) => {
                    received.header = Some(header);
                    append(&mut received.area, area);
                }
                Message::Fold(header, fold) => {
                    received.header = Some(header);
                    append(&mut received.fold, *fold);
                }
                Message::Sums(sums) => received.sums.merge(*sums),
            }
        }
        Ok(())
    }

    /// A range sweeps its records, and sends on its folds and placements.
    pub fn sweep(&self, context: &Context) -> Result<Outbox> {
        let (context, mut outbox) = (&self.store.context(context), Outbox::default());
        for (&topic, received) in &self.topics {
            let header = received.header()?;
            let fold =
                SummaryFold::new(header.totals.population(), detail(topic.subset.checked_sub(1)));
            let (fold, reached) = match (header.route, received.kind) {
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
                        partition(context, &received.source(&known), known, Purpose::Summary)?;
                    partition.above = received.above.get();
                    (partition.sweep(context, fold)?, Vec::new())
                }
            };
            if let Some(route) = header.route {
                let area =
                    Message::Area(header, fold.auc().clone()).write(&self.store, topic, &[])?;
                // A reducer needs the whole AUC if any range has records for it.
                let reducers =
                    if header.ranges > 1 { (0..route.buckets()).collect() } else { reached };
                reducers.into_iter().for_each(|reducer| outbox.post(Some(reducer), area.clone()));
            }
            outbox
                .post(None, Message::Fold(header, Box::new(fold)).write(&self.store, topic, &[])?);
        }
        Ok(outbox)
    }

    /// The fold comes back with the reducers that were sent any placements.
    fn place<F: Fold>(
        &self,
        context: &Context,
        topic: Topic,
        route: Route,
        fold: F,
        outbox: &mut Outbox,
    ) -> Result<(F, Vec<usize>)> {
        let received = &self.topics[&topic];
        let (header, above) = (received.header()?, Some(received.above.get()));
        let (source, spare) = (&received.source(&header.totals), header.spare());
        with_placed!(header.totals, K, A => {
            let (fold, placed) =
                place::<K, A, F>(context, source, header.totals, above, route, spare, |_| fold)?;
            let reached = self.send_placements(context, topic, &placed, outbox)?;
            Ok((fold, reached))
        })
    }

    fn send_placements<K: Word, A: Amount>(
        &self,
        context: &Context,
        topic: Topic,
        placed: &Placements<K, A>,
        outbox: &mut Outbox,
    ) -> Result<Vec<usize>> {
        let (mut reached, mut body) = (Vec::new(), Vec::new());
        for reducer in 0..placed.route.buckets() {
            let mut left = placed.buckets.len(reducer);
            reached.extend((left > 0).then_some(reducer));
            placed.buckets.read(context, reducer, |records| {
                body.extend_from_slice(records);
                left -= records.len();
                if body.len() >= MESSAGE_RECORDS || left == 0 {
                    let message = Message::Records(body.len());
                    outbox
                        .post(Some(reducer), message.write(&self.store, topic, cast_slice(&body))?);
                    body.clear();
                }
                Ok(())
            })?;
        }
        Ok(reached)
    }

    /// A reducer sums its placements, and sends the sums to the last task.
    pub fn reduce(&self, context: &Context) -> Result<Outbox> {
        let (context, mut outbox) = (&self.store.context(context), Outbox::default());
        let topics: Vec<_> =
            self.topics.iter().filter(|(_, received)| !received.bodies.is_empty()).collect();
        for models in topics.chunk_by(|a, b| a.0.subset == b.0.subset) {
            let mut reduction = Reduction::new(&self.store, models.len());
            for &(&topic, received) in models {
                let totals = received.header()?.totals;
                let sums = with_placed!(totals, K, A => reduce::<K, A>(context, received, &mut reduction))?;
                outbox.post(None, Message::Sums(Box::new(sums)).write(&self.store, topic, &[])?);
            }
        }
        Ok(outbox)
    }

    /// The last task gives the outcome of each subset that has rows.
    pub fn outcomes(&self) -> Result<BTreeMap<usize, Outcome>> {
        let mut outcomes = BTreeMap::<usize, Outcome>::new();
        for (topic, received) in &self.topics {
            let (header, fold) = (received.header()?, received.fold.clone().ok_or(Error::Garbled)?);
            let mut sums = received.sums.clone();
            if header.route.is_some_and(Route::by_group) {
                // No reducer hears of a slice whose rows all weigh nothing.
                let empty = |()| GroupSums::new(header.totals.population(), header.spare());
                sums.groups.get_or_insert_with(|| [(); 2].map(empty));
            }
            let summary = fold.finish(&header.totals);
            outcomes.entry(topic.subset).or_default().push(summary, &header.totals, &sums);
        }
        Ok(outcomes)
    }
}

/// A reducer deals its placements into buckets, as a sweep on one machine would have.
fn reduce<K: Word, A: Amount>(
    context: &Context,
    received: &Received,
    reduction: &mut Reduction,
) -> Result<Sums> {
    let header = received.header()?;
    let (arrival, area) = header.route.zip(received.area.as_ref()).ok_or(Error::Garbled)?;
    let records = received.records();
    let route = Route::local(context, records, arrival.by_group());
    let mut writer = BucketWriter::new(context.share(Share::BY_ID), route.buckets(), records)?;
    let (mut scratch, mut placed, mut buckets) = (Vec::new(), Vec::new(), Vec::new());
    for (_, body) in &received.bodies {
        context.check()?;
        placed.clear();
        placed.extend_from_slice(body.piece::<Placed<K, A>>().load(&mut scratch)?);
        if !arrival.by_group() {
            // The ids go back to the positions that the rows had at their sender.
            placed.iter_mut().for_each(|record| record.id /= arrival.buckets() as u64);
        }
        buckets.clear();
        buckets.extend(placed.iter().map(|record| route.bucket(record.id)));
        writer.extend(&buckets, &placed)?;
    }
    let (buckets, spare) = (writer.finish(&mut |_, _| ())?, header.spare());
    let placed = Placements { buckets, records, route, spare, totals: header.totals };
    reduction.reduce(context, &placed, area.value())
}
