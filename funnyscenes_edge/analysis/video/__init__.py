"""Shots and scenes."""
