"""Cameras, readers and the panel."""
