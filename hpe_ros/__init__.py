"""Tracked 3D people from an ordinary camera."""
