"""SMPTE timecode, in integers throughout."""

import re
from dataclasses import dataclass
from fractions import Fraction

TIMECODE_PATTERN = re.compile(r"(\d+)[:;](\d\d)[:;](\d\d)([:;.])(\d+)")
_CLOCK_PATTERN = re.compile(r"(?:(\d+):)?(\d+):(\d\d?(?:[.,]\d+)?)")
MIN_STANDARD_RATE = 20
_NTSC_FACTOR = Fraction(1000, 1001)
_STANDARD_RATES = [
    *map(Fraction, (24, 25, 30, 48, 50, 60, 100, 120)),
    *(rate * _NTSC_FACTOR for rate in (24, 30, 48, 60, 120)),
]
_MAX_SNAP_ERROR = 0.05


def parse_clock(text: str) -> float | None:
    """Return the seconds in a time such as 1:02.5 or 01:02:03, or None for any other text."""
    if not (match := _CLOCK_PATTERN.fullmatch(text)):
        return None
    return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))


def snap_frame_rate(rate: Fraction) -> Fraction:
    """Return the nearest rate that timelines can express, and prefer a standard one.

    Matroska's millisecond timestamps give rates such as 19001/317, and a variable-rate file
    declares an arbitrary average.
    """
    standard = min(_STANDARD_RATES, key=lambda candidate: abs(candidate - rate))
    nominal = Fraction(max(1, round(rate)))
    is_average = rate.denominator > 1 and MIN_STANDARD_RATE <= rate <= max(_STANDARD_RATES)
    if is_average or abs(standard / rate - 1) <= _MAX_SNAP_ERROR:
        return standard
    return rate if rate == nominal * _NTSC_FACTOR else nominal


def timecode_to_seconds(label: str | None, frame_rate: Fraction) -> float:
    """Return the time that elapses between 00:00:00:00 and `label`."""
    return float(Timecode.starting_at(label, frame_rate).first_frame / frame_rate)


@dataclass(frozen=True)
class Timecode:
    """Converts between frame indices and timecode labels, from a source's start timecode."""

    frames_per_second: int
    dropped_per_minute: int
    first_frame: int

    @classmethod
    def starting_at(cls, label: str | None, frame_rate: Fraction) -> Timecode:
        rate = max(1, round(frame_rate))
        if not (match := TIMECODE_PATTERN.fullmatch(label or "")):
            return cls(rate, 0, 0)
        hours, minutes, seconds, frames = (int(match[group]) for group in (1, 2, 3, 5))
        dropped = rate // 15 if match[4] != ":" and rate % 30 == 0 else 0
        minutes += 60 * hours
        labels = (60 * minutes + seconds) * rate + frames
        return cls(rate, dropped, labels - dropped * (minutes - minutes // 10))

    @property
    def is_drop_frame(self) -> bool:
        return self.dropped_per_minute > 0

    def frame(self, label: str) -> int:
        """Return the index of the frame with `label`, whichever separator it uses."""
        normalized = re.sub(r"[:;.](?=\d+$)", ";" if self.is_drop_frame else ":", label)
        return (
            self.starting_at(normalized, Fraction(self.frames_per_second)).first_frame
            - self.first_frame
        )

    def format_label(self, frame: int) -> str:
        rate, dropped = self.frames_per_second, self.dropped_per_minute
        count = self.first_frame + frame
        ten_minute_blocks, remainder = divmod(count, 600 * rate - 9 * dropped)
        count += dropped * (
            9 * ten_minute_blocks + max(0, remainder - dropped) // (60 * rate - dropped)
        )
        seconds, frames = divmod(count, rate)
        clock = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{clock}{';' if dropped else ':'}{frames:02}"
