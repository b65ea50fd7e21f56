"""Users' files as plain records and DataFrames. Never imports MindSpore."""
