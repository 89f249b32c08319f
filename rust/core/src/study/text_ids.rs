//! Each text key gets a number that stands for it exactly.
//!
//! A key's number is its hash. The keys are then dealt into buckets by hash, to prove that no
//! two different ones share it; if any do, another seed is tried.

use std::hash::{BuildHasher, Hasher};

use bytemuck::{Pod, Zeroable};
use foldhash::quality::FixedState;

use super::by_id::by_id;
use super::route::Route;
use crate::base::{Context, Result, Share};
use crate::rows::{TextPiece, is_last};
use crate::store::{Blob, BucketWriter, Buckets, Store};

/// Two different keys with one hash differ in the piece at some position, and there their
/// witnesses have the same tag.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Witness {
    tag: u64,
    piece: TextPiece,
}

pub fn hash(seed: u64, key: &[TextPiece]) -> u64 {
    let mut hasher = FixedState::with_seed(seed).build_hasher();
    key.iter().for_each(|&piece| hasher.write_u128(bytemuck::cast(piece)));
    hasher.finish()
}

/// Each blob of text pieces gets a blob of numbers, by the first seed that keeps the keys apart.
pub fn text_ids(
    context: &Context,
    store: &Store,
    texts: &[&Blob],
    hash: impl Fn(u64, &[TextPiece]) -> u64 + Sync,
) -> Result<Vec<Blob>> {
    let mut seed = 0;
    loop {
        if let Some(ids) = attempt(context, store, texts, |key| hash(seed, key))? {
            return Ok(ids);
        }
        seed += 1;
    }
}

fn attempt(
    context: &Context,
    store: &Store,
    texts: &[&Blob],
    hash: impl Fn(&[TextPiece]) -> u64 + Sync,
) -> Result<Option<Vec<Blob>>> {
    let pieces =
        |texts: &[&Blob]| texts.iter().map(|text| text.piece::<TextPiece>().len()).sum::<usize>();
    let by_thread = context.share(Share::BY_ID).one_thread();
    let route = Route::local(context, pieces(texts), true);
    let stripes = texts.chunks(texts.len().div_ceil(context.threads).max(1)).collect();
    let parts = context.map(stripes, |texts| {
        let mut writer = BucketWriter::new(by_thread, route.buckets(), pieces(texts))?;
        let (mut scratch, mut ids, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut buckets, mut witnesses) = (Vec::new(), Vec::new());
        // Busy keys repeat often, and a witness that has been sent adds nothing.
        let mut sent = vec![Witness { tag: 0, piece: [u64::MAX; 2] }; 1 << 12];
        for text in texts {
            context.check()?;
            for key in text.piece().load(&mut scratch)?.split_inclusive(is_last) {
                let id = hash(key);
                ids.push(id);
                for (position, &piece) in (0u64..).zip(key) {
                    let witness = Witness { tag: id.wrapping_add(position), piece };
                    let earlier =
                        std::mem::replace(&mut sent[witness.tag as usize % (1 << 12)], witness);
                    if (earlier.tag, earlier.piece) != (witness.tag, piece) {
                        buckets.push(route.bucket(witness.tag));
                        witnesses.push(witness);
                    }
                }
            }
            blobs.push(store.put(&ids)?);
            writer.extend(&buckets, &witnesses)?;
            ids.clear();
            buckets.clear();
            witnesses.clear();
        }
        Ok((blobs, writer.finish(&mut |_, _| ())?))
    })?;
    let (mut ids, mut witnesses) = (Vec::new(), Buckets::default());
    for (blobs, buckets) in parts {
        ids.extend(blobs);
        witnesses.append(buckets);
    }
    let agreed = context.map((0..route.buckets()).collect(), |bucket| {
        let mut agree = true;
        let compare = |first: &mut Option<TextPiece>, witness: Witness| {
            agree &= *first.get_or_insert(witness.piece) == witness.piece
        };
        by_id(&by_thread, &witnesses, bucket, |witness| witness.tag, compare, |_| Ok(()))?;
        Ok(agree)
    })?;
    Ok(agreed.iter().all(|&agree| agree).then_some(ids))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;

    #[test]
    fn colliding_keys_stay_apart() {
        let more = 16 << 56;
        // One key comes twice, one differs only in its second piece, and one is short.
        let pieces: [TextPiece; 7] = [
            [1, more],
            [2, 1 << 56],
            [1, more],
            [2, 1 << 56],
            [1, more],
            [3, 1 << 56],
            [1, 1 << 56],
        ];
        let (store, stop) = (Store::unbounded(), AtomicBool::new(false));
        let text = store.put(&pieces).unwrap();
        let weak = |seed, key: &[TextPiece]| match seed {
            0 => 7,
            1 => 100 * key.len() as u64,
            _ => hash(seed, key),
        };
        let blobs = text_ids(&Context::new(None, &stop), &store, &[&text], weak).unwrap();
        let ids = blobs[0].piece::<u64>().load(&mut Vec::new()).unwrap().to_vec();
        assert!(ids[0] == ids[1] && ids[0] != ids[2] && ids[0] != ids[3] && ids[2] != ids[3]);
    }
}
