"""Devices, graph compilation and batching."""
