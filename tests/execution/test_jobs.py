import pickle
from pathlib import Path, PurePosixPath, PureWindowsPath

from funnyscenes_edge.core.results import InputDigests
from funnyscenes_edge.core.settings import Delivery, Settings, Skip, Tracks
from funnyscenes_edge.execution.farm.messages import encode_message
from funnyscenes_edge.execution.jobs import Job
from funnyscenes_edge.storage.discovery import DiscoveredTitle


def make_job(settings, path_maps=()):
    title = DiscoveredTitle(Path("lib/a.mp4"), PurePosixPath("a.mp4"), PureWindowsPath("M:/a.mp4"))
    return Job(title, Path("out"), settings, Delivery(), InputDigests(), path_maps)


def test_message_names_no_class_that_is_specific_to_one_system():
    job = make_job(Settings(min_length=1 / 3))
    encoded = encode_message(job)
    assert b"PosixPath" not in encoded
    assert b"WindowsPath" not in encoded
    decoded = pickle.loads(encoded)
    assert decoded == job
    assert isinstance(decoded.title.path, Path)


def test_worker_maps_the_subtitle_file_and_skipped_titles():
    skips = Skip(0, 1, "/media/s1/*.mov"), Skip(0, 1, "./pilot")
    settings = Settings(tracks=Tracks(subtitles="/media/a.srt"), skip_ranges=skips)
    mapped = make_job(settings, (("/media", "M:"),)).map_settings()
    assert mapped.tracks.subtitles == "M:\\a.srt"
    assert [skip.title for skip in mapped.skip_ranges] == ["M:\\s1\\*.mov", "./pilot"]
    assert make_job(Settings(), (("/", "M:"),)).map_settings() == Settings()
