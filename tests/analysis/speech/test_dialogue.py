"""Subtitle synchronization and forced alignment against synthesized speech."""

import shutil
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial

import numpy as np
import pytest
from constants import ANOTHER_SKETCH
from hypothesis import given
from hypothesis import strategies as st
from media_files import RATE, speak, write_media, write_subtitles

from funnyscenes_edge import Settings, Tracks
from funnyscenes_edge.analysis.audio.detection import Laugh
from funnyscenes_edge.analysis.speech.alignment import Aligner, split_utterances
from funnyscenes_edge.analysis.speech.audio_windows import AudioWindowReader
from funnyscenes_edge.analysis.speech.dialogue import Dialogue
from funnyscenes_edge.analysis.speech.transcription import Transcriber
from funnyscenes_edge.analysis.speech.whisper import Whisper
from funnyscenes_edge.analysis.speech.word_times import find_best_path
from funnyscenes_edge.analysis.text.utterances import split_words
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.media.audio import read_audio
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import audio, dialogue
from funnyscenes_export.sample import SKETCHES

requires_espeak = pytest.mark.skipif(
    not shutil.which("espeak-ng"), reason="espeak-ng is not installed"
)


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Speech synthesized word by word, so that each word's start time is known."""
    directory, blocks, starts, cues = tmp_path_factory.mktemp("talk"), [np.zeros(5 * RATE)], [], []
    for text in (*SKETCHES[0].lines, *SKETCHES[1].lines[:4]):
        first_word = len(starts)
        for word in text.split():
            starts.append(sum(map(len, blocks)) / RATE)
            blocks += [speak(word.strip(".,?!"), directory), np.zeros(RATE // 50)]
        cues.append((starts[first_word], sum(map(len, blocks)) / RATE, text))
        blocks.append(np.zeros(RATE * (1 + len(cues) % 3) // 2))
    samples = np.concatenate([*blocks, np.zeros(5 * RATE)]).astype(np.float32)
    return write_media(directory / "talk.flac", sound=samples, codec="flac"), starts, cues


def create_runner(talk, directory, cues, models, **tracks):
    write_subtitles(directory / "talk.srt", cues)
    return StageRunner(
        shutil.copyfile(talk[0], directory / "talk.flac"), models, Settings(tracks=Tracks(**tracks))
    )


@requires_espeak
@pytest.mark.parametrize("offset", [0, 3.5, -2.5])
def test_words_align_and_cues_resegment_despite_offset(talk, tmp_path, models, offset):
    _, starts, cues = talk
    pairs = [
        (a[0] + offset, b[1] + offset + 0.3, f"{a[2]} {b[2]}")
        for a, b in zip(cues[::2], cues[1::2], strict=False)
    ]
    runner = create_runner(
        talk, tmp_path, [*pairs, (cues[-1][0] + offset, cues[-1][1] + offset, cues[-1][2])], models
    )
    word_starts = [word.start for line in runner.run(dialogue.utterances) for word in line.words]
    assert np.mean(np.abs(np.subtract(word_starts, starts)) <= 0.2) >= 0.9
    assert [line.text for line in runner.run(dialogue.utterances)][:2] == list(
        SKETCHES[0].lines[:2]
    )
    assert any(
        "were moved" in warning for warning in runner.run(dialogue.dialogue).warnings
    ) == bool(offset)


@requires_espeak
def test_transcript_times_words_near_laughs_in_one_pass(talk, models, monkeypatch):
    runner = StageRunner(talk[0], models)
    events = replace(runner.run(audio.audio_events, None), laughs=[Laugh(10, 11, 1, "laughter")])
    reader = AudioWindowReader(partial(read_audio, runner.source, DamageLog(), RATE))
    cues, cue_words = Transcriber(reader, events, models).transcribe()
    monkeypatch.delattr(Whisper, "compute_attention")
    transcript = Dialogue("en", cues, transcribed=True, cue_words=cue_words)
    utterances = Aligner(reader, events, models).align(transcript)
    assert " ".join(line.text for line in utterances) == " ".join(cue.text for cue in cues)
    assert not utterances[-1].words
    words = [word for line in utterances for word in line.words]
    spoken = ["".join(split_words(word)) for *_, text in talk[2] for word in text.split()]
    heard = ["".join(split_words(word.text)) for word in words]
    errors = [
        words[heard_index + offset].start - talk[1][spoken_index + offset]
        for spoken_index, heard_index, size in SequenceMatcher(
            None, spoken, heard
        ).get_matching_blocks()
        for offset in range(size)
    ]
    assert len(errors) > 20
    assert np.mean(np.abs(errors) <= 0.2) >= 0.9


@requires_espeak
def test_mismatched_subtitles_are_ignored_unless_explicit(talk, tmp_path, models):
    cues = [
        (start, end, text) for (start, end, _), text in zip(talk[2], ANOTHER_SKETCH, strict=False)
    ]
    runner = create_runner(talk, tmp_path, cues, models)
    assert runner.run(dialogue.dialogue).transcribed
    assert "do not say what is heard" in runner.run(dialogue.dialogue).warnings[0]
    explicit = create_runner(talk, tmp_path, cues, models, subtitles=str(tmp_path / "talk.srt"))
    assert [line.text for line in explicit.run(dialogue.utterances)] == list(ANOTHER_SKETCH)


@requires_espeak
def test_translated_subtitles_are_accepted(talk, tmp_path, models):
    cues = [
        (start, end, "Вы слышали? Этой ночью река ещё выше поднялась.") for start, end, _ in talk[2]
    ]
    runner = create_runner(talk, tmp_path, cues, models)
    assert (
        runner.run(dialogue.dialogue).language,
        runner.run(dialogue.dialogue).transcribed,
        runner.run(dialogue.dialogue).warnings,
    ) == (
        "ru",
        False,
        (),
    )


def test_utterances_end_at_sentences_and_pauses():
    words = [
        Line(0, 1, "Mr."),
        Line(1, 2, "Jones?"),
        Line(2, 3, "Well..."),
        Line(3, 4, "no"),
        Line(6, 7, "thanks"),
    ]
    assert [line.text for line in split_utterances(words)] == ["Mr. Jones?", "Well... no", "thanks"]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), min_size=1, max_size=12))
def test_best_path_recovers_word_ranges(layout):
    word_by_frame = np.concatenate(
        [[-1] * pause + [word] * length for word, (pause, length) in enumerate(layout)]
    )
    scores = np.where(word_by_frame == np.arange(len(layout))[:, None], 2.0, -1.0)
    runs = [np.flatnonzero(word_by_frame == word) for word in range(len(layout))]
    assert find_best_path(scores, word_by_frame < 0) == [(run[0], run[-1] + 1) for run in runs]
