"""What an export asks of the models about one clip. `execution` implements it."""

from collections.abc import Sequence
from typing import Protocol

from funnyscenes_edge.analysis.audio.detection import AudioEvents
from funnyscenes_edge.analysis.speech.alignment import Utterance
from funnyscenes_edge.analysis.video.poster_frames import PosterCandidate
from funnyscenes_edge.analysis.video.shot_subjects import ShotSubjects
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.ranking.evidence import TitleEvidence, VideoStructure


class ClipAnalysis(Protocol):
    """Belongs to one title, whose source has been verified."""

    @property
    def evidence(self) -> TitleEvidence: ...

    def detect_audio_events(self, span: Span) -> AudioEvents: ...

    def align_words(self, lines: Sequence[Line]) -> list[Utterance]:
        """An utterance has no `words` if its text is not what is heard."""
        ...

    def find_video_structure(self, span: Span) -> VideoStructure: ...

    def find_subjects(self, span: Span) -> list[ShotSubjects]: ...

    def find_poster_candidates(self, span: Span) -> list[PosterCandidate]: ...
