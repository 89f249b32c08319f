//! This is the one rule for cutting the score axis, in memory, on disk and on a cluster.

/// `counts` tell how many sampled scores lie in each of some consecutive intervals. Sparse
/// intervals share a range of about `quota` samples, and a crowded one deserves several ranges.
///
/// `assign` gets each interval, its first range, and the number of ranges that it deserves. It
/// returns how many it takes.
pub fn cut(
    counts: impl IntoIterator<Item = u32>,
    quota: u32,
    mut assign: impl FnMut(usize, u32, u32) -> u32,
) {
    let (mut range, mut filled) = (0, 0);
    for (interval, count) in counts.into_iter().enumerate() {
        if filled > 0 && filled + count > quota + quota / 2 {
            (range, filled) = (range + 1, 0);
        }
        let taken = assign(interval, range, ((count + count / 2) / quota).max(1));
        filled += count;
        if filled >= quota || taken > 1 {
            (range, filled) = (range + taken, 0);
        }
    }
}
