//! A counting sort puts items in order of a small number, their bin, and keeps equals in order.

use crate::simd::unrolled;

/// The result tells how many items each of `count` bins has.
pub fn bin_sizes(bins: &[u32], count: usize) -> Vec<u32> {
    let mut sizes = vec![0; count];
    let table = &mut sizes[..];
    unrolled(bins, |bin| table[bin as usize] += 1);
    sizes
}

/// Item `i` belongs to `bins[i]`. Afterwards, `sizes` hold where each bin ends in `out`.
#[inline(always)]
pub fn sort_by_bin<T>(bins: &[u32], sizes: &mut [u32], out: &mut [T], item: impl Fn(u32) -> T) {
    let (mut start, mut next) = (0, 0);
    sizes.iter_mut().for_each(|size| start += std::mem::replace(size, start));
    scatter(bins, sizes, out, |bin| {
        next += 1;
        (bin as usize, item(next - 1))
    });
}

/// `route` gives a bin and an item, which goes to that bin's cursor and advances it.
#[inline(always)]
pub fn scatter<S: Copy, T>(
    from: &[S],
    cursors: &mut [u32],
    out: &mut [T],
    mut route: impl FnMut(S) -> (usize, T),
) {
    unrolled(from, |source| {
        let (bin, item) = route(source);
        let cursor = &mut cursors[bin];
        out[std::mem::replace(cursor, *cursor + 1) as usize] = item;
    });
}
