//! The scatter deals items into buckets in one pass, and spills when their memory is full.
//!
//! Score ranges, groups and row numbers all use it. A bucket keeps its items in arrival order.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use rayon::prelude::*;

use super::{Buffer, Piece, SpillFile};
use crate::base::{Context, Result, Share, bin_sizes, sort_by_bin};
use crate::simd::{Upcoming, prefetch};

const WRITE_BYTES: usize = 1 << 17;
const SHARED_DROP_BYTES: usize = 1 << 23;

/// One thread writes these buckets. Each is a list of cells in one arena, so no sizes are needed in
/// advance, and the cells being filled lie close together in freshly mapped memory.
pub struct BucketWriter<'a, T> {
    context: Context<'a>,
    own: ThreadBuckets<T>,
    /// The latest full cell is on its way into the cache. This is its bucket, and where it ends.
    unseen: Option<(usize, usize)>,
}

struct ThreadBuckets<T> {
    arena: Buffer,
    /// Each bucket's next item goes here. Bucket b starts in cell b.
    cursors: Vec<usize>,
    /// Each cell in use belongs to this bucket.
    owners: Vec<u32>,
    /// `index_cells` lists the cells by bucket, and notes where each bucket's cells end.
    cells_by_bucket: Vec<u32>,
    bucket_ends: Vec<u32>,
    file: Option<SpillFile>,
    /// Each time that the arena was written out, this noted where each bucket starts, and the end.
    spills: Vec<Vec<u64>>,
    items: PhantomData<T>,
}

impl<T: Pod> ThreadBuckets<T> {
    const CELL: usize = if size_of::<T>() <= 8 { 256 } else { 128 };

    fn rewind(&mut self) {
        self.cursors
            .iter_mut()
            .enumerate()
            .for_each(|(bucket, cursor)| *cursor = bucket * Self::CELL);
        self.owners.clear();
        self.owners.extend(0..self.cursors.len() as u32);
    }

    /// Each bucket's cells stay in the order of their use.
    fn index_cells(&mut self) {
        self.bucket_ends = bin_sizes(&self.owners, self.cursors.len());
        self.cells_by_bucket.resize(self.owners.len(), 0);
        sort_by_bin(&self.owners, &mut self.bucket_ends, &mut self.cells_by_bucket, |cell| cell);
    }

    fn open_cell(&self, bucket: usize) -> &[T] {
        let cursor = self.cursors[bucket];
        &self.arena.items()[cursor - cursor % Self::CELL..cursor]
    }

    fn cells(&self, bucket: usize) -> impl Iterator<Item = &[T]> {
        let (items, cursor) = (self.arena.items::<T>(), self.cursors[bucket]);
        let start = bucket.checked_sub(1).map_or(0, |before| self.bucket_ends[before]);
        let end = if items.is_empty() { start } else { self.bucket_ends[bucket] };
        // Only the last cell, which lies beyond the others, is cut short by the cursor.
        self.cells_by_bucket[start as usize..end as usize].iter().map(move |&cell| {
            let first = cell as usize * Self::CELL;
            &items[first..cursor.min(first + Self::CELL)]
        })
    }

    fn pieces(&self, bucket: usize) -> impl Iterator<Item = Piece<'_, T>> {
        let spilled = self.file.iter().flat_map(move |file| {
            self.spills.iter().map(move |starts| {
                let len = (starts[bucket + 1] - starts[bucket]) as usize / size_of::<T>();
                Piece::Disk { file, offset: starts[bucket], len }
            })
        });
        spilled.chain(self.cells(bucket).map(Piece::Memory)).filter(|piece| piece.len() > 0)
    }
}

impl<'a, T: Pod> BucketWriter<'a, T> {
    /// This many buckets leave most of the context's memory for full cells.
    pub fn most_buckets(context: Context) -> usize {
        (Share::OPEN_CELLS.of(context.memory) / (ThreadBuckets::<T>::CELL * size_of::<T>())).max(8)
    }

    /// The writer stays within the context's memory, and takes no more than `most_items` need.
    pub fn new(context: Context<'a>, buckets: usize, most_items: usize) -> Result<Self> {
        let cell = ThreadBuckets::<T>::CELL;
        let affordable =
            (context.memory / (cell * size_of::<T>())).clamp(2 * buckets, u32::MAX as usize);
        // Taking the last cell means a spill, so there is one to spare.
        let cells = affordable.min(buckets + most_items / cell + 1);
        let mut own = ThreadBuckets {
            arena: Buffer::of::<T>(cells * cell)?,
            cursors: vec![0; buckets],
            owners: Vec::with_capacity(cells),
            cells_by_bucket: Vec::new(),
            bucket_ends: Vec::new(),
            file: None,
            spills: Vec::new(),
            items: PhantomData,
        };
        own.rewind();
        Ok(Self { context, own, unseen: None })
    }

    pub fn extend(&mut self, buckets: &[u32], items: &[T]) -> Result<()> {
        self.extend_watched(buckets, items, [], &mut |_, _| ())
    }

    /// Each item goes to its bucket, while the `upcoming` input is fetched. `closed` sees every
    /// item exactly once, by the time that [`Self::finish`] returns, in stretches of one bucket
    /// that are still in the cache.
    pub fn extend_watched<const COLUMNS: usize>(
        &mut self,
        buckets: &[u32],
        items: &[T],
        upcoming: [Upcoming; COLUMNS],
        closed: &mut dyn FnMut(usize, &[T]),
    ) -> Result<()> {
        let mut next = 0;
        while let Some(last) = Self::fill(
            self.own.arena.items_mut(),
            &mut self.own.cursors,
            buckets,
            items,
            next,
            upcoming,
        ) {
            self.advance(buckets[last] as usize, closed)?;
            next = last + 1;
        }
        Ok(())
    }

    /// Items are added from `next` on, until one fills its cell. The result is that one's index.
    #[inline(never)]
    fn fill<const COLUMNS: usize>(
        arena: &mut [T],
        cursors: &mut [usize],
        buckets: &[u32],
        items: &[T],
        mut next: usize,
        upcoming: [Upcoming; COLUMNS],
    ) -> Option<usize> {
        let mut add = |bucket: u32, item: T| {
            let cursor = &mut cursors[bucket as usize];
            let at = std::mem::replace(cursor, *cursor + 1);
            arena[at] = item;
            // Stores retire in order, so each miss would hold up all that follow.
            prefetch(arena.as_ptr().wrapping_add(at).cast::<u8>().wrapping_add(64), 1);
            (at + 1).is_multiple_of(ThreadBuckets::<T>::CELL)
        };
        let eights =
            buckets[next..].as_chunks::<8>().0.iter().zip(items[next..].as_chunks::<8>().0);
        for (buckets, items) in eights {
            upcoming.iter().for_each(|column| column.prefetch(next));
            for index in 0..8 {
                if add(buckets[index], items[index]) {
                    return Some(next + index);
                }
            }
            next += 8;
        }
        (next..items.len()).find(|&index| add(buckets[index], items[index]))
    }

    #[inline(never)]
    fn advance(&mut self, bucket: usize, closed: &mut dyn FnMut(usize, &[T])) -> Result<()> {
        self.show_full_cell(closed);
        let (own, cell) = (&mut self.own, ThreadBuckets::<T>::CELL);
        let (end, fresh) = (own.cursors[bucket], own.owners.len());
        Upcoming::at(&own.arena.items::<T>()[end - cell..]).prefetch_all(cell);
        self.unseen = Some((bucket, end));
        own.owners.push(bucket as u32);
        own.cursors[bucket] = fresh * cell;
        prefetch(own.arena.items::<T>().as_ptr().wrapping_add((fresh + 2) * cell).cast(), 128);
        if (fresh + 1) * cell == own.arena.items::<T>().len() {
            self.close_cells(closed);
            self.spill()?;
        }
        Ok(())
    }

    fn show_full_cell(&mut self, closed: &mut dyn FnMut(usize, &[T])) {
        if let Some((bucket, end)) = self.unseen.take() {
            closed(bucket, &self.own.arena.items()[end - ThreadBuckets::<T>::CELL..end]);
        }
    }

    fn close_cells(&mut self, closed: &mut dyn FnMut(usize, &[T])) {
        self.show_full_cell(closed);
        for bucket in 0..self.own.cursors.len() {
            closed(bucket, self.own.open_cell(bucket));
        }
        self.own.index_cells();
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let file = match self.own.file.take() {
            Some(file) => file,
            None => SpillFile::create(self.context.spill_dir)?,
        };
        let mut staged = Vec::with_capacity(2 * WRITE_BYTES);
        let mut starts = vec![file.len()];
        for bucket in 0..self.own.cursors.len() {
            for cell in self.own.cells(bucket) {
                staged.extend_from_slice(cast_slice(cell));
                if staged.len() >= WRITE_BYTES {
                    self.context.check()?;
                    file.append(&staged)?;
                    staged.clear();
                }
            }
            starts.push(file.len() + staged.len() as u64);
        }
        file.append(&staged)?;
        self.own.file = Some(file);
        self.own.spills.push(starts);
        self.own.rewind();
        Ok(())
    }

    pub fn finish(mut self, closed: &mut dyn FnMut(usize, &[T])) -> Result<Buckets<T>> {
        self.close_cells(closed);
        // Once the disk is needed anyway, the next stage has more use for the memory.
        if self.own.file.is_some() {
            self.spill()?;
            self.own.arena = Buffer::default();
        }
        Ok(Buckets { threads: vec![self.own] })
    }
}

/// The buckets of several writers are read one writer after another.
pub struct Buckets<T> {
    threads: Vec<ThreadBuckets<T>>,
}

impl<T> Default for Buckets<T> {
    fn default() -> Self {
        Self { threads: Vec::new() }
    }
}

/// Freeing large arenas takes long enough to share among the threads.
impl<T> Drop for Buckets<T> {
    fn drop(&mut self) {
        let large = self.threads.iter_mut().filter(|own| own.arena.bytes() >= SHARED_DROP_BYTES);
        let arenas: Vec<_> = large.map(|own| &mut own.arena).collect();
        // Outside the caller's pool, this would start the global one.
        if arenas.len() > 1 && rayon::current_thread_index().is_some() {
            arenas.into_par_iter().for_each(Buffer::free_pages);
        }
    }
}

impl<T: Pod> Buckets<T> {
    pub fn append(&mut self, mut later: Self) {
        self.threads.append(&mut later.threads);
    }

    pub fn bytes_in_memory(&self) -> usize {
        self.threads.iter().map(|own| own.arena.bytes()).sum()
    }

    pub fn len(&self, bucket: usize) -> usize {
        self.threads.iter().flat_map(|own| own.pieces(bucket)).map(|piece| piece.len()).sum()
    }

    pub fn pieces(&self, bucket: usize) -> Vec<Piece<'_, T>> {
        self.threads.iter().flat_map(|own| own.pieces(bucket)).collect()
    }

    /// These buckets will not be read again, so their disk space is freed.
    pub fn discard(&self, buckets: Range<usize>) {
        for (file, spills) in
            self.threads.iter().filter_map(|own| Some((own.file.as_ref()?, &own.spills)))
        {
            for starts in spills {
                file.discard(
                    starts[buckets.start],
                    (starts[buckets.end] - starts[buckets.start]) as usize,
                );
            }
        }
    }

    pub fn read(
        &self,
        context: &Context,
        bucket: usize,
        mut take: impl FnMut(&[T]) -> Result<()>,
    ) -> Result<()> {
        self.read_ahead(context, bucket, |items, upcoming| {
            upcoming.prefetch_all(items.len());
            take(items)
        })
    }

    /// Cells lie far apart, so the processor cannot foresee the next one. `take` should fetch it.
    pub fn read_ahead(
        &self,
        context: &Context,
        bucket: usize,
        mut take: impl FnMut(&[T], Upcoming) -> Result<()>,
    ) -> Result<()> {
        let pieces = || self.threads.iter().flat_map(|own| own.pieces(bucket));
        let mut ahead = pieces().map(|piece| match piece {
            Piece::Memory(items) => Upcoming::at(items),
            Piece::Disk { .. } => Upcoming::default(),
        });
        ahead.by_ref().take(2).for_each(|upcoming| upcoming.prefetch_all(ThreadBuckets::<T>::CELL));
        let mut scratch = Vec::new();
        for piece in pieces() {
            let upcoming = ahead.next().unwrap_or_default();
            piece.stream(&mut scratch, |items| {
                context.check().and_then(|()| take(items, upcoming))
            })?;
        }
        Ok(())
    }
}
