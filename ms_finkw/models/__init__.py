"""MindSpore cells and their configuration."""
