"""Geometry, boxes, the skeleton, files and downloads."""
