"""Chinese text as words and as model tokens. Never imports MindSpore."""
