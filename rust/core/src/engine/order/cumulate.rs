//! Sorted records become stretches of runs, with their running class totals.

use bytemuck::Zeroable;

use super::{Extent, ReadRecords, RunBuffer};
use crate::base::{Counts, Result, RunningCounts};
use crate::engine::{MOST_RUNS, Member, Runs, Sink};
use crate::input::{Payload, Record};
use crate::simd::{GROUP, Upcoming, Word, nonzero, running_sums, vectorized};

pub struct Cumulator<'a> {
    above: RunningCounts,
    buffer: &'a mut RunBuffer,
    workspace: &'a mut Workspace,
    members: Vec<Member>,
}

/// This serves one stretch of records without payloads.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Workspace {
    sums: [u32; MOST_RUNS],
    flags: [u8; MOST_RUNS],
    run_ends: [u32; MOST_RUNS + GROUP],
}

impl<'a> Cumulator<'a> {
    pub fn new(above: Counts, buffer: &'a mut RunBuffer, workspace: &'a mut Workspace) -> Self {
        Self { above: above.into(), buffer, workspace, members: Vec::new() }
    }

    fn runs(&self, len: usize) -> Runs<'_> {
        self.buffer.runs(len, self.above.get())
    }

    fn pass(&mut self, len: usize) {
        self.above += Counts { positives: self.buffer.tp[len], negatives: self.buffer.fp[len] };
    }

    pub fn above(&self) -> Counts {
        self.above.get()
    }

    /// Runs that were handed over by other means still count as above the next.
    pub fn skip(&mut self, counts: Counts) {
        self.above += counts;
    }

    /// Each of `sums` has the running positives in its upper half, and the negatives in its lower.
    #[inline(always)]
    pub fn packed<T: Copy, S: Word>(
        &mut self,
        marks: &[T],
        key: impl Fn(T) -> u64,
        sums: &[S],
        sink: &mut dyn Sink,
    ) -> Result<()> {
        if sums.is_empty() {
            return Ok(());
        }
        self.buffer.set_keys(marks, key);
        self.buffer.set_packed_counts(sums);
        sink.runs(&self.runs(sums.len()))?;
        self.pass(sums.len());
        Ok(())
    }

    /// `scale` is about the reciprocal of each class's weight here, so that squares stay finite.
    pub fn sorted<K: Word, P: Payload>(
        &mut self,
        mut records: &[Record<K, P>],
        top: K,
        scale: Counts,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        while let Some(first) = records.first() {
            // A stretch ends where a run does.
            let len = match records.get(MOST_RUNS) {
                None => records.len(),
                Some(next) if records[MOST_RUNS - 1].key() != next.key() => MOST_RUNS,
                Some(next) => {
                    records[..MOST_RUNS].partition_point(|record| record.key() < next.key())
                }
            };
            let taken = if len == 0 {
                let tie = &records[..records.partition_point(|record| record.key() == first.key())];
                let counts = Extent::of(tie).counts.get();
                self.tie(
                    (top | first.key()).to_u64(),
                    counts,
                    &|take| take(tie, Upcoming::default()),
                    sink,
                )?;
                tie.len()
            } else if size_of::<P>() == 0 {
                self.plain(&records[..len], top, sink)?;
                len
            } else {
                self.with_payloads(&records[..len], top, scale, sink)?
            };
            records = &records[taken..];
        }
        Ok(())
    }

    fn plain<K: Word, P: Payload>(
        &mut self,
        records: &[Record<K, P>],
        top: K,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let words: &[K] = bytemuck::cast_slice(records);
        let (last, sums) = (words.len() - 1, &mut self.workspace.sums[..words.len()]);
        let flags = &mut self.workspace.flags[..words.len().next_multiple_of(GROUP)];
        flags[last..].fill(0);
        sums[last] = (words[last] & K::ONE).to_u64() as u32;
        let rows = sums.iter_mut().zip(&mut *flags).zip(words.iter().zip(&words[1..]));
        vectorized!(for ((class, is_tied), (&word, &next)) in rows {
            (*class, *is_tied) =
                ((word & K::ONE).to_u64() as u32, ((word ^ next) >> 1 == K::ZERO).into());
        });
        let tied = &*flags;
        let ties = vectorized!(tied.iter().map(|&flag| u16::from(flag)).sum::<u16>()) as usize;
        running_sums(sums);

        let key = move |word: K| (top | word >> 1).to_u64();
        let counts = |positives: u32, records: u32| {
            [positives, records - positives].map(|count| f64::from(count as i32))
        };
        let (len, sums, run_ends) = (words.len() - ties, &*sums, &mut self.workspace.run_ends);
        if ties == 0 {
            self.buffer.set_keys(words, key);
            let ends = sums.iter().zip(1..len as u32 + 1);
            self.buffer.set_counts(ends, move |(&positives, records)| counts(positives, records));
        } else {
            let tied = &mut flags[..words.len()];
            vectorized!(tied.iter_mut().for_each(|flag| *flag ^= 1));
            nonzero(flags.as_chunks().0, 0, run_ends);
            let (mut positives, ends) = ([0; MOST_RUNS], &run_ends[..len]);
            for ((out, positives), &end) in
                self.buffer.keys.iter_mut().zip(&mut positives).zip(ends)
            {
                (*out, *positives) = (key(words[end as usize]), sums[end as usize]);
            }
            self.buffer.set_counts(positives.iter().zip(ends), move |(&positives, &end)| {
                counts(positives, end + 1)
            });
        }
        sink.runs(&self.runs(len))?;
        self.pass(len);
        Ok(())
    }

    /// The result is the number of records that it took.
    fn with_payloads<K: Word, P: Payload>(
        &mut self,
        records: &[Record<K, P>],
        top: K,
        scale: Counts,
        sink: &mut dyn Sink,
    ) -> Result<usize> {
        /// A run this much lighter than those before it starts a new stretch, so that its own
        /// weight survives as a difference of running totals.
        const FAINT: f64 = 1.0 / (1u64 << 24) as f64;
        let (mut run, mut sum, mut previous) = (0, Counts::default(), records[0].key());
        let (mut run_of, mut careful, mut taken) = ([0u16; MOST_RUNS], RunningCounts::default(), 0);
        for (&record, run_of) in records.iter().zip(&mut run_of) {
            let starts_run = record.key() != previous;
            if P::WANTED.norms {
                // These runs may be stored and merged many times, and must not drift.
                let own_class = [sum.negatives, sum.positives][usize::from(record.is_positive())];
                if starts_run & (record.payload.mass() < FAINT * own_class) {
                    break;
                }
                careful += record.counts();
                let Counts { positives, negatives } = careful.get();
                sum = Counts {
                    positives: positives.max(sum.positives),
                    negatives: negatives.max(sum.negatives),
                };
            } else {
                sum = sum + record.counts();
            }
            run += usize::from(starts_run);
            taken += 1;
            previous = record.key();
            let at = run % MOST_RUNS;
            (self.buffer.keys[at], self.buffer.tp[at + 1], self.buffer.fp[at + 1]) =
                ((top | previous).to_u64(), sum.positives, sum.negatives);
            if P::WANTED.norms || P::WANTED.ids {
                *run_of = at as u16;
            }
        }
        let (len, records) = (run + 1, &records[..taken]);
        if P::WANTED.norms {
            let scales = [scale.positives, scale.negatives];
            self.clear_norms(len);
            for (&record, &run) in records.iter().zip(&run_of) {
                let class = usize::from(!record.is_positive());
                self.buffer.norms[class][usize::from(run)] +=
                    (record.payload.norm() * scales[class]).powi(2);
            }
            self.root_norms(scales);
        }
        sink.runs(&self.runs(len))?;
        if P::WANTED.ids {
            self.send_members(records, &run_of, len, sink)?;
        }
        self.pass(len);
        Ok(taken)
    }

    /// A tie is one run of any length. Its records are read only if their payloads are needed.
    pub fn tie<K: Word, P: Payload>(
        &mut self,
        key: u64,
        counts: Counts,
        read: ReadRecords<K, P>,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        (self.buffer.keys[0], self.buffer.tp[1], self.buffer.fp[1]) =
            (key, counts.positives, counts.negatives);
        if P::WANTED.norms {
            let scales = counts.reciprocals();
            let scales = [scales.positives, scales.negatives];
            let mut squares = RunningCounts::default();
            read(&mut |records, upcoming| {
                upcoming.prefetch_all(records.len());
                for &record in records {
                    let scaled = record.payload.norm() * scales[usize::from(!record.is_positive())];
                    squares += Counts::of(record.is_positive(), scaled * scaled);
                }
                Ok(())
            })?;
            self.buffer.norms = [vec![squares.get().positives], vec![squares.get().negatives]];
            self.root_norms(scales);
        }
        sink.runs(&self.runs(1))?;
        if P::WANTED.ids {
            read(&mut |records, upcoming| {
                upcoming.prefetch_all(records.len());
                records
                    .chunks(MOST_RUNS)
                    .try_for_each(|records| self.send_members(records, &[0; MOST_RUNS], 1, sink))
            })?;
        }
        self.pass(1);
        Ok(())
    }

    fn clear_norms(&mut self, len: usize) {
        for norms in &mut self.buffer.norms {
            norms.clear();
            norms.resize(len, 0.0);
        }
    }

    fn root_norms(&mut self, scales: [f64; 2]) {
        for (norms, scale) in
            self.buffer.norms.iter_mut().zip(scales).filter(|&(_, scale)| scale > 0.0)
        {
            let unscale = scale.recip();
            vectorized!(norms.iter_mut().for_each(|square| *square = square.sqrt() * unscale));
        }
    }

    fn send_members<K: Word, P: Payload>(
        &mut self,
        records: &[Record<K, P>],
        run_of: &[u16],
        runs: usize,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        self.members.clear();
        self.members.extend(records.iter().zip(run_of).map(|(&record, &run)| {
            let payload = record.payload;
            Member {
                run: run.into(),
                positive: record.is_positive(),
                id: payload.id(),
                mass: payload.mass(),
                norm: payload.norm(),
            }
        }));
        sink.members(&self.runs(runs), &self.members)
    }
}
