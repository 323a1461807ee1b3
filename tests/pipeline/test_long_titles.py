"""Titles that are analyzed by range."""

import shutil
from fractions import Fraction

import numpy as np
import pytest
from constants import ANOTHER_SKETCH
from hypothesis import given, settings
from hypothesis import strategies as st
from media_files import sketch_cues, write_media, write_subtitles

from funnyscenes_edge import Settings
from funnyscenes_edge.core.serialization import to_json
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_edge.storage.stage_cache import DiskStageCache
from funnyscenes_export.sample import SKETCHES

RATE = 10


OPEN_GOP = {"preset": "veryfast", "x264-params": "open-gop=1:keyint=45:bframes=3:scenecut=0"}


STEADY_KEYS = {"preset": "veryfast", "x264-params": "open-gop=1:keyint=19:bframes=3:scenecut=0"}


KEYS_AT_CUTS = {"preset": "veryfast", "x264-params": "scenecut=80"}


def draw_rooms(scene_count, seconds):
    """Each scene has a colour of its own, and cuts between two angles after 4 s and 6 s in turn."""
    for scene in range(scene_count):
        colour = np.roll([1, 0.15 + 0.5 * (scene % 4 == 0), 0.1 + 0.06 * (scene % 5)], scene)
        angles = [
            np.kron(
                np.random.default_rng([scene, n]).uniform(40, 255, (6, 40, 1)) * colour,
                np.ones((15, 15, 1)),
            ).astype(np.uint8)
            for n in (0, 1)
        ]
        for frame in range(seconds * RATE):
            yield np.roll(angles[frame // RATE % 10 >= 4], -(frame % 50), axis=1)[:, :160]


def write_title(path, scene_count, funny_scenes, sound=None, coding=None):
    write_media(path, draw_rooms(scene_count, 30), sound, Fraction(RATE), coding=coding)
    sketches = dict(zip(funny_scenes, (SKETCHES[1].lines, ANOTHER_SKETCH), strict=True))
    cues = [
        cue
        for index in range(scene_count)
        for cue in sketch_cues(30 * index + 5, sketches.get(index, SKETCHES[0].lines))
    ]
    write_subtitles(path.with_suffix(".srt"), cues)
    return path


@pytest.mark.parametrize(
    ("suffix", "coding"), [(".mp4", KEYS_AT_CUTS), (".ts", STEADY_KEYS), (".mkv", OPEN_GOP)]
)
def test_two_passes_find_the_exhaustive_list_from_part_of_the_video(
    models, tmp_path, suffix, coding
):
    path = write_title(tmp_path / f"a{suffix}", 21, (4, 13), coding=coding)
    (sparse, sparse_evidence), (whole, whole_evidence) = (
        scan_title(
            StageRunner(path, models, Settings(top=2, keep_ending=True, exhaustive=exhaustive))
        )
        for exhaustive in (False, True)
    )
    assert sparse.scenes == whole.scenes
    assert sorted(scene.middle // 30 for scene in sparse.scenes) == [4, 13]
    assert set(sparse_evidence.cuts) < set(whole_evidence.cuts)
    assert len(sparse_evidence.cuts) < 0.4 * len(whole_evidence.cuts)


@pytest.fixture(scope="module")
def cached_scan(models, tmp_path_factory):
    """A scan from an empty cache, with the cache that it filled."""
    directory = tmp_path_factory.mktemp("cached")
    noise = np.random.default_rng(0).normal(0, 0.01, 330 * 16_000).astype(np.float32)
    swell = np.abs(np.sin(np.arange(len(noise), dtype=np.float32) / 9000))
    path = write_title(directory / "a.mp4", 11, (2, 7), noise * swell)
    cache = DiskStageCache(directory, "content")
    return path, cache.directory, scan_title(StageRunner(path, models, cache=cache))


def test_the_overview_marks_unanalyzed_audio(cached_scan):
    result, evidence = cached_scan[2]
    assert {"0", "9"} <= set(result.overview["analyzed"])
    assert len(result.scenes) == 2
    assert all(any(span.contains(scene) for span in evidence.analyzed) for scene in result.scenes)


@settings(max_examples=4)
@given(st.integers(0, 2**16), st.sampled_from([1, 0.8, 0.5]))
def test_a_result_does_not_depend_on_what_the_cache_holds(
    models, cached_scan, tmp_path_factory, seed, kept_share
):
    path, filled, (expected, _) = cached_scan
    cache, random = (
        DiskStageCache(tmp_path_factory.mktemp("cache"), "content"),
        np.random.default_rng(seed),
    )
    for entry in sorted(shutil.copytree(filled, cache.directory).iterdir()):
        if random.random() >= kept_share:
            entry.unlink()
    scan_title(StageRunner(path, models, Settings(top=1, min_length=20), cache))
    assert to_json(scan_title(StageRunner(path, models, cache=cache))[0]) == to_json(expected)


def test_a_show_on_one_set_yields_bits_that_end_on_laughs_up_to_its_ending(models, tmp_path):
    path = write_media(tmp_path / "a.mp4", draw_rooms(1, 660), None, Fraction(RATE))
    jokes, cues, laugh_ends = [*SKETCHES[1].lines, *ANOTHER_SKETCH], [], []
    for start in range(1, 650, 11):
        cues += sketch_cues(start, [jokes[(start + index) % len(jokes)] for index in range(4)])
        cues.append((start + 7.5, start + 10, "(audience laughing)"))
        laugh_ends.append(start + 10)
    write_subtitles(path.with_suffix(".srt"), cues)
    result, _ = scan_title(StageRunner(path, models, Settings(top=99)))
    assert result.kind == "show"
    assert max(scene.end for scene in result.scenes) > 640
    for scene in result.scenes:
        assert min(abs(scene.end - end) for end in laugh_ends) <= 1
        assert 0 <= scene.lines[0].start - scene.start <= 1
