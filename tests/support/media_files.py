"""Small media files, written with PyAV."""

import json
import subprocess
from fractions import Fraction
from itertools import zip_longest

import av
import numpy as np
import pysubs2

from funnyscenes_edge.media.audio import read_audio
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.source import probe_media
from funnyscenes_export.sample import SKETCHES

RATE = 16_000


def tone(seconds, at, frequency=1000):
    time = np.arange(round(seconds * RATE)) / RATE
    is_active = (time >= at) & (time < at + 0.5)
    return (0.5 * np.sin(2 * np.pi * frequency * time) * is_active).astype(np.float32)


def panning(frames, cuts=()):
    """Yield frames of a block texture that pans horizontally, and changes at each cut."""
    for number in range(frames):
        random = np.random.default_rng(sum(number >= cut for cut in cuts))
        color = random.uniform(0.2, 1, 3)
        texture = np.kron(random.uniform(40, 255, (6, 40, 1)) * color, np.ones((15, 15, 1)))
        yield np.roll(texture, -number, axis=1)[:, :160].astype(np.uint8)


def write_media(
    path,
    frames=None,
    sound=None,
    rate=Fraction(25),
    start=0,
    codec="aac",
    timecode=None,
    stamps=None,
    coding=None,
    size=(160, 90),
    **options,
):
    """`sound` is [samples] or [channels, samples]; `start` is the first timestamp in seconds;
    `stamps` are the frames' timestamps, in frames."""
    with av.open(path, "w", options=options) as container:
        packets = []
        if frames is not None:
            video = container.add_stream(
                "libx264", rate, coding or {"preset": "ultrafast", "g": "25"}
            )
            video.cctx.width, video.cctx.height = size
            video.metadata.update({"timecode": timecode} if timecode else {})
        if sound is not None:
            channels = np.atleast_2d(sound)
            layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
            audio = container.add_stream(codec, RATE, layout=layout)
            audio.cctx.bit_rate = 32_000 * len(
                channels
            )  # at its default, AAC can hang on a pure tone
            audio_frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels), "fltp", layout)
            audio_frame.sample_rate, audio_frame.pts, audio_frame.time_base = (
                RATE,
                start * RATE,
                Fraction(1, RATE),
            )
            packets += [*audio.encode(audio_frame), *audio.encode()]
        if frames is not None:
            for number, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                frame.pts = round(start * rate) + (stamps[number] if stamps else number)
                frame.time_base = 1 / rate
                packets += video.encode(frame)
            packets += video.encode()
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def write_tracks(path, tracks, frames=None, codec="pcm_s16le", track_tags=(), muxer=None, **tags):
    """Write an audio stream at 48 kHz for each of `tracks`, which are [samples] or [channels,
    samples] at `RATE`. `frames` are encoded as MPEG-2, which every container takes."""
    with av.open(path, "w", muxer) as container:
        container.metadata.update(tags)
        inputs = []
        if frames is not None:
            video = container.add_stream("mpeg2video", 25, width=160, height=90)
            inputs += [(video, av.VideoFrame.from_ndarray(pixels, "rgb24")) for pixels in frames]
            inputs.append((video, None))
        for track, metadata in zip_longest(map(np.atleast_2d, tracks), track_tags, fillvalue={}):
            layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(track)]
            audio = container.add_stream(codec, 48_000, layout=layout)
            audio.metadata.update(metadata)
            for offset in range(0, track.shape[1], RATE // 25):
                block = track[:, offset : offset + RATE // 25].T.astype(np.float32).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "flt", layout)
                frame.sample_rate, frame.pts, frame.time_base = RATE, offset, Fraction(1, RATE)
                inputs.append((audio, frame))
            inputs.append((audio, None))
        packets = [packet for stream, frame in inputs for packet in stream.encode(frame)]
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def make_linear_timecode(seconds, frame_rate=25):
    """Return biphase-mark coded frames, which hold a frame counter and the sync word."""
    words = (frame % 10 | 0xBFFC << 64 for frame in range(seconds * frame_rate))
    transitions = [(1, word >> position & 1) for word in words for position in range(80)]
    levels = np.cumsum(transitions) % 2 - 0.5
    oversampled = levels[np.arange(seconds * RATE * 4) * 160 * frame_rate // (RATE * 4)]
    return (0.5 * oversampled.reshape(-1, 4).mean(axis=1)).astype(np.float32)


def find_tone_start(path):
    return np.argmax(np.abs(samples_of(path)) > 0.1) / RATE


def blank_packets(path, kind, start, end):
    """Zero a time range of one stream, as unreadable sectors would."""
    data = bytearray(path.read_bytes())
    with av.open(path) as container:
        for packet in container.demux(**{kind: 0}):
            if packet.size and start <= packet.pts * packet.time_base < end:
                data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)


def samples_of(path):
    return np.concatenate(list(read_audio(probe_media(path), DamageLog())))


BITS = 12


def numbered(frames, cuts=()):
    """Yield frames with their index drawn along the top edge, in binary."""
    for number, pixels in enumerate(panning(frames, cuts)):
        bits = [255 * (number >> bit & 1) for bit in range(BITS)]
        pixels[:10, : 12 * BITS] = np.repeat(bits, 12)[:, np.newaxis]
        yield pixels


def frame_numbers(path):
    """Return each frame's timestamp, keyed by the index that is drawn on it."""
    with av.open(path) as container:
        return {
            sum(1 << bit for bit in range(BITS) if luma[5, 12 * bit + 6] > 128): frame.time
            for frame in container.decode(video=0)
            for luma in [frame.to_ndarray(format="gray")]
        }


def write_subtitles(path, cues):
    subtitles = pysubs2.SSAFile()
    for start, end, text in cues:
        subtitles.append(pysubs2.SSAEvent(round(1000 * start), round(1000 * end), text))
    subtitles.save(str(path))
    return path


def sketch_cues(start=1.0, lines=SKETCHES[1].lines):
    return [(start + 2 * index, start + 2 * index + 1.4, text) for index, text in enumerate(lines)]


def funny_title(path, seconds=22, cuts=(), cues=None):
    """A small silent title, whose subtitles read as a comedy."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_subtitles(path.with_suffix(".srt"), cues or sketch_cues())
    return write_media(path, numbered(25 * seconds, cuts), np.zeros(seconds * RATE, np.float32))


def results_in(output_directory):
    return {
        path.parent.relative_to(output_directory).as_posix(): json.loads(path.read_bytes())
        for path in output_directory.rglob("scenes.json")
    }


def speak(text, directory, voice="en-us"):
    """Synthesized speech, without the silence at its ends."""
    command = ["espeak-ng", "-v", voice, "-s", "150", "-w", directory / "speech.wav", "--", text]
    subprocess.run(command, check=True)
    samples = samples_of(directory / "speech.wav")
    first, *_, last = np.flatnonzero(np.abs(samples) > 0.01)
    return samples[first:last]
