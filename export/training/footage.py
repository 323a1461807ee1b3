"""Source material for synthetic edits: single shots, still images and textures."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from torch.nn import functional

from funnyscenes_edge.core.arrays import Pixels, find_runs
from funnyscenes_edge.core.paths import VIDEO_SUFFIXES
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import probe_media
from funnyscenes_export.errors import DataError

WIDTH, HEIGHT = 160, 90
STILL_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp"})
CROPS_PER_STILL = 8
MIN_TAKE_FRAMES = 16
MAX_FRAMES_PER_VIDEO = 20_000


@dataclass(frozen=True)
class Footage:
    frames: Pixels
    takes: list[range]
    """Index ranges of `frames` that contain no cut."""
    stills: list[range]


def find_footage_files(paths: Iterable[Path]) -> list[Path]:
    candidates = (file for path in paths for file in [path, *sorted(path.rglob("*"))])
    return [file for file in candidates if file.suffix.lower() in STILL_SUFFIXES | VIDEO_SUFFIXES]


def load_footage(paths: Iterable[Path], texture_count: int, rng: np.random.Generator) -> Footage:
    takes: list[Pixels] = []
    stills = [generate_texture(rng) for _ in range(texture_count)]
    for path in paths:
        if path.suffix.lower() in STILL_SUFFIXES:
            try:
                image = Image.open(path).convert("RGB").resize((3 * WIDTH, 3 * HEIGHT))
            except OSError as error:
                raise DataError(f"{path} cannot be read: {error}") from error
            stills += _sample_crops(np.asarray(image), rng)
        else:
            frames = islice(read_frames(probe_media(path), DamageLog()), MAX_FRAMES_PER_VIDEO)
            takes += _split_takes(np.stack([frame.to_thumbnail(WIDTH, HEIGHT) for frame in frames]))
    segments = [*takes, *(still[None] for still in stills)]
    ends = np.cumsum([len(segment) for segment in segments])
    index_ranges = [
        range(end - len(segment), end) for segment, end in zip(segments, ends, strict=True)
    ]
    return Footage(np.concatenate(segments), index_ranges[: len(takes)], index_ranges[len(takes) :])


def generate_texture(rng: np.random.Generator) -> Pixels:
    """Generate multi-octave noise with a random palette."""
    field = torch.zeros(1, 3, HEIGHT, WIDTH)
    for octave in range(rng.integers(1, 5)):
        cells = (2**octave * rng.uniform(1.5, 12, 2)).astype(int) + 1
        noise = torch.from_numpy(rng.standard_normal((1, 3, *cells), np.float32))
        mode = str(rng.choice(["bicubic", "nearest"]))
        field += functional.interpolate(noise, (HEIGHT, WIDTH), mode=mode) * 0.6**octave
    intensities = torch.sigmoid(field[0] * int(rng.choice([1, 1, 3, 10]))).permute(1, 2, 0).numpy()
    palette = rng.normal(0, rng.uniform(0.1, 0.4), (3, 3)) + rng.normal(0, 0.25, (3, 1))
    image = rng.uniform(0.1, 0.9) + rng.normal(0, 0.15, 3) + (intensities - 0.5) @ palette
    return np.asarray(255 * image.clip(0, 1), np.uint8)


def _sample_crops(image: Pixels, rng: np.random.Generator) -> list[Pixels]:
    crops = []
    for scale in (3, *rng.integers(1, 3, CROPS_PER_STILL - 1)):
        top, left = (rng.integers((3 - scale) * side + 1) for side in (HEIGHT, WIDTH))
        region = image[top : top + scale * HEIGHT, left : left + scale * WIDTH]
        crops.append(region.reshape(HEIGHT, scale, WIDTH, scale, 3).mean((1, 3)).astype(np.uint8))
    return [crop for crop in crops if crop.std((0, 1)).mean() > 10]


def _split_takes(video: Pixels) -> list[Pixels]:
    """Split at every possible cut: a false positive is cheap, but a miss is a wrong label."""
    downsampled = video[:, ::3, ::3].astype(np.int16)
    difference = np.abs(np.diff(downsampled, axis=0, prepend=downsampled[:1])).mean((1, 2, 3))
    local_median = np.median(sliding_window_view(np.pad(difference, 3, "edge"), 7), axis=1)
    is_continuous = (difference < 1.8 * local_median + 4) & (downsampled.std((1, 2)).mean(1) > 6)
    return [
        video[start:end]
        for start, end in find_runs(is_continuous)
        if end - start >= MIN_TAKE_FRAMES
    ]
