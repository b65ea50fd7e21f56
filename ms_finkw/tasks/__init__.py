"""The tasks that train a model. Each has a folder, with its own file readers and report pages."""
