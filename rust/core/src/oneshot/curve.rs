//! A full curve has a point for each distinct score.
//!
//! The runs are stored first, since only then is the length known. Threads then expand them
//! straight into the caller's arrays.

use bytemuck::cast_slice_mut;

use crate::base::{Context, Counts, ROWS_PER_THREAD, Result, Scale, ScoreType, with_word};
use crate::engine::{MOST_RUNS, PageReader, Purpose, Runs, Segment, SegmentWriter, partition};
use crate::input::Batch;
use crate::simd::{GROUP, Word, nonzero, vectorized};
use crate::store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CurveShape {
    /// FPR, TPR and float64 thresholds start from (0, 0, ∞). An absent class gives NaN.
    Roc,
    /// Precision and recall go by rising threshold, and end in (1, 0). No positives give recall 1.
    PrecisionRecall,
    /// False and true positives go by falling threshold.
    Counts,
}

pub struct Curve {
    segment: Segment,
    shape: CurveShape,
    drop_intermediate: bool,
    /// This much lies before each page, and after the last. The sums are plain, so that a page ends
    /// exactly where the next begins and a weighted curve never steps back.
    above: Vec<Counts>,
    /// Each page gives this many points.
    points: Vec<usize>,
}

/// These are consecutive parts of the three output columns.
struct Output<'a> {
    x: &'a mut [f64],
    y: &'a mut [f64],
    thresholds: &'a mut [u8],
}

impl<'a> Output<'a> {
    fn split_off(&mut self, points: usize, threshold_bytes: usize, from_end: bool) -> Self {
        fn take<'a, T>(items: &mut &'a mut [T], len: usize, from_end: bool) -> &'a mut [T] {
            let taken = if from_end {
                items.split_off_mut(items.len() - len..)
            } else {
                items.split_off_mut(..len)
            };
            taken.expect("the columns have the curve's lengths")
        }
        Self {
            x: take(&mut self.x, points, from_end),
            y: take(&mut self.y, points, from_end),
            thresholds: take(&mut self.thresholds, points * threshold_bytes, from_end),
        }
    }
}

impl Curve {
    pub fn new(
        context: &Context,
        batch: Batch,
        shape: CurveShape,
        drop_intermediate: bool,
    ) -> Result<Self> {
        let store = Store::unbounded();
        let segment = {
            let partition =
                partition(context, &batch, batch.totals(0..batch.rows()), Purpose::Figure)?;
            partition
                .sweep(context, SegmentWriter::new(&store, partition.totals.population()))?
                .segment
        };
        let mut above = vec![Counts::default()];
        segment.pages.iter().for_each(|page| above.push(above[above.len() - 1] + page.totals));
        let points = segment.pages.iter().map(|page| page.shape.runs).collect();
        let mut curve = Self { segment, shape, drop_intermediate, above, points };
        if drop_intermediate {
            let pages: Vec<usize> = (0..curve.points.len()).collect();
            let counted = context.map(pages.chunks(curve.pages_per_task()).collect(), |pages| {
                let (mut reader, mut kept) = (PageReader::new(), [0; MOST_RUNS + GROUP]);
                let count = |&page: &usize| {
                    Ok(curve.keep(
                        page,
                        &reader.read(&curve.segment.pages[page], Counts::default())?,
                        &mut kept,
                    ))
                };
                pages.iter().map(count).collect::<Result<Vec<_>>>()
            })?;
            curve.points = counted.concat();
        }
        Ok(curve)
    }

    pub fn totals(&self) -> Counts {
        self.above[self.above.len() - 1]
    }

    pub fn threshold_type(&self) -> ScoreType {
        if self.shape == CurveShape::Roc { ScoreType::F64 } else { self.segment.scale.score_type }
    }

    /// The first length is that of the two columns, and the second that of the thresholds.
    pub fn lengths(&self) -> (usize, usize) {
        let points = self.points.iter().sum();
        match self.shape {
            CurveShape::Roc => (points + 1, points + 1),
            CurveShape::PrecisionRecall => (points + 1, points),
            CurveShape::Counts => (points, points),
        }
    }

    /// A task is so long that two threads seldom fault in the same huge page.
    fn pages_per_task(&self) -> usize {
        (self.points.len() / 16).clamp(ROWS_PER_THREAD / MOST_RUNS, 1024)
    }

    /// `kept` gets the positions of the points that are not redundant. The result is their number.
    fn keep(&self, page: usize, runs: &Runs, kept: &mut [u32; MOST_RUNS + GROUP]) -> usize {
        let roc = self.shape == CurveShape::Roc;
        let matters = move |p: f64, n: f64, next_p: f64, next_n: f64| {
            if roc { (p != next_p) | (n != next_n) } else { (p != 0.0) | (next_p != 0.0) }
        };
        let (mut flags, last) = ([0u32; MOST_RUNS], runs.len() - 1);
        let (tp, fp) = (&runs.tp[..last + 2], &runs.fp[..last + 2]);
        let inner = &mut flags[..last];
        vectorized!(for (i, flag) in inner.iter_mut().enumerate() {
            *flag = matters(
                tp[i + 1] - tp[i],
                fp[i + 1] - fp[i],
                tp[i + 2] - tp[i + 1],
                fp[i + 2] - fp[i + 1],
            )
            .into();
        });
        let (run, next) =
            (runs.run(last), self.segment.pages.get(page + 1).map(|next| next.first_run));
        flags[last] = next
            .is_none_or(|next| {
                matters(run.positives(), run.negatives(), next.positives, next.negatives)
            })
            .into();
        flags[0] |= u32::from(page == 0);
        nonzero(flags[..runs.len().next_multiple_of(GROUP)].as_chunks().0, 0, kept).1
    }

    /// The columns have the [`Self::lengths`]; `thresholds` are the bytes of an aligned array.
    pub fn fill(
        &self,
        context: &Context,
        x: &mut [f64],
        y: &mut [f64],
        thresholds: &mut [u8],
    ) -> Result<()> {
        let mut rest = Output { x, y, thresholds };
        let (width, reversed) =
            (self.threshold_type().key_bytes(), self.shape == CurveShape::PrecisionRecall);
        if reversed {
            let end = rest.split_off(1, 0, true);
            (end.x[0], end.y[0]) = (1.0, 0.0);
        } else if self.shape == CurveShape::Roc {
            let origin = rest.split_off(1, width, false);
            (origin.x[0], origin.y[0]) =
                (0.0 / self.totals().negatives, 0.0 / self.totals().positives);
            origin.thresholds.copy_from_slice(&f64::INFINITY.to_ne_bytes());
        }
        let mut outputs: Vec<_> = self
            .points
            .iter()
            .map(|&points| rest.split_off(points, width, reversed))
            .enumerate()
            .collect();
        context.map(outputs.chunks_mut(self.pages_per_task()).collect(), |outputs| {
            let (mut reader, mut kept) = (PageReader::new(), [0; MOST_RUNS + GROUP]);
            for (page, output) in outputs {
                let runs = reader.read(&self.segment.pages[*page], Counts::default())?;
                if self.drop_intermediate && output.x.len() < runs.len() {
                    let (count, buffer) = (self.keep(*page, &runs, &mut kept), &mut reader.buffer);
                    for (to, from) in kept[..count].iter().map(|&from| from as usize).enumerate() {
                        (buffer.keys[to], buffer.tp[to + 1], buffer.fp[to + 1]) =
                            (buffer.keys[from], buffer.tp[from + 1], buffer.fp[from + 1]);
                    }
                }
                self.expand(&reader.buffer.runs(output.x.len(), self.above[*page]), output);
            }
            Ok(())
        })?;
        Ok(())
    }

    fn expand(&self, runs: &Runs, output: &mut Output) {
        #[inline(always)]
        fn write<'a>(
            runs: &Runs,
            out: impl Iterator<Item = (&'a mut f64, &'a mut f64)>,
            point: impl Fn(f64, f64) -> (f64, f64),
        ) {
            let above = runs.above;
            for ((x, y), (tp, fp)) in out.zip(runs.tp[1..].iter().zip(&runs.fp[1..])) {
                (*x, *y) = point(above.positives + tp, above.negatives + fp);
            }
        }
        let Counts { positives, negatives } = self.totals();
        let (scale, reversed) = (self.segment.scale, self.shape == CurveShape::PrecisionRecall);
        let out = output.x.iter_mut().zip(output.y.iter_mut());
        let shape = self.shape;
        vectorized!(match shape {
            CurveShape::Roc => write(runs, out, |tp, fp| (fp / negatives, tp / positives)),
            CurveShape::Counts => write(runs, out, |tp, fp| (fp, tp)),
            CurveShape::PrecisionRecall => write(runs, out, |tp, fp| (
                tp / (tp + fp),
                if positives > 0.0 { tp / positives } else { 1.0 }
            )),
        });
        if self.shape == CurveShape::Roc {
            return scale.floats(runs.keys, cast_slice_mut(output.thresholds));
        }
        with_word!(scale.score_type, K => own_scores::<K>(scale, runs.keys, cast_slice_mut(output.thresholds), reversed));
        if reversed {
            for column in [&mut *output.x, &mut *output.y] {
                vectorized!(column.reverse());
            }
        }
    }
}

fn own_scores<K: Word>(scale: Scale, keys: &[u64], out: &mut [K], reversed: bool) {
    scale.map_keys(
        keys,
        out,
        #[inline(always)]
        |scale, key| K::from_low_bits(scale.bits(key)),
    );
    if reversed {
        vectorized!(out.reverse());
    }
}
