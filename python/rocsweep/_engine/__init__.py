"""From batches of columns to the core, and the questions that its state answers."""
