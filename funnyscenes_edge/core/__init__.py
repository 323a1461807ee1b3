"""Intervals, timecode, result types, settings, errors, atomic writes, paths and concurrency."""
