"""Frames from files and devices, one file a kind of source."""
