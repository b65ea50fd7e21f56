"""Readers that turn users' files into records and DataFrames. Never imports MindSpore."""
