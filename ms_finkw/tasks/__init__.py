"""What trains a model: one folder for each task, with its own readers and pages."""
