"""Fetching text and prices from the services that allow it."""
