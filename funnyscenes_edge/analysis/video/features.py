"""Shot embeddings and hue histograms, computed in the same pass as shot detection."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, chain, starmap
from typing import NamedTuple

import numpy as np

from funnyscenes_edge.analysis.video.shots import ShotDetector
from funnyscenes_edge.core.arrays import Floats, Pixels
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import FrameSpan
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.media.frames import Frame, crop_centre_square

STILLS_PER_SHOT, STILL_SIDE = 8, 224
HUE_BINS = 180
_MAX_BUFFERED_STILLS = 64


@dataclass(frozen=True)
class ShotFeatures:
    shot: FrameSpan
    embedding: Floats
    hues: Floats


class Still(NamedTuple):
    square: Pixels
    thumbnail: Pixels
    """Downsampled but uncropped, so that it includes the background at the sides."""

    @classmethod
    def from_frame(cls, frame: Frame) -> Still:
        image = frame.scale_to(STILL_SIDE)
        return cls(crop_centre_square(image), image[::3, ::3].copy())


class _StillBuffer:
    """Buffers stills until their shot ends, and subsamples those of a long shot."""

    def __init__(self, per_shot: int, undecided_frames: int) -> None:
        self._per_shot, self._undecided_frames = per_shot, undecided_frames
        self._interval = 0.25 if per_shot == STILLS_PER_SHOT else 0.5
        self._stills: dict[int, Still] = {}

    def collect(self, frames: Iterable[Frame], first_frame: int) -> Iterator[Frame]:
        """Sample stills on a fixed time grid, independent of `first_frame`."""
        last_interval = None
        for index, frame in enumerate(frames, first_frame):
            if (interval := frame.middle // self._interval) != last_interval:
                last_interval = interval
                self._stills[index] = Still.from_frame(frame)
                self._subsample(index - self._undecided_frames)
            yield frame

    def pop_stills(self, shot: FrameSpan) -> list[Still]:
        """Return evenly spaced stills of `shot`, or the nearest still if it contains none."""
        indices = np.array(list(self._stills))
        inside = indices[(indices >= shot.first_frame) & (indices <= shot.last_frame)]
        candidates = inside if len(inside) else indices
        target_indices = np.linspace(shot.first_frame, shot.last_frame, 2 * self._per_shot + 1)[
            1::2
        ]
        nearest = candidates[np.abs(candidates - target_indices[:, np.newaxis]).argmin(axis=1)]
        stills = [self._stills[index] for index in nearest]
        for index in indices[indices <= shot.last_frame][:-1]:
            del self._stills[index]
        return stills

    def _subsample(self, decided_until: int) -> None:
        indices = np.array([index for index in self._stills if index < decided_until])
        if len(indices) > _MAX_BUFFERED_STILLS:
            del self._stills[indices[1 + (indices[2:] - indices[:-2]).argmin()]]


def extract_shot_features(
    frames: Iterable[Frame],
    detector: ShotDetector,
    encoder: Graph,
    choose: Callable[[Iterator[FrameSpan]], Iterable[FrameSpan]] = iter,
    on_stills: Callable[[Pixels], None] | None = None,
) -> Iterator[ShotFeatures]:
    """`on_stills`, for training, receives all `STILLS_PER_SHOT` stills of each shot."""
    still_count = STILLS_PER_SHOT if on_stills else encoder.options["stills"]
    buffer = _StillBuffer(still_count, detector.undecided_frames)

    def iter_shots_with_stills() -> Iterator[tuple[FrameSpan, list[Still]]]:
        for shot in choose(detector.detect(buffer.collect(frames, detector.first_frame))):
            shot_stills = buffer.pop_stills(shot)
            if on_stills:
                on_stills(np.stack([still.square for still in shot_stills]))
            yield shot, shot_stills

    return starmap(ShotFeatures, encode_stills(iter_shots_with_stills(), encoder))


def encode_stills[Shot](
    shots: Iterable[tuple[Shot, list[Still]]], encoder: Graph
) -> Iterator[tuple[Shot, Floats, Floats]]:
    """Yield (shot, embedding, hue histogram), prefetching the next batch during inference."""

    def encode(batch: tuple[tuple[Shot, list[Still]], ...]) -> list[tuple[Shot, Floats, Floats]]:
        squares = np.array([[still.square for still in stills] for _, stills in batch])
        embeddings = encoder(stills=squares)["embedding"]
        return [
            (
                shot,
                embedding,
                np.mean([compute_hue_histogram(still.thumbnail) for still in stills], axis=0),
            )
            for (shot, stills), embedding in zip(batch, embeddings, strict=True)
        ]

    return chain.from_iterable(
        parallel_map(encode, batched(shots, encoder.batch_size), stream_count=1)
    )


def compute_hue_histogram(still: Pixels) -> Floats:
    """Return the fraction of pixels in each 2-degree hue bin. Grey has hue 0, as in OpenCV."""
    pixels = still.reshape(-1, 3).astype(np.float32)
    max_channel = pixels.argmax(axis=1)
    rows = np.arange(len(pixels))
    channel_difference = pixels[rows, (max_channel + 1) % 3] - pixels[rows, (max_channel + 2) % 3]
    sector = 2 * max_channel + channel_difference / np.maximum(np.ptp(pixels, axis=1), 1)
    bins = np.rint(sector * HUE_BINS / 6).astype(int) % HUE_BINS
    return (np.bincount(bins, minlength=HUE_BINS) / len(bins)).astype(np.float32)
