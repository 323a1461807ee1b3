"""Caption fonts: the name by which libass selects one, and the width of text in it."""

from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from funnyscenes_edge.core.errors import InputError

_BUNDLED_DIRECTORY = Path(str(files("font_roboto") / "files"))
MEDIUM_FONT = _BUNDLED_DIRECTORY / "Roboto-Medium.ttf"
BLACK_FONT = _BUNDLED_DIRECTORY / "Roboto-Black.ttf"


@dataclass(frozen=True)
class Font:
    path: Path
    name: str
    advances: dict[int, float] = field(repr=False)
    """By code point, in units of the ASS font size, which is the ascent plus the descent."""

    def measure_width(self, text: str) -> float:
        return sum(self.advances.get(ord(character), 1.0) for character in text)


@lru_cache(maxsize=4)
def load_font(path: Path) -> Font:
    from fontTools.ttLib import TTFont

    try:
        with TTFont(path, fontNumber=0, lazy=True) as font:
            height = font["OS/2"].usWinAscent + font["OS/2"].usWinDescent
            advances = {
                code: font["hmtx"][glyph][0] / height for code, glyph in font.getBestCmap().items()
            }
            # libass matches a font with CFF outlines by its PostScript name, others by full name.
            name = font["name"].getDebugName(6 if "CFF " in font else 4)
            return Font(path, name.replace(",", ""), advances)
    except Exception as error:  # fontTools' parsers share no error class
        raise InputError(f"{path} is not a TrueType or OpenType font: {error}") from error
