"""Audio decoding, as blocks of samples that start at playback time 0."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, zip_longest

import av
import numpy as np

from funnyscenes_edge.core.arrays import Floats, slide_windows
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.streams import AudioTrack, locate_channels
from funnyscenes_edge.media.decoding import DamageLog, decode_stream
from funnyscenes_edge.media.source import Source

SAMPLE_RATE = 16_000
_BLOCK_SECONDS = 5
# Containers round their timestamps, Matroska to a millisecond and AVI to a whole frame.
_TIMESTAMP_TOLERANCE_SECONDS = 0.05
_MAX_UNCOVERED_SECONDS = 1.0
# A downmix below this fraction of its loudest channel's energy indicates phase cancellation.
_CANCELLATION_RATIO = 0.02
SILENCE_ENERGY = 1e-8
# From L, R, C, LFE, Ls, Rs to stereo (ITU-R BS.775). LFE is kept, in case it is another channel.
_SURROUND_DOWNMIX = np.array(
    [[1, 0], [0, 1], [0.707, 0.707], [0.5, 0.5], [0.707, 0], [0, 0.707]], np.float32
)


def read_audio(
    source: Source, damage: DamageLog, rate: int = SAMPLE_RATE, since: float = 0.0
) -> Iterator[Floats]:
    """Yield mono blocks from `since` seconds on. Gaps are filled with silence."""
    return map(downmix_to_mono, _read_stereo_blocks(source, damage, rate, since))


def read_left_and_right(source: Source) -> Iterator[Floats]:
    """Yield blocks of [samples, 2]."""
    return _read_stereo_blocks(source, DamageLog(), SAMPLE_RATE, 0.0)


def read_stereo(source: Source, span: Span, rate: int) -> Floats:
    """Return the audio of `span` as [samples, 2], for delivery."""
    blocks = _read_stereo_blocks(source, DamageLog(), rate, span.start)
    return _take_samples(blocks, round(span.duration * rate), 2)


def read_track_channels(source: Source, track: AudioTrack, span: Span) -> Floats:
    """Return `span` of `track` as [samples, channels], without any downmix."""
    blocks = _read_track(source, track, SAMPLE_RATE, DamageLog(), span.start, False)
    return _take_samples(blocks, round(span.duration * SAMPLE_RATE), track.channel_count)


def downmix_to_mono(channels: Floats) -> Floats:
    """Average the non-silent channels, or return the loudest if they are out of phase."""
    energy = np.square(channels).mean(axis=0)
    loudest = int(energy.argmax())
    mix: Floats = channels[:, energy >= min(SILENCE_ENERGY, energy[loudest])].mean(axis=1)
    is_cancelled = np.square(mix).mean() < _CANCELLATION_RATIO * energy[loudest]
    return channels[:, loudest] if is_cancelled else mix


def _take_samples(blocks: Iterable[Floats], sample_count: int, channel_count: int) -> Floats:
    samples, offset = np.zeros((sample_count, channel_count), np.float32), 0
    for block in blocks:
        samples[offset : offset + len(block)] = block[: sample_count - offset]
        if (offset := offset + len(block)) >= sample_count:
            break
    return np.nan_to_num(samples, posinf=0.0, neginf=0.0, copy=False)


def _read_stereo_blocks(
    source: Source, damage: DamageLog, rate: int, since: float
) -> Iterator[Floats]:
    """Yield the selected channels as [samples, 2]."""
    tracks, size = source.selected_tracks, _BLOCK_SECONDS * rate
    locations = locate_channels(source.audio_tracks, source.selected_channels)
    # FFmpeg downmixes a whole track by its declared layout, which may change within the stream.
    use_layout = len(tracks) == 1 and (
        tracks[0].channel_count == len(locations)
        and (len(locations) == 1 or not tracks[0].is_discrete)
    )
    readers = [
        slide_windows(_read_track(source, track, rate, damage, since, use_layout), size, size)
        for track in tracks
    ]
    for blocks in zip_longest(*readers):
        if use_layout:
            yield np.nan_to_num(blocks[0], posinf=0.0, neginf=0.0)
            continue
        length = max(len(block) for block in blocks if block is not None)
        channels = np.zeros((length, len(locations)), np.float32)
        for column, (track, index) in enumerate(locations):
            if (block := blocks[tracks.index(track)]) is not None:
                channels[: len(block), column] = block[:, index]
        yield _downmix_to_stereo(np.nan_to_num(channels, posinf=0.0, neginf=0.0, copy=False))


def _downmix_to_stereo(channels: Floats) -> Floats:
    if channels.shape[1] == 2:
        return channels
    if channels.shape[1] == len(_SURROUND_DOWNMIX):
        return channels @ _SURROUND_DOWNMIX
    return downmix_to_mono(channels)[:, np.newaxis].repeat(2, axis=1)


def _read_track(
    source: Source, track: AudioTrack, rate: int, damage: DamageLog, since: float, as_stereo: bool
) -> Iterator[Floats]:
    """Yield `track` as [samples, channels], aligned to its timestamps."""
    file = source
    if track.file:
        file = replace(source, path=source.path.parent / track.file, seekable=True)
    samples_written, origin, track_damage = 0, since + track.offset, DamageLog()
    frames = decode_stream(
        file, track.stream, _TIMESTAMP_TOLERANCE_SECONDS, track_damage, max(0.0, origin)
    )
    for start, samples in _resample_frames(
        frames, rate, None if as_stereo else track.channel_count
    ):
        drift = 0 if start is None else round((start - origin) * rate) - samples_written
        if abs(drift) > _TIMESTAMP_TOLERANCE_SECONDS * rate or not samples_written:
            for offset in range(0, drift, rate):
                yield np.zeros((min(rate, drift - offset), samples.shape[1]), np.float32)
            samples_written += max(0, drift)
            samples = samples[max(0, -drift) :]
        samples_written += len(samples)
        yield samples
    for span in track_damage.spans:
        damage.add(Span(max(0.0, span.start - track.offset), span.end - track.offset))
    if track.file:
        end = since + samples_written / rate
        for uncovered in (Span(0.0, -track.offset), Span(end, source.duration or 0.0)):
            if uncovered.duration > _MAX_UNCOVERED_SECONDS:
                damage.add(uncovered)


def _resample_frames(
    frames: Iterable[tuple[Span, av.AudioFrame]], rate: int, channel_count: int | None
) -> Iterator[tuple[float | None, Floats]]:
    """Yield samples with their start time, or None if contiguous with the previous ones.

    They have `channel_count` unmixed channels or, if that is None, a stereo downmix.
    """

    def get_sample_format(item: tuple[Span, av.AudioFrame]) -> tuple[str, str, int, int]:
        frame = item[1]
        return frame.format.name, frame.layout.name, frame.layout.nb_channels, frame.rate

    def to_array(frame: av.AudioFrame) -> Floats:
        samples: Floats = np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1)
        if samples.shape[1] == (column_count := channel_count or 2):
            return samples
        return samples[:, np.arange(column_count) % samples.shape[1]]

    for (_, _, input_channel_count, _), group in groupby(frames, get_sample_format):
        # FFmpeg attenuates mono by 3 dB when it upmixes to stereo.
        layout = None if channel_count or input_channel_count == 1 else "stereo"
        resampler = av.AudioResampler("flt", layout, rate)
        for span, frame in group:
            frame.pts = None
            for converted in resampler.resample(frame):
                yield span.start, to_array(converted)
        for converted in resampler.resample(None):
            yield None, to_array(converted)
