"""CFLEB, a benchmark of six Chinese financial tasks."""
