"""Whisper transcription, word alignment and subtitle synchronization."""
