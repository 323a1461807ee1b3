"""Samples and embeds the video frames of each utterance."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from funnyscenes_edge.analysis.video.features import STILL_SIDE, STILLS_PER_SHOT
from funnyscenes_edge.core.arrays import Floats, Pixels
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Graph
from funnyscenes_edge.media.frames import Frame


def sample_stills(
    frames: Iterable[Frame], spans: Sequence[Span], still_count: int
) -> Iterator[tuple[int, Pixels]]:
    """Yield (span index, `still_count` evenly spaced stills), in one pass over `frames`."""
    sample_times = sorted(
        (span.start + span.duration * (still_index + 0.5) / still_count, span_index)
        for span_index, span in enumerate(spans)
        for still_index in range(still_count)
    )
    buffers: dict[int, list[Pixels]] = defaultdict(list)
    frame_iterator = iter(frames)
    frame = next(frame_iterator)
    for time, span_index in sample_times:
        while frame.end <= time and (next_frame := next(frame_iterator, None)):
            frame = next_frame
        buffers[span_index].append(frame.centre_square(STILL_SIDE))
        if len(buffers[span_index]) == still_count:
            yield span_index, np.stack(buffers.pop(span_index))


def embed_utterance_frames(
    frames: Iterable[Frame], spans: Sequence[Span], encoder: Graph
) -> Floats:
    embeddings = {
        span_index: encoder(stills=stills[np.newaxis])["embedding"][0]
        for span_index, stills in sample_stills(frames, spans, STILLS_PER_SHOT)
    }
    return np.stack([embeddings[span_index] for span_index in range(len(spans))])
