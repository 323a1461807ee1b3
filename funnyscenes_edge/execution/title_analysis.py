"""Runs the stages that an export needs on ranges of one title, through the stage cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from funnyscenes_edge.analysis.audio.detection import AudioEvents
from funnyscenes_edge.analysis.speech.alignment import Utterance
from funnyscenes_edge.analysis.video.poster_frames import PosterCandidate
from funnyscenes_edge.analysis.video.shot_subjects import ShotSubjects
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.delivery.evidence import StoredEvidence
from funnyscenes_edge.execution.evidence_analysis import EvidenceAnalyzer
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import analyze_video_range
from funnyscenes_edge.pipeline.stages import renditions
from funnyscenes_edge.pipeline.stages.audio import audio_events
from funnyscenes_edge.ranking.evidence import TitleEvidence, VideoStructure
from funnyscenes_edge.storage.results import StoredResult


@dataclass(frozen=True)
class TitleAnalysis:
    """Implements `delivery.clip_analysis.ClipAnalysis`."""

    analyzer: EvidenceAnalyzer
    title: StoredResult
    media: Path

    @property
    def evidence(self) -> TitleEvidence:
        return self._stored.evidence

    def detect_audio_events(self, span: Span) -> AudioEvents:
        return self._runner.run(audio_events, [span])

    def align_words(self, lines: Sequence[Line]) -> list[Utterance]:
        if not (lines and self.evidence.is_verbatim):
            return [Utterance(line.start, line.end, line.text) for line in lines]
        result = self.title.result
        plain_lines = [Line(line.start, line.end, line.text) for line in lines]
        stage = renditions.clip_utterances
        return self._runner.run(stage, plain_lines, result.language, result.duration)

    def find_video_structure(self, span: Span) -> VideoStructure:
        return analyze_video_range(self._runner, span, self.title.result.duration)

    def find_subjects(self, span: Span) -> list[ShotSubjects]:
        return self._runner.run(renditions.shot_subjects, span, self.title.result.duration)

    def find_poster_candidates(self, span: Span) -> list[PosterCandidate]:
        return self._runner.run(renditions.poster_candidates, span, self.title.result.duration)

    @cached_property
    def _stored(self) -> StoredEvidence:
        return self.analyzer.load_evidence(self.title, self.media)

    @cached_property
    def _runner(self) -> StageRunner:
        return self.analyzer.create_runner(self.title, self.media, self._stored.tracks)
