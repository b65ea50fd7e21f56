"""Finding, checking, loading and saving weights."""
