import re
from pathlib import Path

import platformdirs
from media_files import panning, write_media


def test_verbose_shows_the_worker_process_log(start, tmp_path):
    path = write_media(tmp_path / "a.mp4", panning(5))
    quiet = start("scan", path, "--out", tmp_path / "quiet").communicate()[1]
    verbose = start("scan", path, "--out", tmp_path / "verbose", "--verbose").communicate()[1]
    assert "content hash" not in quiet
    assert "'a.mp4': content hash" in verbose


def test_an_internal_error_names_the_file_with_its_traceback(cli, tmp_path, monkeypatch):
    def raise_error(_):
        raise ZeroDivisionError("unexpected")

    monkeypatch.setattr(platformdirs, "user_log_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr("funnyscenes_edge.storage.discovery.find_titles", raise_error)
    completed = cli("scan", tmp_path)
    assert completed.exit_code == 1
    assert "Traceback" not in completed.stderr
    log_path = Path(re.search("the traceback is in (.*)", completed.stderr)[1])
    assert "in raise_error" in log_path.read_text()
