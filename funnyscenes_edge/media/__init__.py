"""Demuxing, decoding, encoding and subtitles. The only package that imports PyAV."""
