"""Runs the audio models over a fixed grid of overlapping windows, for any range of a title."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np

from funnyscenes_edge.analysis.audio.detection import (
    EVENT_THRESHOLD,
    OUTPUTS_BY_SLOT,
    AudioEvents,
    detect_events,
)
from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND, to_steps
from funnyscenes_edge.core.arrays import Array, Floats, batch_by_length, slide_windows
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.errors import InferenceError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Graph, Models

SILENCE_DB = -120.0

# Windows of 10 s are a fifth faster, but double the false alarms of distress.
_WINDOW_STEPS, _MIN_WINDOW_STEPS, _CONTEXT_STEPS = 100, 50, 5
_STRIDE_STEPS = _WINDOW_STEPS - 2 * _CONTEXT_STEPS
_STRIDE_SECONDS = _STRIDE_STEPS / STEPS_PER_SECOND
_PROBE_COUNT = 12

Curves = dict[str, Array]
"""Model outputs by "SLOT.OUTPUT", and "level_db", with one row for each step."""


def detect_audio_events(
    read_audio: Callable[[int], Iterable[Floats]], models: Models
) -> AudioEvents:
    """Analyze all of `read_audio(sample_rate)`."""
    peak = measure_peak(read_audio, models)
    curves = compute_curves(lambda rate, _: read_audio(rate), models, peak)
    return detect_events(curves, models) if curves else AudioEvents.silent()


def find_windows(spans: Iterable[Span], duration: float) -> list[Span]:
    """Return the windows of the title's grid, less their context, that overlap any of `spans`."""
    indexes = {
        index
        for span in spans
        for index in range(
            max(0, math.floor(span.start / _STRIDE_SECONDS)),
            math.ceil(min(span.end, duration) / _STRIDE_SECONDS),
        )
    }
    return [
        Span(index * _STRIDE_SECONDS, (index + 1) * _STRIDE_SECONDS) for index in sorted(indexes)
    ]


def select_probe_spans(duration: float) -> list[Span]:
    """Return instants spread over a title, whose windows are a sample of its audio."""
    times = np.linspace(0, duration, 2 * _PROBE_COUNT + 1)[1::2].tolist()
    return [Span(time, time + 1 / STEPS_PER_SECOND) for time in times]


def join_curves(parts: Mapping[Span, Curves], level_db: Floats) -> Curves:
    """Place each window's curves in curves as long as the title, which are 0 elsewhere."""
    curves: Curves = {}
    for window, part in parts.items():
        for name, values in part.items():
            if name not in curves:
                curves[name] = np.zeros((len(level_db), *values.shape[1:]), np.float32)
            target = curves[name][to_steps(window)]
            target[: len(values)] = values[: len(target)]
    return curves | {"level_db": level_db}


def compute_curves(
    read_audio: Callable[[int, float], Iterable[Floats]],
    models: Models,
    peak: float,
    span: Span | None = None,
) -> Curves:
    """Run the audio slots on `read_audio(sample_rate, start)`, once for each rate that they need.

    `span` comes from `find_windows`; None is the whole title. Without audio in it, the result
    is empty.
    """
    chains = {slot: graphs for slot in OUTPUTS_BY_SLOT if (graphs := models.get_chain(slot))}
    rates = {slot: graphs[0].options["sample_rate"] for slot, graphs in chains.items()}
    start = max(0.0, span.start - _CONTEXT_STEPS / STEPS_PER_SECOND) if span else 0.0
    window_count = round(span.duration / _STRIDE_SECONDS) if span else None
    curves: Curves = {}
    for rate in dict.fromkeys(rates.values()):
        steps = _split_into_steps(read_audio(rate, start), rate)
        context = [np.zeros((_CONTEXT_STEPS, rate // STEPS_PER_SECOND), np.float32)]
        padded = chain([] if start else context, steps, context)
        windows = islice(slide_windows(padded, _WINDOW_STEPS, _STRIDE_STEPS), window_count)
        at_rate = {slot: graphs for slot, graphs in chains.items() if rates[slot] == rate}
        if not (parts := list(_run_windows(windows, at_rate, peak))):
            return {}
        curves |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if not all(np.isfinite(curve).all() for curve in curves.values()):
        raise InferenceError("the audio models returned values that are not finite")
    step_count = min(map(len, curves.values()))
    return {name: curve[:step_count] for name, curve in curves.items()}


def measure_levels(audio: Iterable[Floats], sample_rate: int) -> Floats:
    """Return the level of each step in dBFS."""
    return np.concatenate([np.zeros(0), *map(_to_decibels, _split_into_steps(audio, sample_rate))])


def measure_speech_share(sample_rate: int, models: Models, samples: Floats) -> float:
    """Return the share of the steps in `samples` that the "voice" slot takes for speech."""

    def resample(rate: int, _: float) -> list[Floats]:
        if rate == sample_rate:
            return [samples]
        from scipy.signal import resample_poly

        return [resample_poly(samples, rate, sample_rate).astype(np.float32)]

    speech = compute_curves(resample, models, peak=0.0)["voice.speech"]
    return float((speech > EVENT_THRESHOLD).mean())


def measure_peak(read_audio: Callable[[int], Iterable[Floats]], models: Models) -> float:
    """Return the title's peak power, which Gillick's detector needs; 0 with any other model."""
    if not models.get_chain("laughter_peak"):
        return 0.0
    graph = models.get_graph("laughter_peak")
    rate = graph.options["sample_rate"]
    blocks = (np.pad(block, rate)[np.newaxis] for block in read_audio(rate))
    return float(max((graph(samples=block)["peak"][0] for block in blocks), default=0))


def _run_windows(
    windows: Iterable[Floats], chains: Mapping[str, Sequence[Graph]], peak: float
) -> Iterator[Curves]:
    """Yield the curves of each batch of windows, less the context steps."""
    encoders = [graphs[0] for graphs in chains.values()]

    def run_batch(batch: Floats) -> Curves:
        window_count, step_count, _ = batch.shape
        padded = np.pad(batch, ((0, 0), (0, max(0, _MIN_WINDOW_STEPS - step_count)), (0, 0)))
        inputs = {"samples": padded.reshape(window_count, -1), "peak": np.array([peak], np.float32)}
        curves: Curves = {"level_db": _to_decibels(batch)}
        outputs_by_graph: dict[str, Curves] = {}  # slots that share a graph share one run
        for slot, graphs in chains.items():
            values = inputs
            for graph in graphs:
                if graph.name not in outputs_by_graph:
                    outputs_by_graph[graph.name] = graph(**values)
                values = outputs_by_graph[graph.name]
            names = values.keys() & OUTPUTS_BY_SLOT[slot]
            curves |= {f"{slot}.{name}": values[name] for name in names}
        return {
            name: np.concatenate(curve[:, _CONTEXT_STEPS : step_count - _CONTEXT_STEPS])
            for name, curve in curves.items()
        }

    with_audio = (window for window in windows if len(window) > 2 * _CONTEXT_STEPS)
    batches = batch_by_length(with_audio, min(graph.batch_size for graph in encoders))
    return parallel_map(run_batch, batches, encoders[0].stream_count)


def _split_into_steps(audio: Iterable[Floats], sample_rate: int) -> Iterator[Floats]:
    """Yield blocks of shape [steps, samples]. The last step is padded with silence."""
    step_size = sample_rate // STEPS_PER_SECOND
    block_size = _CONTEXT_STEPS * step_size
    for block in slide_windows(audio, block_size, block_size):
        yield np.pad(block, (0, -len(block) % step_size)).reshape(-1, step_size)


def _to_decibels(steps: Floats) -> Floats:
    power = np.square(steps, dtype=np.float64).mean(axis=-1)
    return np.asarray(10 * np.log10(np.maximum(power, 10 ** (SILENCE_DB / 10))))
