"""Channel selection. Speech is modelled as noise in the band that `measure_speech` reads."""

from dataclasses import replace

import numpy as np
import pytest
from media_files import RATE, make_linear_timecode, panning, write_tracks

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.audio import read_stereo
from funnyscenes_edge.media.channel_selection import select_channels
from funnyscenes_edge.media.ltc import is_linear_timecode
from funnyscenes_edge.media.source import probe_media

SECONDS = 4
FREQUENCIES = np.fft.rfftfreq(SECONDS * RATE, 1 / RATE)


def make_noise(seed, low_hz, high_hz):
    random = np.random.default_rng(seed)
    spectrum = np.fft.rfft(random.normal(size=SECONDS * RATE))
    noise = np.fft.irfft(spectrum * (low_hz < FREQUENCIES) * (high_hz > FREQUENCIES))
    envelope = np.interp(np.arange(len(noise)) / 1600, range(41), random.uniform(0.2, 1, 41))
    return 0.05 * noise / noise.std() * envelope


def measure_speech(samples):
    power = np.abs(np.fft.rfft(samples, SECONDS * RATE)) ** 2
    return float(power[(FREQUENCIES > 300) & (FREQUENCIES < 1000)].sum() > 0.1 * power.sum())


SPEECH, OTHER_SPEECH = make_noise(1, 300, 1000), make_noise(2, 300, 1000)
MUSIC, RUMBLE = make_noise(3, 2000, 4000), make_noise(4, 20, 120)
MIX, SILENCE, LTC = SPEECH + MUSIC, np.zeros(SECONDS * RATE), make_linear_timecode(SECONDS)
SURROUND = [MUSIC, MUSIC, SPEECH, RUMBLE, 0.1 * MUSIC, 0.1 * MUSIC]
FILM_ORDER = [SURROUND[index] for index in (0, 2, 1, 4, 5, 3)]
LAYOUTS = {
    "timecode on the left": ([[LTC, MIX]], (2,)),
    "timecode with crosstalk": ([[0.01 * LTC, LTC]], (1,)),
    "timecode track": ([LTC, MIX, MIX], (2, 3)),
    "only timecode": ([LTC], ()),
    "effects first": ([[MUSIC, MUSIC], [MIX, MIX]], (3, 4)),
    "stems first": ([SPEECH, SPEECH, SILENCE, SILENCE, MUSIC, MUSIC, MIX, MIX], (7, 8)),
    "unrelated mono tracks": ([MUSIC, SPEECH, OTHER_SPEECH], (2,)),
    "two languages": ([MIX, MIX, OTHER_SPEECH, OTHER_SPEECH], (1, 2)),
    "surround then stereo": ([*SURROUND, MIX, MIX], (7, 8)),
    "stereo then surround": ([MIX, MIX, *SURROUND], (1, 2)),
    "one stream of eight": ([[*SURROUND, MIX, MIX]], (7, 8)),
    "surround and stereo streams": ([SURROUND, [MIX, MIX]], (7, 8)),
    "surround and commentary": ([SURROUND, [OTHER_SPEECH] * 2], (1, 2, 3, 4, 5, 6)),
    "surround and effects": ([*SURROUND, MUSIC, MUSIC], (1, 2, 3, 4, 5, 6)),
    "film order": (FILM_ORDER, (1, 3, 2, 6, 4, 5)),
    "audio description": ([MIX, MIX, OTHER_SPEECH, SILENCE, SILENCE, SILENCE], (1, 2)),
    "no speech": ([LTC, MUSIC, RUMBLE], (2, 3)),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_programme_channels_are_selected(tmp_path, name):
    tracks, expected = LAYOUTS[name]
    source = probe_media(write_tracks(tmp_path / "a.mov", tracks))
    assert select_channels(source, measure_speech) == expected


def test_a_single_stereo_track_needs_no_model(tmp_path):
    source = probe_media(write_tracks(tmp_path / "a.mov", [[MIX, SILENCE]]))
    assert select_channels(source, pytest.fail) == (1, 2)


def test_a_requested_track_is_kept(tmp_path):
    source = probe_media(write_tracks(tmp_path / "a.mov", [MIX, MUSIC]), audio_track=2)
    assert select_channels(source, measure_speech) == (2,)


def test_stereo_in_another_language_does_not_replace_surround(tmp_path):
    tags = [{"language": "eng"}, {"language": "fra"}]
    path = write_tracks(tmp_path / "a.mkv", [SURROUND, [MIX, MIX]], track_tags=tags)
    assert select_channels(probe_media(path), measure_speech) == (1, 2, 3, 4, 5, 6)


def test_a_mix_beside_a_video_replaces_its_silent_track(tmp_path):
    write_tracks(tmp_path / "a_mix.wav", [[MIX, MIX]])
    source = probe_media(write_tracks(tmp_path / "a.mov", [[SILENCE] * 2], panning(25 * SECONDS)))
    assert select_channels(source, measure_speech) == (3, 4)


@pytest.mark.parametrize("is_one_stream", [True, False])
def test_only_the_selected_channels_are_read(tmp_path, is_one_stream):
    channels = [*SURROUND, SPEECH, OTHER_SPEECH]
    source = probe_media(
        write_tracks(tmp_path / "a.mov", [channels] if is_one_stream else channels)
    )
    stereo = read_stereo(replace(source, selected_channels=(7, 8)), Span(0, 1), RATE)
    expected = np.array([SPEECH, OTHER_SPEECH]).T[:RATE]
    np.testing.assert_allclose(stereo[50:], expected[50:], atol=0.002)


@pytest.mark.parametrize("frame_rate", [24, 25, 30])
def test_timecode_is_detected_after_lossy_coding(tmp_path, frame_rate):
    timecode = make_linear_timecode(SECONDS, frame_rate)
    path = write_tracks(tmp_path / "a.mkv", [[MIX, 0.1 * timecode]], codec="ac3")
    assert select_channels(probe_media(path), measure_speech) == (1,)


@pytest.mark.parametrize("frequency", [440, 1000, 2000])
def test_a_square_wave_is_not_timecode(frequency):
    square = np.sign(np.sin(2 * np.pi * frequency * np.arange(RATE) / RATE))
    assert not is_linear_timecode(square, RATE)
