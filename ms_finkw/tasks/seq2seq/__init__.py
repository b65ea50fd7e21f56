"""Text-to-text tasks with T5."""
