"""Tests on the research data, which skip where it is absent."""

import shutil

from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import dialogue
from funnyscenes_export import measure


def test_sitcoms_outscore_what_is_not_funny(shared, models, tmp_path):
    live = shutil.copytree(shared / "data/live", tmp_path / "live", copy_function=shutil.copyfile)
    header, *rows = (live / "labels.csv").read_bytes().splitlines(keepends=True)
    (live / "labels.csv").write_bytes(b"".join([header, *rows[::2]]))
    figures = dict(measure.STAGES["live"](tmp_path, models))
    assert figures["sitcoms against not funny, with subtitles: AUC"] >= 0.9
    assert figures["sitcoms against not funny, without subtitles: AUC"] >= 0.9
    assert figures["word error rate on the sitcom clips"] < 0.3


def test_the_subtitles_in_the_language_spoken_are_chosen(shared, models):
    speech = StageRunner(shared / "data/films/agent_327/agent_327.mp4", models).run(
        dialogue.dialogue
    )
    assert (speech.language, len(speech.lines)) == ("en", 16)


def test_a_british_accent_is_not_taken_for_welsh(shared, models):
    transcript = StageRunner(shared / "data/live/ted_14445.mp4", models).run(
        dialogue.transcript, None
    )
    assert transcript.language == "en"
    assert sum(len(line.text.split()) for line in transcript.lines) > 80
