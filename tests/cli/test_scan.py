import shutil

import numpy as np
import pytest
from media_files import blank_packets, panning, results_in, samples_of, tone, write_media

from funnyscenes_edge import Scanner, Settings
from funnyscenes_edge.core.errors import InferenceError
from funnyscenes_edge.inference.models import Graph
from funnyscenes_export.sample import FRAME_RATE, SKETCHES, iter_sample_shots

SKETCH = [shot for shot in iter_sample_shots() if shot.sketch is SKETCHES[1]]


def subtitled_as_the_sample(path, sample, audio):
    """A title with the sample's dialogue and scene change, and this sound."""
    frames = SKETCH[-1].first_frame + SKETCH[-1].frames
    shutil.copyfile(sample.with_suffix(".en.srt"), path.with_suffix(".srt"))
    return write_media(path, panning(frames * 25 // FRAME_RATE), audio)


def test_the_sample_yields_its_sketch_and_not_its_news(cli, sample, tmp_path):
    completed = cli("scan", sample.parent, "--out", tmp_path)
    assert completed.exit_code == 0
    (result,) = results_in(tmp_path).values()
    assert (result["format"], result["status"], result["warnings"]) == (1, "ok", [])
    assert result["source"]["path"] == str(sample)
    assert result["source"]["frame_rate"] == "24/1"
    (scene,) = result["scenes"]
    assert (scene["rank"], scene["first_frame"]) == (1, SKETCH[0].first_frame)
    assert scene["start"] == pytest.approx(scene["first_frame"] / FRAME_RATE)
    assert scene["end"] == pytest.approx((scene["last_frame"] + 1) / FRAME_RATE)
    assert [line["text"] for line in scene["lines"]] == list(SKETCHES[1].lines)
    assert set(scene["signals"]) == {"laughter_mean", "laughter_share", "text_humor", "brevity"}
    assert "funny dialogue" in completed.stdout
    assert any(line in completed.stdout for line in SKETCHES[1].lines)


def test_the_api_writes_what_the_command_does(cli, pack_directory, sample, tmp_path):
    cli("scan", sample, "--out", tmp_path / "command")
    (outcome,) = Scanner(Settings(), models=pack_directory).scan(sample, tmp_path / "api")
    assert outcome.result.scenes
    assert outcome.result_path == tmp_path / "api" / "sample.mp4" / "scenes.json"
    assert results_in(tmp_path / "api") == results_in(tmp_path / "command")


def test_bad_files_are_reported_and_the_scan_continues(cli, tmp_path):
    library = tmp_path / "library"
    library.mkdir()
    (library / "empty.mp4").touch()
    (library / "letter.mov").write_text("Dear editor, the film is in the post.")
    (library / "._hidden.mp4").write_text("a macOS companion")
    write_media(library / "radio.mp4", sound=tone(1, 0))
    write_media(library / "whole.MP4", panning(30), tone(1, 0))
    completed = cli("scan", library, tmp_path / "absent.mkv", "--out", tmp_path / "out")
    assert completed.exit_code == 1
    assert "empty.mp4: the file is empty" in completed.stderr
    assert "letter.mov: not a media file" in completed.stderr
    assert "absent.mkv: No such file" in completed.stderr
    assert "radio.mp4: skipped" in completed.stderr
    assert "hidden" not in completed.stderr
    assert results_in(tmp_path / "out")["library/whole.MP4"]["scenes"] == []
    assert "No funny scenes found" in completed.stdout


def test_titles_never_share_a_directory_even_across_runs(cli, tmp_path):
    paths = [tmp_path / name for name in ("one/tv/a.mp4", "one/tv/a.mkv", "two/tv/a.mp4")]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_media(path, panning(5))
    for root in ("one", "two", "two", "one"):
        cli("scan", tmp_path / root / "tv", "--out", tmp_path / "out")
    stored = [result["source"]["path"] for result in results_in(tmp_path / "out").values()]
    assert sorted(stored) == sorted(map(str, paths))


def test_results_laid_over_the_library_leave_the_media_alone(cli, tmp_path):
    path = write_media(tmp_path / "a.mp4", panning(5))
    before = path.read_bytes()
    assert cli("scan", path, "--out", tmp_path).exit_code == 0
    assert path.read_bytes() == before
    assert len(results_in(tmp_path)) == 1


def test_a_result_from_a_newer_release_is_not_overwritten(cli, tmp_path):
    stored = tmp_path / "out" / "a.mp4" / "scenes.json"
    stored.parent.mkdir(parents=True)
    stored.write_text('{"format": 99}')
    completed = cli("scan", write_media(tmp_path / "a.mp4", panning(5)), "--out", tmp_path / "out")
    assert completed.exit_code == 1
    assert stored.read_text() == '{"format": 99}'


def test_a_title_without_audio_is_scored_on_its_subtitles(pack_directory, sample, tmp_path):
    path = subtitled_as_the_sample(tmp_path / "a.mp4", sample, None)
    result = Scanner(Settings(max_length=30), models=pack_directory).rank(path)
    assert result.scenes[0].signals.laughter_mean == 0
    assert result.scenes[0].best_line.text in SKETCHES[1].lines


def test_a_clip_whose_audio_is_damaged_is_not_ranked(pack_directory, sample, tmp_path):
    path = subtitled_as_the_sample(tmp_path / "a.mp4", sample, samples_of(sample))
    blank_packets(path, "audio", 35, 38)
    result = Scanner(Settings(max_length=30), models=pack_directory).rank(path)
    assert result.partial
    assert [clip.reason for clip in result.rejected] == ["unchecked"]
    assert not any(scene.start < 36 < scene.end for scene in result.scenes)


def test_a_title_whose_audio_cannot_be_decoded_fails(cli, tmp_path):
    path = write_media(tmp_path / "a.mp4", panning(50), tone(2, 0))
    blank_packets(path, "audio", -1, 9)
    completed = cli("scan", path, "--out", tmp_path / "out")
    assert completed.exit_code == 1
    assert "a.mp4: none of its audio can be decoded" in completed.stderr
    assert not results_in(tmp_path / "out")


def test_a_title_fails_if_the_guardrail_returns_nan(pack_directory, sample, monkeypatch):
    run = Graph.__call__

    def broken(graph, **inputs):
        outputs = run(graph, **inputs)
        return (
            outputs | {"distress": outputs["distress"] * np.nan}
            if "distress" in outputs
            else outputs
        )

    monkeypatch.setattr(Graph, "__call__", broken)
    with pytest.raises(InferenceError):
        Scanner(models=pack_directory).rank(sample)


def test_unreadable_subtitles_are_named_in_a_warning(pack_directory, tmp_path):
    (tmp_path / "a.srt").write_text("To follow.")
    result = Scanner(models=pack_directory).rank(
        write_media(tmp_path / "a.mp4", panning(9), tone(1, 0))
    )
    assert "a.srt" in result.warnings[0]


@pytest.mark.parametrize("wrong", [("--top", 0), ("--min-length", 200), ("--models", "nowhere")])
def test_a_usage_error_exits_with_2(cli, sample, wrong):
    assert cli("scan", sample, *wrong).exit_code == 2


def test_a_scan_imports_no_part_of_the_training_stack(run_python, sample):
    scan = "import sys, funnyscenes_edge as f; f.Scanner().rank(sys.argv[1]); print(*sys.modules)"
    imported = run_python("-c", scan, sample).split()
    assert "openvino" in imported
    assert not {"torch", "transformers", "nncf", "funnyscenes_export"} & set(imported)


def test_a_closed_pipe_does_not_abort_the_scan(start, tmp_path):
    for frame_count in (5, 6, 7):
        write_media(tmp_path / f"{frame_count}.mp4", panning(frame_count))
    scan = start("scan", tmp_path, "--out", tmp_path / "out")
    scan.stdout.close()
    assert "Standard output was closed" in scan.stderr.read()
    assert (scan.wait(), len(results_in(tmp_path / "out"))) == (0, 3)
