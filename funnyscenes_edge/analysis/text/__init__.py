"""Utterances and verbal humour."""
