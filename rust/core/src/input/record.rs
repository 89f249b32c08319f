//! The scatter and the sort move records: a key with its class, and whatever travels with it.

use bytemuck::{Pod, Zeroable};

use super::{Block, Wanted};
use crate::base::{Counts, Result};
use crate::simd::{Upcoming, Word, vectorized};

/// `word` is `key << 1 | class`. The key's top bit is the same throughout a range, which keeps it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Record<K, P> {
    pub word: K,
    pub payload: P,
}

pub type TakeRecords<'a, K, P> = &'a mut dyn FnMut(&[Record<K, P>], Upcoming) -> Result<()>;

impl<K: Word, P: Payload> Record<K, P> {
    /// This key lacks its top bit.
    #[inline(always)]
    pub fn key(self) -> K {
        self.word >> 1
    }

    #[inline(always)]
    pub fn is_positive(self) -> bool {
        self.word & K::ONE == K::ONE
    }

    #[inline(always)]
    pub fn counts(self) -> Counts {
        Counts::of(self.is_positive(), self.payload.mass())
    }

    /// `out` is as long as the block.
    pub fn pack(block: &Block, out: &mut [Self]) {
        let (keys, positive) = (block.keys::<K>(), &*block.positive);
        vectorized!({
            let len = out.len();
            let (keys, positive, payload) = (&keys[..len], &positive[..len], P::reader(block, len));
            for index in 0..len {
                out[index] = Self {
                    word: keys[index] << 1 | K::from(positive[index]),
                    payload: payload(index),
                };
            }
        });
    }

    /// This reverses [`Self::pack`], for at most a block's worth.
    pub fn unpack(records: &[Self], top: K, block: &mut Block) {
        #[inline(always)]
        fn fill<R: Copy, T>(column: &mut [T], records: &[R], value: impl Fn(R) -> T) {
            vectorized!(
                column.iter_mut().zip(records).for_each(|(out, &record)| *out = value(record))
            );
        }
        block.resize(records.len(), false, false);
        fill(block.keys_mut(), records, move |record| top | record.key());
        fill(&mut block.positive, records, |record| record.is_positive().into());
        fill(&mut block.masses, records, |record| record.payload.mass());
        fill(&mut block.norms, records, |record| record.payload.norm());
        fill(&mut block.ids, records, |record| record.payload.id());
    }
}

pub trait Payload: Pod + Send + Sync {
    /// The payload carries these columns of a block.
    const WANTED: Wanted;

    /// The function gives the payload of each of the block's `len` records.
    fn reader(block: &Block, len: usize) -> impl Fn(usize) -> Self;

    #[inline(always)]
    fn mass(self) -> f64 {
        1.0
    }

    #[inline(always)]
    fn norm(self) -> f64 {
        self.mass()
    }

    #[inline(always)]
    fn id(self) -> u64 {
        0
    }
}

impl Payload for () {
    const WANTED: Wanted = Wanted { masses: false, norms: false, ids: false };

    #[inline(always)]
    fn reader(_: &Block, _: usize) -> impl Fn(usize) -> Self {
        |_| ()
    }
}

/// This payload is a mass: a weight, or a number of trials.
impl Payload for f64 {
    const WANTED: Wanted = Wanted { masses: true, ..<()>::WANTED };

    #[inline(always)]
    fn reader(block: &Block, len: usize) -> impl Fn(usize) -> Self {
        let masses = &block.masses[..len];
        move |index| masses[index]
    }

    #[inline(always)]
    fn mass(self) -> f64 {
        self
    }
}

/// Standard errors need the norm beside the mass.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Normed {
    mass: f64,
    norm: f64,
}

impl Payload for Normed {
    const WANTED: Wanted = Wanted { norms: true, ..f64::WANTED };

    #[inline(always)]
    fn reader(block: &Block, len: usize) -> impl Fn(usize) -> Self {
        let (masses, norms) = (&block.masses[..len], &block.norms[..len]);
        move |index| Self { mass: masses[index], norm: norms[index] }
    }

    #[inline(always)]
    fn mass(self) -> f64 {
        self.mass
    }

    #[inline(always)]
    fn norm(self) -> f64 {
        self.norm
    }
}

/// A tag adds a row or group number to a payload. The record's placement is sent there.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Tagged<P> {
    id: u64,
    inner: P,
}

impl<P: Payload> Payload for Tagged<P> {
    const WANTED: Wanted = Wanted { ids: true, ..P::WANTED };

    #[inline(always)]
    fn reader(block: &Block, len: usize) -> impl Fn(usize) -> Self {
        let (ids, inner) = (&block.ids[..len], P::reader(block, len));
        move |index| Self { id: ids[index], inner: inner(index) }
    }

    #[inline(always)]
    fn mass(self) -> f64 {
        self.inner.mass()
    }

    #[inline(always)]
    fn norm(self) -> f64 {
        self.inner.norm()
    }

    #[inline(always)]
    fn id(self) -> u64 {
        self.id
    }
}
