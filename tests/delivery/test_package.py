"""The files of a sign-off package."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pysubs2
import pytest
from scripted_library import FRAME_RATE, load_all_scenes

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.delivery.timecode_overlay import build_timecode_track
from funnyscenes_edge.storage.decisions import Change, record_decision


@pytest.fixture
def package(library):
    library.write_title("a.mp4", 0)
    library.layout, library.screams = ((8, 12), (24, 36), (60, 64)), (30,)
    library.scan()
    return library.output_directory / "exports/package"


def list_frame_ranges(package):
    return sorted(path.stem.partition("-")[2] for path in package.glob("media/*.mp4"))


def test_a_package_holds_only_the_approved_scenes_and_no_path(library, package):
    assert library.cli("export", library.output_directory, "--package").exit_code == 0
    assert list_frame_ranges(package) == ["300-319", "40-59"]
    record_decision(library.find_scene("a.mp4", 8), Change("drop"))
    library.cli("export", library.output_directory, "--package")
    assert list_frame_ranges(package) == ["300-319"]
    assert len(list(package.glob("media/*.jpg"))) == 1
    page = (package / "index.html").read_text("utf-8")
    assert "w0x60" in page
    assert not any(text in page for text in ("w0x8", "w0x24", library.root.name))

    with av.open(next(package.glob("media/*.mp4"))) as container:
        frames = np.stack([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])
    assert len(frames) == 4 * FRAME_RATE
    # The timecode is white text on a black box, and its last digit changes with every frame.
    box = frames[:, 12:34, 280:360].astype(int)
    assert (np.median(box, axis=(1, 2)) < 60).all()
    assert (np.abs(np.diff(box, axis=0)).max(axis=(1, 2)) > 100).all()


def test_another_programs_page_is_not_replaced(library, package):
    package.mkdir(parents=True)
    (package / "index.html").write_bytes(b"<p>other</p>")
    completed = library.cli("export", library.output_directory, "--package")
    assert completed.exit_code != 0
    assert "is not a sign-off package" in completed.stderr
    assert (package / "index.html").read_bytes() == b"<p>other</p>"


@pytest.mark.parametrize(
    ("rate", "timecode", "label"),
    [
        (Fraction(24000, 1001), "01:00:00:00", "01:01:15:00"),
        (Fraction(30000, 1001), "00:00:00;00", "00:01:00;02"),
        (Fraction(60000, 1001), None, "00:00:30:00"),
    ],
)
def test_each_frame_shows_its_own_source_timecode(rate, timecode, label):
    source = SourceInfo(Path("a.mov"), 600, rate, timecode, None, first_frame_at=0.08)
    times = [0.08 + frame / rate for frame in range(1750, 1850)]
    written = build_timecode_track(source, Span(times[0], times[-1]), (640, 360)).to_string("ass")
    track = pysubs2.SSAFile.from_string(written)
    shown = [
        [event.text for event in track if event.start <= int(1000 * time) < event.end]
        for time in times
    ]
    assert shown == [[source.format_label(time)] for time in times]
    assert shown[50] == [label]


def test_a_package_shows_the_rendition_and_refers_to_the_whole_scene(cli, results):
    best = max(load_all_scenes(results), key=lambda item: (item.is_exportable, item.scene.score))
    options = "--top", 1, "--duration", 15, "--aspect", "9:16", "--burn-captions"
    completed = cli("export", results, "--package", *options)
    (path,) = (results / "exports").rglob("*.mp4")
    assert path.parent.name == "media", completed.stderr
    with av.open(path) as container:
        video = container.streams.video[0]
        assert (video.cctx.width, video.cctx.height, video.frames) == (
            360,
            640,
            15 * video.average_rate,
        )
    page = (results / "exports/package/index.html").read_text("utf-8")
    assert f'"cut":{{"start":{best.cut.start},"end":{best.cut.end},' in page
