"""Adapting an encoder to a field, in stages."""
