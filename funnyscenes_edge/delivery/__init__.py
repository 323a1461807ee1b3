"""Clips, posters and timelines."""
