//! A sender orders its own rows, and cuts them into the ranges that all senders agree on.

use std::num::NonZeroU32;

use super::edges::{Edges, RangeKind, RangeMap};
use super::message::{Header, Message, Outbox, Topic};
use super::packed::{Entry, PackedRecords};
use crate::base::{Context, Counts, Error, Result, RunningCounts, Totals};
use crate::engine::{Member, Purpose, Runs, Sink, partition};
use crate::rows::SpareIds;
use crate::store::{Blob, Store};
use crate::study::{Assessment, IdKind, Route, Study};

#[derive(Clone, Copy)]
struct Sender {
    number: u64,
    reducers: u64,
    /// There are no ids where no placements are needed, and then only runs travel.
    ids: Option<IdKind>,
}

impl Sender {
    /// The id's remainder leads back to this sender.
    fn own_id(self, local: u64) -> u64 {
        local * self.reducers + self.number
    }
}

impl Study {
    /// `plan` has each model's edges for all rows, and then for each slice number. Placements will
    /// go to addresses under `reducers`, of which `sender` is one. A text key must have one sender.
    /// Where any sender has ungrouped rows, no key may lie in [`SpareIds::ON_A_CLUSTER`].
    pub fn deal(
        &self,
        context: &Context,
        sender: u64,
        reducers: NonZeroU32,
        plan: &[Vec<(usize, Edges)>],
    ) -> Result<Outbox> {
        let context = &self.store.context(context);
        let sender =
            Sender { number: sender, reducers: reducers.get().into(), ids: self.id_kind() };
        let text_ids = self.text_ids(context, |hash| sender.own_id(hash / 2 / sender.reducers))?;
        let mut outbox = Outbox::default();
        let spare = if self.chunks.iter().any(|chunk| chunk.layout.ungrouped.is_some()) {
            SpareIds::of_sender(sender.number, sender.reducers)
        } else {
            SpareIds::default()
        };
        for (subset, edges) in plan.iter().enumerate() {
            let rows = self.assessment(&text_ids, spare, subset.checked_sub(1));
            if self.chunks.is_empty() || subset > 0 && rows.models[0].rows == 0 {
                continue;
            }
            if edges.len() != rows.models.len() {
                return Err(Error::Columns);
            }
            for (model, edges) in edges.iter().enumerate() {
                deal_topic(context, &rows, Topic { subset, model }, sender, edges, &mut outbox)?;
            }
        }
        Ok(outbox)
    }
}

fn deal_topic(
    context: &Context,
    rows: &Assessment,
    topic: Topic,
    sender: Sender,
    (first_address, edges): &(usize, Edges),
    outbox: &mut Outbox,
) -> Result<()> {
    let known = rows.models[topic.model];
    let (scale, weighted) = (known.scale(), known.weighted);
    let purpose = if sender.ids.is_some() { Purpose::Placements } else { Purpose::Summary };
    let partition = partition(context, &rows.source(topic.model), known, purpose)?;
    let map = &RangeMap::new(scale, edges, sender.number);
    let packer = Packer::new(Rules { store: rows.store, topic, sender, weighted, map });
    let mut packer = partition.sweep(context, packer)?;
    packer.flush()?;
    let header = Header {
        totals: Totals { ungrouped: rows.ungrouped(context)?, ..partition.totals },
        route: sender.ids.map(|ids| Route::Reducers { buckets: sender.reducers as usize, ids }),
        ranges: packer.weights.len(),
    };
    for (range, above) in starts(map, &packer.weights).enumerate() {
        let start = Message::Start(header, map.kinds[range], above);
        outbox.post(Some(first_address + range), start.write(rows.store, topic, &[])?);
    }
    for (range, message) in packer.messages {
        outbox.post(Some(first_address + range), message);
    }
    Ok(())
}

/// Each range's sweep starts from this weight, as far as this sender's rows go.
fn starts(map: &RangeMap, weights: &[RunningCounts]) -> impl Iterator<Item = Counts> {
    let (mut above, mut last_start, mut last_range) =
        (RunningCounts::default(), Counts::default(), 0);
    map.kinds.iter().enumerate().map(move |(range, &kind)| {
        if kind != RangeKind::TieMembers {
            (last_start, last_range) = (above.get(), range);
            above += weights[range].get();
        } else if range != map.of_members[last_range] {
            // A placement lies halfway through its tie, of which this range sees only its own rows.
            let half = Counts { positives: 0.5, negatives: 0.5 };
            return last_start + weights[last_range].get().times(half);
        }
        last_start
    })
}

#[derive(Clone, Copy)]
struct Rules<'a> {
    store: &'a Store,
    topic: Topic,
    sender: Sender,
    weighted: bool,
    map: &'a RangeMap,
}

/// A packer packs runs, or their members where those are tagged.
struct Packer<'a> {
    rules: Rules<'a>,
    /// These records are bound for `range`, and are not yet in a message.
    packed: PackedRecords,
    range: usize,
    messages: Vec<(usize, Blob)>,
    /// Each range has been sent this weight.
    weights: Vec<RunningCounts>,
}

impl<'a> Packer<'a> {
    fn new(rules: Rules<'a>) -> Self {
        let weights = vec![RunningCounts::default(); rules.map.kinds.len()];
        Self { rules, packed: PackedRecords::default(), range: 0, messages: Vec::new(), weights }
    }

    #[inline(always)]
    fn push(&mut self, range: usize, entry: Entry) -> Result<()> {
        if range != self.range || self.packed.is_full() {
            self.flush()?;
            self.range = range;
        }
        self.weights[range] += Counts::of(entry.positive, entry.mass);
        self.packed.push(entry);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if let records @ 1.. = self.packed.len() {
            let (Rules { store, topic, .. }, body) = (self.rules, self.packed.take_bytes()?);
            self.messages.push((self.range, Message::Records(records).write(store, topic, &body)?));
        }
        Ok(())
    }
}

impl Sink for Packer<'_> {
    fn fork(&self, _: usize) -> Result<Self> {
        Ok(Self::new(self.rules))
    }

    fn runs(&mut self, runs: &Runs) -> Result<()> {
        let Rules { sender, map, .. } = self.rules;
        let travels = |range| sender.ids.is_none() || map.kinds[range] == RangeKind::TieRun;
        let only_range = map.only_range(runs);
        if only_range.is_some_and(|range| !travels(range)) {
            return Ok(());
        }
        for (index, &key) in runs.keys.iter().enumerate() {
            let range = only_range.unwrap_or_else(|| map.range(key));
            let run = runs.run(index);
            for (class, mass) in [run.positives(), run.negatives()].into_iter().enumerate() {
                if mass > 0.0 && travels(range) {
                    let norm = runs.norms.map(|norms| norms[class][index]);
                    self.push(range, Entry { key, positive: class == 0, mass, norm, id: None })?;
                }
            }
        }
        Ok(())
    }

    fn members(&mut self, runs: &Runs, members: &[Member]) -> Result<()> {
        let Rules { sender, weighted, map, .. } = self.rules;
        let only_range = map.only_range(runs);
        members.iter().try_for_each(|&Member { run, positive, id, mass, norm }| {
            let id = if sender.ids == Some(IdKind::Row) { sender.own_id(id) } else { id };
            let (key, norm) = (runs.keys[run as usize], weighted.then_some(norm));
            let range = map.of_members[only_range.unwrap_or_else(|| map.range(key))];
            self.push(range, Entry { key, positive, mass, norm, id: Some(id) })
        })
    }

    fn join(&mut self, mut later: Self) -> Result<()> {
        later.flush()?;
        self.messages.append(&mut later.messages);
        self.weights.iter_mut().zip(later.weights).for_each(|(own, more)| *own += more.get());
        Ok(())
    }
}
