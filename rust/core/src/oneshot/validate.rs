//! A caller can have rows checked here without computing any figure.

use crate::base::{Context, Counts, Error, Result, RunningCounts};
use crate::input::{Batch, Block, Source, Wanted};

/// The errors are those that a sweep of these models would give. The result is each class's weight.
pub fn validate(context: &Context, models: &[Batch]) -> Result<Counts> {
    let weigh = |(model, &batch): (usize, &Batch)| {
        let parts = context.map(context.stripes(batch.rows()), |rows| {
            let mut block = Block::new(Wanted { masses: true, ..Wanted::default() });
            let (mut weight, mut observations) = (RunningCounts::default(), Counts::default());
            Batch { model, ..batch }.read(rows, &mut block, &mut |block| {
                weight += block.by_class(&block.masses);
                observations = observations + block.observations();
                context.check()
            })?;
            Ok((weight.get(), observations))
        })?;
        let weight = RunningCounts::total(parts.iter().map(|part| part.0));
        let observations = RunningCounts::total(parts.iter().map(|part| part.1));
        batch.totals(0..batch.rows()).weighed(weight, observations).map(|_| weight)
    };
    let weights = Error::earliest(models.iter().enumerate().map(weigh).collect())?;
    Ok(weights.first().copied().unwrap_or_default())
}
