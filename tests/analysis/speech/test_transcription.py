from funnyscenes_edge.analysis.speech.transcription import Segment, split_at_timestamps
from funnyscenes_edge.analysis.speech.whisper import is_repetitive
from funnyscenes_export.sample import SKETCHES


def test_incomplete_trailing_segment_is_omitted():
    first_time = 1000
    assert split_at_timestamps(
        [first_time, 1, 2, first_time + 500, first_time + 600, 3], first_time
    ) == (
        [Segment(0, 10, [1, 2])],
        False,
    )
    assert split_at_timestamps([first_time, 1, first_time + 500], first_time) == (
        [Segment(0, 10, [1])],
        True,
    )


def test_repetition_is_detected_but_dialogue_is_not():
    assert is_repetitive("Thank you. " * 12)
    assert not is_repetitive(" ".join(SKETCHES[1].lines))
