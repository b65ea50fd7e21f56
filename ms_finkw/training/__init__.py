"""Fitting cells to data."""
