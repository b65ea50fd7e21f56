"""Causes and their effects in financial news."""
