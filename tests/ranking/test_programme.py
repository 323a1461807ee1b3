"""What is never ranked."""

from dataclasses import replace

import numpy as np
import pytest
from media_files import panning, write_media

from funnyscenes_edge import Settings, Skip
from funnyscenes_edge.analysis.audio.detection import AudioEvents, Laugh
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.ranking.programme import (
    detect_audience,
    find_programme,
    find_rankable,
    is_trailer,
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = write_media(
        tmp_path_factory.mktemp("s01") / "Pilot.mov", panning(2), timecode="10:00:00:00"
    )
    return probe_media(path)


def make_audio(*parts):
    """Each part is seconds of bars, slate, talk or music."""
    random, level, speech = np.random.default_rng(0), [], []
    for seconds, kind in parts:
        lively = random.uniform(-35, -20, 5 * seconds)
        level += {"bars": [-18.0] * 5 * seconds, "slate": [-120.0] * 5 * seconds}.get(
            kind, list(lively)
        )
        speech += [float(kind == "talk")] * 5 * seconds
    quiet = np.zeros(len(level))
    return AudioEvents(quiet, quiet, np.array(speech), np.array(level), [], [])


@pytest.mark.parametrize(
    ("parts", "programme", "last_rankable"),
    [
        ([(60, "bars"), (10, "slate"), (1000, "talk"), (200, "music")], (70, 1070), 870),
        ([(4, "talk"), (30, "bars"), (6, "slate"), (590, "talk"), (90, "music")], (40, 630), 630),
        ([(100, "music"), (900, "talk")], (0, 1000), 800),
        ([(200, "slate"), (800, "talk")], (0, 1000), 800),
        ([(20, "slate"), (3, "talk"), (20, "slate")], (20, 31), 31),
    ],
)
def test_the_spoiler_rule_counts_from_the_programme(source, parts, programme, last_rankable):
    extent = Span(0, sum(seconds for seconds, _ in parts))
    found = find_programme(extent, make_audio(*parts), [], source, 10)
    assert (found.start, found.end) == pytest.approx(programme, abs=1)
    (rankable,) = find_rankable(found, source, Settings(), is_show=False)
    assert rankable.end == pytest.approx(last_rankable, abs=1)
    assert find_rankable(found, source, Settings(), is_show=True) == [found]
    assert find_rankable(found, source, Settings(keep_ending=True), is_show=False) == [found]


def test_chapters_and_ranges_are_skipped(source):
    chapters = (
        Line(0, 30, "Recap: last week"),
        Line(30, 60, "Behind Bars"),
        Line(90, 99, "End Credits"),
    )
    ranges = (
        Skip("10:01:00:00", "10:01:02:00", "pilot"),
        Skip(70, 80, "s01*/*.mov"),
        Skip(1, 2, "other.mov"),
    )
    settings = Settings(skip_chapters=("recap",), skip_ranges=ranges)
    rankable = find_rankable(Span(0, 99), replace(source, chapters=chapters), settings, False)
    assert rankable == [Span(30, 60), Span(62, 70), Span(80, 90)]


@pytest.mark.parametrize(
    ("name", "duration", "shot_count", "max_length"),
    [
        ("Heist Trailer", 120, 30, 15),
        ("heist", 90, 90, 15),
        ("heist", 120, 30, 120),
        ("Trailer Park", 1200, 300, 120),
    ],
)
def test_trailers_yield_short_clips(name, duration, shot_count, max_length):
    trailer = is_trailer(name, duration, shot_count)
    assert Settings().get_max_length(trailer) == max_length
    assert Settings(max_length=40).get_max_length(trailer) == 40


@pytest.mark.parametrize(
    ("count", "audience", "expected"),
    [
        (10, True, (True, True)),
        (4, True, (False, True)),
        (3, True, (False, False)),
        (60, False, (False, False)),
    ],
)
def test_an_audience_is_known_by_the_rate_of_its_own_laughs(count, audience, expected):
    laughs = [Laugh(10 * index, 10 * index + 2, 1, "laughter", audience) for index in range(count)]
    assert detect_audience(replace(AudioEvents.silent(), laughs=laughs), 1200) == expected
