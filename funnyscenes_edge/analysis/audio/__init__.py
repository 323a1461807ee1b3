"""Laughter, distress and speech."""
