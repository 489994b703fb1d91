"""Fits a skeleton with constant bones and joint limits to each pose."""
