//! A sweep can be asked these questions.

use std::sync::Arc;

use super::Sweep;
use crate::base::{Context, Counts, Result, RunningCounts, Score};
use crate::engine::{Both, PageReader, Sink};
use crate::metrics::{
    Best, Bin, BinRule, Bins, Constraints, Detail, Goal, Mark, PartialAuc, Summary, SummaryFold,
};

impl Sweep {
    /// With `keep_order`, the runs are stored on the way, so that later questions need no sort.
    pub fn summarize(&mut self, context: &Context, keep_order: bool) -> Result<Summary> {
        let fold = SummaryFold::new(self.totals.population(), Detail::FINE);
        let fold = self.fold(context, fold, keep_order)?;
        Ok(fold.finish(&self.totals))
    }

    fn fold<S: Sink>(&mut self, context: &Context, sink: S, keep_order: bool) -> Result<S> {
        if !self.segments.is_empty() {
            self.order_waiting(context)?;
        }
        if !keep_order || self.only_segment().is_some() {
            return self.sweep_all(context, sink);
        }
        let Both(sink, writer) = self.sweep_all(context, Both(sink, self.writer()))?;
        self.segments = vec![Arc::new(writer.segment)];
        self.forget_waiting();
        Ok(sink)
    }

    /// The rows must be all waiting, or all in segments.
    fn sweep_all<S: Sink>(&self, context: &Context, sink: S) -> Result<S> {
        if self.segments.is_empty() {
            self.sweep_waiting(context, sink)
        } else {
            self.sweep_segments(context, sink)
        }
    }

    /// The result is what the threshold flags.
    pub fn at(&mut self, context: &Context, threshold: Score) -> Result<Counts> {
        let segment = self.ordered(context)?;
        let flags = |key| segment.scale.flags(threshold, key);
        let (before, rest) =
            segment.pages.split_at(segment.pages.partition_point(|page| flags(page.last_key)));
        let mut flagged = RunningCounts::total(before.iter().map(|page| page.totals));
        if let Some(page) = rest.first() {
            let mut reader = PageReader::new();
            let runs = reader.read(page, flagged)?;
            flagged = flagged + runs.local(runs.keys.partition_point(|&key| flags(key)));
        }
        Ok(self.totals.population().clamp(flagged))
    }

    /// The result is `None` where no threshold meets the constraints.
    pub fn best(
        &mut self,
        context: &Context,
        goal: Goal,
        constraints: Constraints,
    ) -> Result<Option<Mark>> {
        let best = Best::new(self.totals.population(), goal, Some(constraints));
        Ok(self.fold(context, best, true)?.mark())
    }

    pub fn partial_auc(&mut self, context: &Context, min_fpr: f64, max_fpr: f64) -> Result<f64> {
        let area = PartialAuc::new(self.totals.weight.get(), min_fpr, max_fpr);
        Ok(self.fold(context, area, true)?.value())
    }

    /// Only the bins that hold anything come back, from the most positive.
    pub fn bins(&mut self, context: &Context, rule: BinRule) -> Result<Vec<Bin>> {
        Ok(self.fold(context, Bins::new(self.totals.population(), rule), true)?.bins)
    }
}
