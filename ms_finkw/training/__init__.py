"""Training loops, optimizers, checkpoints and metrics that all tasks share."""
