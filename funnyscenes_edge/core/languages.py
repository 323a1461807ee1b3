"""Normalizing language names and codes to ISO 639-1."""

from iso639 import Lang, is_language


def parse_language_code(name: str) -> str | None:
    """Return the two-letter code for "en", "eng", "en-US" or "English", or None for the rest."""
    base = name.replace("_", "-").partition("-")[0]
    normalized = base.lower() if len(base) <= 3 else base.capitalize()
    return (Lang(normalized).pt1 or None) if is_language(normalized) else None
