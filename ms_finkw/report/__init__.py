"""The HTML report. Never imports MindSpore."""
