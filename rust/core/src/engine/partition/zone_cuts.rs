//! On one machine the cutter works on zones of keys, so that a key's range costs one look-up.

use super::cut;
use crate::engine::Zones;
use crate::simd::Word;

pub struct ZoneCuts<K> {
    zones: Zones<K, 0>,
    /// The sample's commonest key gets a range of its own.
    commonest: K,
}

impl<K: Word> ZoneCuts<K> {
    /// The cuts make up to about one and a half times `ranges`.
    pub fn new(sample: &[K], ranges: usize) -> Self {
        let min = sample.iter().copied().min().unwrap_or(K::ZERO);
        let max = sample.iter().copied().max().unwrap_or(K::ZERO);
        let (mut zones, commonest) =
            (Zones::around(min, max, ranges.ilog2() + 5), commonest(sample));
        let mut counts = vec![0u32; zones.count()];
        for &key in sample.iter().filter(|&&key| key != commonest) {
            counts[zones.zone(key)] += 1;
        }
        let quota = (sample.len() / ranges).max(1) as u32;
        cut(counts, quota, |zone, range, deserved| zones.divide(zone, range, deserved.ilog2()));
        Self { zones, commonest }
    }

    pub fn count(&self) -> usize {
        self.range(!K::ZERO) as usize + 1
    }

    /// From this range on, the keys have their top bit set. No range holds keys of both kinds.
    pub fn first_upper(&self) -> usize {
        self.range(K::TOP) as usize
    }

    fn range(&self, key: K) -> u32 {
        let mut range = [0];
        self.ranges(&[key], &mut range);
        range[0]
    }

    /// A key's range never falls as the key rises: each term is a rising step function.
    pub fn ranges(&self, keys: &[K], out: &mut [u32]) {
        let commonest = self.commonest;
        self.zones.locate_then(
            keys,
            out,
            #[inline(always)]
            move |key, range| {
                range
                    + u32::from(key >= K::TOP)
                    + u32::from(key >= commonest)
                    + u32::from(key > commonest)
            },
        );
    }
}

fn commonest<K: Word>(sample: &[K]) -> K {
    let mut thinned: Vec<K> =
        sample.iter().copied().step_by(sample.len().div_ceil(64).max(1)).collect();
    thinned.sort_unstable();
    thinned.chunk_by(K::eq).max_by_key(|tie| tie.len()).map_or(K::ZERO, |tie| tie[0])
}
