import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.review import previews


def test_a_new_request_cancels_the_same_clients_earlier_preview(library, tmp_path, monkeypatch):
    library.write_title("a.mp4", 0)
    library.scan()
    cache, has_started = previews.PreviewCache(tmp_path / "previews", ()), threading.Event()
    encode_segments = previews.encode_segments

    def encode_slowly_once(path, segments, output_format, on_progress):
        def report_slowly():
            has_started.set()
            threading.Event().wait(0.2)
            on_progress()

        monkeypatch.setattr(previews, "encode_segments", encode_segments)
        encode_segments(path, segments, output_format, report_slowly)

    def request_preview(start):
        reviewed = library.find_scene("a.mp4", start)
        return cache.get_or_encode(
            reviewed.title.result, previews.get_preview_span(reviewed), "tab"
        )

    monkeypatch.setattr(previews, "encode_segments", encode_slowly_once)
    with ThreadPoolExecutor(1) as pool:
        passed = pool.submit(request_preview, 8)
        assert has_started.wait(30)
        current = request_preview(24)
        with pytest.raises(previews.PreviewCancelledError):
            passed.result()
    assert probe_media(current).duration == pytest.approx(22, abs=0.1)
    assert list(current.parent.iterdir()) == [current]
