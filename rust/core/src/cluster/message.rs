//! Tasks talk in messages. A parcel is a series of them, each followed by its body.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::edges::RangeKind;
use crate::base::{Counts, Error, Result, Totals};
use crate::metrics::{Auc, SummaryFold};
use crate::rows::SpareIds;
use crate::store::{Blob, Store};
use crate::study::{Route, Sums};

/// A parcel ends with the message that takes it past this.
const PARCEL_BYTES: usize = 1 << 20;

/// A topic is one model on one subset of the rows. Subset 0 has all, and the slices follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Topic {
    pub subset: usize,
    pub model: usize,
}

/// Every stage needs to know this much of a topic.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Header {
    pub totals: Totals,
    /// Placements take this route, if any are needed.
    pub route: Option<Route>,
    /// The scores are cut into this many ranges.
    pub ranges: usize,
}

impl Header {
    /// Senders must agree on the scale, because their keys travel as they are.
    pub fn join(self, other: Self) -> Result<Self> {
        if self.totals.scale() != other.totals.scale() {
            return Err(Error::MixedScores);
        }
        Ok(Self { totals: self.totals.join(other.totals)?, ..self })
    }

    pub fn spare(&self) -> SpareIds {
        if self.totals.ungrouped.total() > 0.0 {
            SpareIds::ON_A_CLUSTER
        } else {
            SpareIds::default()
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// A range learns a sender's own totals, and how much of their weight precedes its sweep.
    Start(Header, RangeKind, Counts),
    /// The body holds this many records: packed ones for a range, or placements for a reducer.
    Records(usize),
    /// A reducer learns the totals of all rows, and a range's part of their AUC.
    Area(Header, Auc),
    /// The last task learns the totals of all rows, and a range's part of their summary.
    Fold(Header, Box<SummaryFold>),
    /// The last task learns a reducer's sums.
    Sums(Box<Sums>),
}

impl Message {
    pub fn write(&self, store: &Store, topic: Topic, body: &[u8]) -> Result<Blob> {
        let head = postcard::to_stdvec(&(topic, self, body.len())).map_err(|_| Error::Garbled)?;
        store.write(head.len() + body.len(), |bytes| {
            bytes[..head.len()].copy_from_slice(&head);
            bytes[head.len()..].copy_from_slice(body);
        })
    }

    /// The first message and its body are taken off `parcel`.
    pub fn read<'a>(parcel: &mut &'a [u8]) -> Result<(Topic, Self, &'a [u8])> {
        let ((topic, message, len), rest) =
            postcard::take_from_bytes(parcel).map_err(|_| Error::Garbled)?;
        let body;
        (body, *parcel) = rest.split_at_checked(len).ok_or(Error::Garbled)?;
        Ok((topic, message, body))
    }
}

/// Messages wait here by address. Those with none are for the last task.
#[derive(Default)]
pub struct Outbox(BTreeMap<Option<usize>, VecDeque<Blob>>);

impl Outbox {
    pub(super) fn post(&mut self, address: Option<usize>, message: Blob) {
        self.0.entry(address).or_default().push_back(message);
    }

    /// The next parcel comes with its address.
    pub fn take(&mut self) -> Result<Option<(Option<usize>, Vec<u8>)>> {
        let Some(mut first) = self.0.first_entry() else { return Ok(None) };
        let (address, mut parcel, mut scratch) = (*first.key(), Vec::new(), Vec::new());
        while parcel.len() < PARCEL_BYTES
            && let Some(message) = first.get_mut().pop_front()
        {
            parcel.extend_from_slice(message.piece().load(&mut scratch)?);
        }
        if first.get().is_empty() {
            first.remove();
        }
        Ok(Some((address, parcel)))
    }
}
