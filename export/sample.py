"""Generates a short synthetic title, for trial scans and parity checks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pysubs2
from PIL import Image, ImageDraw

from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.media.audio import SAMPLE_RATE

WIDTH, HEIGHT, FRAME_RATE = 640, 360, 24
_PAUSE_SECONDS = 0.75
_CHORDS = ((0, 3, 7), (-4, 0, 3), (3, 7, 10), (-2, 2, 5))

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Sketch:
    """A scene of two speakers with alternating lines."""

    wall: Colour
    floor: Colour
    clothes: tuple[Colour, Colour]
    lines: tuple[str, ...]


SKETCHES = (
    Sketch(
        (38, 58, 92),
        (20, 28, 46),
        ((90, 110, 130), (60, 120, 140)),
        (
            "The river rose two metres overnight.",
            "Has the bridge been closed?",
            "Since midnight. The engineers are there now.",
            "How many houses are still without power?",
            "About four hundred, on the east bank.",
            "Open the school hall, and send the buses.",
            "I will report back within the hour.",
        ),
    ),
    Sketch(
        (240, 200, 120),
        (170, 90, 50),
        ((200, 50, 60), (230, 120, 30)),
        (
            "Why is there a goat in our kitchen?",
            "Relax, he's my new life coach.",
            "He's eating your tax return!",
            "See? That's one problem solved already.",
            "You can't pay a goat for advice.",
            "I don't. I pay him in your socks.",
            "Oh my God, those were my date socks!",
            "Please, you haven't had a date since they invented socks.",
            "That's it. Either the goat goes or I go.",
            "Okay, but you should know he's better at doing the dishes.",
        ),
    ),
)


@dataclass(frozen=True)
class SampleShot:
    sketch: Sketch
    turn: int
    first_frame: int
    frames: int

    @property
    def text(self) -> str:
        return self.sketch.lines[self.turn]

    @property
    def speech(self) -> tuple[float, float]:
        start = self.first_frame / FRAME_RATE
        return start + _PAUSE_SECONDS / 3, start + self.frames / FRAME_RATE - 2 * _PAUSE_SECONDS / 3


def iter_sample_shots() -> Iterator[SampleShot]:
    """Yield one shot per line of dialogue."""
    first_frame = 0
    for sketch in SKETCHES:
        for turn, text in enumerate(sketch.lines):
            frames = round((len(text) / 18 + _PAUSE_SECONDS) * FRAME_RATE)
            yield SampleShot(sketch, turn, first_frame, frames)
            first_frame += frames


def write_sample(output_directory: Path) -> Path:
    """Write `sample.mp4` and its subtitles. The audio is music, without speech."""
    output_directory.mkdir(parents=True, exist_ok=True)
    path, subtitles = output_directory / "sample.mp4", pysubs2.SSAFile()
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", FRAME_RATE, {"preset": "veryfast"})
        video.cctx.width, video.cctx.height = WIDTH, HEIGHT
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono")
        audio.cctx.bit_rate = 48_000
        audio_blocks = []
        for shot in iter_sample_shots():
            start, end = shot.speech
            subtitles.append(pysubs2.SSAEvent(round(1000 * start), round(1000 * end), shot.text))
            audio_blocks.append(_synthesize_chord(shot))
            for frame_index in range(shot.frames):
                container.mux(
                    video.encode(av.VideoFrame.from_image(_render_frame(shot, frame_index)))
                )
        audio_frame = av.AudioFrame.from_ndarray(
            np.concatenate(audio_blocks)[np.newaxis], "flt", "mono"
        )
        audio_frame.sample_rate, audio_frame.pts = SAMPLE_RATE, 0
        container.mux([*audio.encode(audio_frame), *audio.encode(), *video.encode()])
    subtitles.save(str(path.with_suffix(".en.srt")))
    return path


def _render_frame(shot: SampleShot, frame_index: int) -> Image.Image:
    """Render a wide shot for a sketch's first line, and a close-up of the speaker otherwise."""
    room = Image.new("RGB", (2 * WIDTH, 2 * HEIGHT), shot.sketch.wall)
    draw = ImageDraw.Draw(room)
    draw.rectangle((0, 540, 1280, 720), shot.sketch.floor)
    draw.rectangle((90, 110, 260, 330), shot.sketch.floor, "white", 8)
    for shelf in range(140, 460, 80):
        draw.rectangle((1040, shelf, 1240, shelf + 16), shot.sketch.floor)
    for person, x in enumerate((400, 880)):
        speaking = person == shot.turn % 2
        y = 260 + 5 * math.sin(frame_index / 7 + person)
        mouth = 4 + 14 * speaking * abs(math.sin(frame_index * 0.9))
        draw.rounded_rectangle((x - 95, y + 70, x + 95, 660), 60, shot.sketch.clothes[person])
        draw.ellipse((x - 76, y - 100, x + 76, y + 40), ((70, 45, 30), (200, 170, 90))[person])
        draw.ellipse((x - 68, y - 72, x + 68, y + 84), ((238, 190, 160), (150, 100, 70))[person])
        for eye in (x - 26, x + 26):
            draw.ellipse((eye - 8, y - 18, eye + 8, y - 2), "black")
        draw.ellipse((x - 22, y + 42 - mouth, x + 22, y + 42 + mouth), (90, 20, 20))
    left = (20, 620)[shot.turn % 2]
    crop_box = (left, 120, left + WIDTH, 120 + HEIGHT)
    return room.crop(crop_box) if shot.turn else room.reduce(2)


def _synthesize_chord(shot: SampleShot) -> Floats:
    """Synthesize a piano-like chord of the shot's duration."""
    time = np.arange(round(shot.frames / FRAME_RATE * SAMPLE_RATE)) / SAMPLE_RATE
    samples = np.zeros_like(time)
    for semitones in _CHORDS[shot.turn % len(_CHORDS)]:
        for harmonic in range(1, 6):
            frequency = harmonic * 220 * 2 ** (semitones / 12)
            samples += np.sin(2 * np.pi * frequency * time) * np.exp(-time * harmonic) / harmonic**2
    fade = np.minimum(1, 100 * np.minimum(time, time[::-1]))
    return np.asarray(0.05 * samples * fade, np.float32)
