"""Timelines, read back with the OpenTimelineIO adapters or as XML."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

import numpy as np
import opentimelineio as otio
import pytest
from media_files import RATE, panning, write_media

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import Scene, ScoredLine, SourceInfo, TitleResult
from funnyscenes_edge.core.settings import Delivery
from funnyscenes_edge.core.streams import AudioTrack, VideoFormat
from funnyscenes_edge.delivery.timelines import write_timelines
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.media.source_info import describe_source
from funnyscenes_edge.storage.decisions import AuthoredComment, ReviewedScene
from funnyscenes_edge.storage.results import StoredResult

FRAME_COUNT = 400
FRAME_RANGES = (301, 388), (17, 250)
# The frame rate, the start timecode, and that timecode as a frame count.
SOURCES = {
    "film.mov": (Fraction(24000, 1001), "01:00:00:00", 86400),
    "pal.mov": (Fraction(25), "10:00:00:00", 900000),
    "drop.mov": (Fraction(30000, 1001), "00:59:50;00", 107592),
    "nondrop.mov": (Fraction(30000, 1001), "01:00:00:00", 108000),
    "variable.mkv": (Fraction(30), None, 0),
    "rounded.mkv": (Fraction(60000, 1001), None, 0),
    "capture.ts": (Fraction(25), None, 0),
}
VARIABLE_TIMESTAMPS = np.cumsum(
    [0, *np.random.default_rng(0).choice([1, 1, 1, 2], FRAME_COUNT - 1)]
).tolist()
ADAPTERS = {"otio": "otio_json", "edl": "cmx_3600", "fcpxml": "fcpx_xml", "xml": "fcp_xml"}
STEREO_SOURCE = SourceInfo(
    Path("/library/pilot.mov"),
    duration=3600,
    frame_rate=Fraction(25),
    timecode=None,
    language="en",
    width=1920,
    height=1080,
    audio_tracks=(AudioTrack(1, 2, 48_000),),
    analyzed_channels=(1, 2),
)


def make_scene(source, start=10.0, end=20.0):
    line = ScoredLine(start + 0.5, end, "Fish & chips?", 0.9, True)
    scene = Scene(start, end, 0, 0, score=0.75, signals={}, laughs=1, lines=[line])
    result = TitleResult(status="ok", warnings=[], source=source, scenes=[scene], rejected=[])
    return ReviewedScene(StoredResult(Path(), result), scene)


def export_scenes(directory, scenes, path_maps=()):
    """Return the path of each format's timeline."""
    delivery = Delivery(timelines=tuple(ADAPTERS), path_maps=path_maps)
    paths = write_timelines(scenes, directory, "timeline", "Selects", delivery)
    return {path.suffix[1:]: path for path in paths}


def export_source(directory, **changes):
    return export_scenes(directory, [make_scene(replace(STEREO_SOURCE, **changes))])


def find_texts(path, pattern):
    return [element.text for element in ElementTree.parse(path).iterfind(pattern)]


def find_attributes(path, pattern, *names):
    elements = ElementTree.parse(path).iterfind(pattern)
    return [tuple(map(element.get, names)) for element in elements]


@pytest.fixture(scope="module", params=SOURCES)
def exported(request, tmp_path_factory):
    """A real file's path, and the timelines of its `FRAME_RANGES`."""
    directory = tmp_path_factory.mktemp("Zoë's library").resolve()
    path, (rate, timecode, _) = directory / request.param, SOURCES[request.param]
    write_media(
        path,
        panning(FRAME_COUNT),
        np.zeros(5 * RATE, np.float32),
        rate,
        start=3600 if path.suffix == ".ts" else 0,
        timecode=timecode,
        stamps=VARIABLE_TIMESTAMPS if path.stem == "variable" else None,
    )
    source = probe_media(path)
    times = [frame.start for frame in read_frames(source, DamageLog())]
    info = describe_source(source, Span(times[0], times[-1]), (160, 90), "en")
    scenes = [make_scene(info, times[first], times[end]) for first, end in FRAME_RANGES]
    return path, export_scenes(directory, scenes)


@pytest.mark.parametrize("extension", ADAPTERS)
def test_timelines_read_back_exact_to_the_frame(exported, extension):
    media, path = exported[0], exported[1][extension]
    rate, _, origin = SOURCES[media.name]
    if extension == "fcpxml" and rate.denominator > 1:
        starts, durations, urls, markers = parse_fcpxml(path, rate)
    else:
        options = {"rate": float(rate)} if extension == "edl" else {}
        document = otio.adapters.read_from_file(str(path), ADAPTERS[extension], **options)
        timeline = document if isinstance(document, otio.schema.Timeline) else document[0]
        clips = list(timeline.video_tracks()[0])
        starts = [clip.source_range.start_time.value for clip in clips]
        durations = [clip.source_range.duration.value for clip in clips]
        urls = [getattr(clip.media_reference, "target_url", None) for clip in clips]
        markers = [clip.markers[0].name for clip in clips]
        assert extension == "fcpxml" or len(timeline.audio_tracks()[0]) == len(clips)
    timestamps = VARIABLE_TIMESTAMPS if media.stem == "variable" else range(FRAME_COUNT)
    assert starts == [origin + timestamps[first] for first, _ in FRAME_RANGES]
    assert durations == [timestamps[end] - timestamps[first] for first, end in FRAME_RANGES]
    assert markers == ["Score 0.75: Fish & chips?"] * 2
    if extension == "edl":
        assert f"FCM: {'' if media.stem == 'drop' else 'NON-'}DROP FRAME" in path.read_text("utf-8")
    elif extension == "otio":
        assert set(urls) == {str(media)}
    else:
        assert {unquote(urlparse(url).path) for url in urls} == {str(media)}
        assert all(url.isascii() and " " not in url for url in urls)


def test_otio_is_what_the_reference_library_serializes(exported):
    path = exported[1]["otio"]
    serialized = otio.adapters.write_to_string(otio.adapters.read_from_file(str(path)))
    assert json.loads(path.read_bytes()) == json.loads(serialized)


def parse_fcpxml(path, rate):
    """OpenTimelineIO's reader truncates 23.976 to 23, so it cannot check NTSC rates."""
    root = ElementTree.parse(path)
    assert Fraction(root.find(".//format").get("frameDuration")[:-1]) == 1 / rate
    clips = root.findall(".//spine/asset-clip")
    offsets, starts, durations = (
        [Fraction(clip.get(key)[:-1]) * rate for clip in clips]
        for key in ("offset", "start", "duration")
    )
    assert offsets == [sum(durations[:index]) for index in range(len(clips))]
    markers = [clip.find("marker").get("value") for clip in clips]
    return starts, durations, [root.find(".//asset").get("src")], markers


@pytest.mark.parametrize("rate", ["30.43", "29.53", "19001/317", "25/2"])
def test_an_odd_frame_rate_keeps_the_scene_time(tmp_path, rate):
    source = replace(STEREO_SOURCE, frame_rate=Fraction(rate))
    clip = ElementTree.parse(export_scenes(tmp_path, [make_scene(source, 1800, 1810)])["xml"]).find(
        ".//clipitem"
    )
    factor = 1.001 if clip.findtext("rate/ntsc") == "TRUE" else 1
    seconds = int(clip.findtext("in")) * factor / int(clip.findtext("rate/timebase"))
    assert seconds == pytest.approx(1800, abs=0.03)


def test_timelines_point_at_the_analyzed_channels(tmp_path):
    tracks = AudioTrack(1, 6, 48_000), AudioTrack(2, 2, 48_000)
    paths = export_source(tmp_path, audio_tracks=tracks, analyzed_channels=(7, 8))
    assert find_texts(paths["xml"], ".//file/media/audio/channelcount") == ["6", "2"]
    assert find_texts(paths["xml"], ".//audio/track/clipitem/sourcetrack/trackindex") == ["7", "8"]
    assert find_attributes(
        paths["xml"], ".//audio/track", "premiereTrackType", "currentExplodedTrackIndex"
    ) == [("Stereo", "0"), ("Stereo", "1")]
    assert find_texts(paths["xml"], ".//audio/track/outputchannelindex") == ["1", "2"]
    assert find_attributes(paths["fcpxml"], ".//asset", "audioSources", "audioChannels") == [
        ("2", "8")
    ]
    assert find_attributes(paths["fcpxml"], ".//audio-channel-source", "srcCh", "active") == [
        ("7, 8", None),
        ("1, 2, 3, 4, 5, 6", "0"),
    ]
    ((clip,),) = otio.adapters.read_from_file(str(paths["otio"])).audio_tracks()
    assert [dict(channel) for channel in clip.metadata["Resolve_OTIO"]["Channels"]] == [
        {"Source Channel ID": index, "Source Track ID": 1} for index in (0, 1)
    ]
    assert "* AUDIO CHANNELS: 7 8 OF pilot.mov" in paths["edl"].read_text()


def test_mono_and_stereo_titles_get_tracks_of_their_own_type(tmp_path):
    mono = replace(STEREO_SOURCE, path=Path("/library/b.mov"), analyzed_channels=(2,))
    path = export_scenes(tmp_path, [make_scene(mono), make_scene(STEREO_SOURCE)])["xml"]
    assert find_attributes(path, ".//audio/track/clipitem", "premiereChannelType", "id") == [
        ("stereo", "clip-1-1"),
        ("stereo", "clip-2-1"),
        ("mono", "clip-3-1"),
    ]
    clip_ids = {clip_id for (clip_id,) in find_attributes(path, ".//clipitem", "id")}
    assert set(find_texts(path, ".//linkclipref")) == clip_ids


def test_audio_in_a_separate_file_is_linked_to_that_file(tmp_path):
    track = AudioTrack(0, 2, 48_000, file="mix.wav", offset=2, timecode_seconds=3598)
    paths = export_source(tmp_path, timecode="01:00:00:00", audio_tracks=(track,))
    for extension in ("otio", "xml"):
        clip = otio.adapters.read_from_file(str(paths[extension])).audio_tracks()[0][0]
        assert clip.media_reference.target_url.endswith("mix.wav")
        assert clip.source_range.start_time.to_timecode() == "01:00:10:00"
    assert find_attributes(paths["fcpxml"], ".//asset-clip/asset-clip", "name", "start") == [
        ("mix.wav", "90250/25s")
    ]


@pytest.mark.parametrize(
    ("video", "xml_values", "fcpxml_values"),
    [
        (
            VideoFormat(1440, 1080, Fraction(4, 3), "upper"),
            ["1440", "1080", "FALSE", "HD-(1440x1080)", "upper"],
            ("1440", "4", "3", "upper first"),
        ),
        (
            VideoFormat(720, 576, Fraction(64, 45), "lower"),
            ["720", "576", "TRUE", "PAL-601", "lower"],
            ("720", "64", "45", "lower first"),
        ),
        (
            VideoFormat(1080, 1920),  # stored rotated
            ["1920", "1080", "FALSE", "square", "none"],
            ("1920", None, None, None),
        ),
    ],
)
def test_the_stored_frame_format_is_declared(tmp_path, video, xml_values, fcpxml_values):
    paths = export_source(tmp_path, video_format=video)
    assert find_texts(paths["xml"], ".//file//video/samplecharacteristics/*")[1:] == xml_values
    names = "width", "paspH", "paspV", "fieldOrder"
    assert find_attributes(paths["fcpxml"], ".//format", *names) == [fcpxml_values]


@pytest.mark.parametrize(("option", "field_order"), [("tff", "upper"), ("bff", "lower")])
def test_pixel_aspect_and_field_order_are_probed(tmp_path, option, field_order):
    coding = {"x264-params": f"{option}=1:sar=4/3"}
    path = write_media(tmp_path / "a.ts", panning(5), coding=coding, size=(160, 96))
    assert probe_media(path).video_format == VideoFormat(160, 96, Fraction(4, 3), field_order)


def test_final_cut_starts_at_zero_without_a_timecode_track(tmp_path):
    paths = export_source(tmp_path, timecode="14:00:00:00", has_metadata_timecode=True)
    assert find_attributes(paths["fcpxml"], ".//asset", "start") == [("0/25s",)]
    assert find_attributes(paths["fcpxml"], ".//asset-clip", "start") == [("250/25s",)]
    assert find_texts(paths["xml"], ".//file/timecode/string") == ["14:00:00:00"]


def test_a_reel_name_is_unique_and_independent_of_the_selection(tmp_path):
    scenes = [
        make_scene(replace(STEREO_SOURCE, path=Path(f"/library/Long Show Name {number}.mov")))
        for number in range(3)
    ]

    def get_reels(selection):
        paths = export_scenes(tmp_path, selection)
        reels = [row.split()[1] for row in paths["edl"].read_text().splitlines() if " C  " in row]
        assert find_texts(paths["xml"], ".//reel/name") == reels
        return reels

    reels = get_reels(scenes)
    assert len(set(reels)) == 3
    assert {len(reel) for reel in reels} == {8}
    assert get_reels(scenes[:0:-1]) == reels[:0:-1]


def test_timelines_use_the_mapped_path(tmp_path):
    paths = export_scenes(tmp_path, [make_scene(STEREO_SOURCE)], (("/library", "Z:\\Promo Media"),))
    assert "file://localhost/Z%3A/Promo%20Media/pilot.mov" in paths["xml"].read_text()
    assert "file:///Z:/Promo%20Media/pilot.mov" in paths["fcpxml"].read_text()
    (clip,) = otio.adapters.read_from_file(str(paths["otio"])).video_tracks()[0]
    assert clip.media_reference.target_url == "Z:\\Promo Media\\pilot.mov"


@pytest.mark.parametrize("extension", ADAPTERS)
def test_comments_become_one_marker_for_each_frame(tmp_path, extension):
    comments = [
        (2.0, "trimmed away"),
        (10.5, "on the punchline"),
        (12.0, "a\r\nb <&> 笑"),
        (12.0, "c"),
    ]
    reviewed = replace(
        make_scene(STEREO_SOURCE),
        comments=tuple(AuthoredComment(text, time, text, "Zoë") for time, text in comments),
    )
    path = export_scenes(tmp_path, [reviewed])[extension]
    options = {"rate": 25} if extension == "edl" else {}
    clip = next(
        iter(otio.adapters.read_from_file(path, ADAPTERS[extension], **options).find_clips())
    )
    origin = 0 if extension == "edl" else 250  # an EDL's locators are in record time
    assert [(item.marked_range.start_time.value - origin, item.name) for item in clip.markers] == [
        (0, "Zoë: trimmed away"),
        (13, "Score 0.75: Fish & chips? | Zoë: on the punchline"),
        (50, "Zoë: a  b <&> 笑 | Zoë: c"),
    ]
