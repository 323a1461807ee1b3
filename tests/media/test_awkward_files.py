import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from masters import check_masters
from media_files import RATE, samples_of

from funnyscenes_edge.core.errors import MediaError, NoVideoError
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import dialogue, video


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_awkward_files_are_read_on_the_players_clock(shared, models, tmp_path):
    subprocess.run([sys.executable, shared / "awkward/make.py", tmp_path], check=True)
    for name, expected in json.loads((tmp_path / "expected.json").read_bytes()).items():
        if expected["outcome"] in {"error", "skipped"}:
            with pytest.raises((MediaError, NoVideoError)):
                video.require_video(StageRunner(tmp_path / name, models).source)
            continue
        runner = StageRunner(tmp_path / name, models)
        shot_list = runner.run(video.shot_list)
        start, end = expected.get("damaged", (-1, -1))
        cuts = [
            shot.start for shot in shot_list.shots[1:] if not start <= round(shot.start, 3) <= end
        ]
        assert cuts == pytest.approx(expected["cuts"], abs=expected.get("tolerance", 0.002)), name
        assert shot_list.shots[-1].end == pytest.approx(expected["duration"], abs=0.002), name
        assert bool(shot_list.damage) == (expected["outcome"] == "partial"), name
        assert runner.source.timecode == expected.get("timecode"), name
        if "tone_at" in expected:
            heard = np.argmax(np.abs(samples_of(tmp_path / name)) > 0.1) / RATE
            assert heard == pytest.approx(expected["tone_at"], abs=0.01), name
        if "cues" in expected:
            spoken = [text for *_, text in expected["cues"] if text[0] not in "[("]
            assert [line.text for line in runner.run(dialogue.dialogue).lines] == spoken, name


def test_masters_are_read_correctly(shared, cli, tmp_path):
    check_masters(lambda *arguments: cli(*arguments).stdout, shared, tmp_path)
