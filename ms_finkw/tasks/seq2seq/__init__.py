"""Text from text, with T5."""
