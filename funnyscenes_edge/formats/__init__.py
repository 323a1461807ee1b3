"""Readers for users' CSV, label, profile and word-list files."""
