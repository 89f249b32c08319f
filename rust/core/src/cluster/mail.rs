//! What tasks tell each other. A parcel is a row of letters, each followed by its body.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::cuts::Duty;
use crate::base::{
    Counts, Error, Population, Result, RunningCounts, Scale, check_trials, check_weights,
};
use crate::metrics::{Auc, SummaryFold};
use crate::rows::SpareIds;
use crate::store::{Blob, Store};
use crate::study::{Route, Sums};

/// A parcel ends with the letter that takes it past this.
const PARCEL_BYTES: usize = 1 << 20;

/// One model on one set of rows: 0 is all of them, and the slices follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Topic {
    pub subset: usize,
    pub model: usize,
}

/// What is known of a topic's rows without ordering them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Facts {
    pub scale: Scale,
    pub weighted: bool,
    pub has_amounts: bool,
    /// Where placements go, if any are needed.
    pub route: Option<Route>,
    /// Into how many ranges the scores are cut.
    pub ranges: usize,
    pub rows: u64,
    pub totals: RunningCounts,
    pub observations: Counts,
    /// Those of the observations that have no group.
    pub ungrouped: Counts,
}

impl Facts {
    /// Takes in another sender's rows.
    pub fn add(&mut self, other: Self) -> Result<()> {
        if self.scale != other.scale {
            return Err(Error::MixedScores);
        }
        self.rows = self.rows.saturating_add(other.rows);
        self.ungrouped = self.ungrouped + other.ungrouped;
        self.totals += other.totals.get();
        self.observations = self.observations + other.observations;
        check_trials(self.observations).and(check_weights(self.totals.get()))
    }

    pub fn spare(&self) -> SpareIds {
        if self.ungrouped.total() > 0.0 { SpareIds::ON_A_CLUSTER } else { SpareIds::default() }
    }

    pub fn population(&self) -> Population {
        Population { scale: self.scale, totals: self.totals.get(), exact: !self.weighted }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Letter {
    /// To a range: a sender's own rows, and how much of their weight precedes the range's sweep.
    Share(Facts, Duty, Counts),
    /// The body holds this many records: a packet for a range, or placements for a home.
    Records(usize),
    /// To a home: all the rows, and a range's part of their AUC.
    Area(Facts, Auc),
    /// To the last task: all the rows, and a range's part of their summary.
    Fold(Facts, Box<SummaryFold>),
    /// To the last task.
    Sums(Box<Sums>),
}

impl Letter {
    pub fn write(&self, store: &Store, topic: Topic, body: &[u8]) -> Result<Blob> {
        let head = postcard::to_stdvec(&(topic, self, body.len())).map_err(|_| Error::Garbled)?;
        store.write(head.len() + body.len(), |bytes| {
            bytes[..head.len()].copy_from_slice(&head);
            bytes[head.len()..].copy_from_slice(body);
        })
    }

    /// Takes the first letter and its body off `parcel`.
    pub fn read<'a>(parcel: &mut &'a [u8]) -> Result<(Topic, Self, &'a [u8])> {
        let ((topic, letter, len), rest) =
            postcard::take_from_bytes(parcel).map_err(|_| Error::Garbled)?;
        let body;
        (body, *parcel) = rest.split_at_checked(len).ok_or(Error::Garbled)?;
        Ok((topic, letter, body))
    }
}

/// Letters by address. Those with none are for the last task.
#[derive(Default)]
pub struct Outbox(BTreeMap<Option<usize>, VecDeque<Blob>>);

impl Outbox {
    pub(super) fn post(&mut self, address: Option<usize>, letter: Blob) {
        self.0.entry(address).or_default().push_back(letter);
    }

    /// The next parcel and its address.
    pub fn take(&mut self) -> Result<Option<(Option<usize>, Vec<u8>)>> {
        let Some(mut first) = self.0.first_entry() else { return Ok(None) };
        let (address, mut parcel, mut scratch) = (*first.key(), Vec::new(), Vec::new());
        while parcel.len() < PARCEL_BYTES
            && let Some(letter) = first.get_mut().pop_front()
        {
            parcel.extend_from_slice(letter.piece().load(&mut scratch)?);
        }
        if first.get().is_empty() {
            first.remove();
        }
        Ok(Some((address, parcel)))
    }
}
