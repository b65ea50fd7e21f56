"""Classifying texts, or targets (aspects) within them."""
