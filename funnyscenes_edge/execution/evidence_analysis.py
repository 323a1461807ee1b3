"""Analyzes the ranges of trims, handles and added scenes, outside any scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from funnyscenes_edge.analysis.audio.detection import AudioEvents
from funnyscenes_edge.analysis.text.sound_labels import add_sound_labels
from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.core.intervals import Span, merge_spans, subtract_spans
from funnyscenes_edge.core.settings import Settings, Tracks
from funnyscenes_edge.delivery.evidence import StoredEvidence, read_evidence, write_evidence
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.source_info import restore_audio_selection
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import analyze_video_range, scan_title
from funnyscenes_edge.pipeline.stages.audio import (
    audio_events,
    audio_source,
)
from funnyscenes_edge.ranking.evidence import RankingInputs
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy
from funnyscenes_edge.ranking.parameters import PARAMETERS
from funnyscenes_edge.storage.decision_log import get_violations
from funnyscenes_edge.storage.results import EVIDENCE_NAME, StoredResult
from funnyscenes_edge.storage.stage_cache import DiskStageCache


@dataclass(frozen=True)
class EvidenceAnalyzer:
    output_directory: Path
    get_models: Callable[[], Models]

    def analyze_range(self, title: StoredResult, media: Path, span: Span) -> None:
        """Add `span` to the stored evidence, which is first created if the result has none."""
        self.analyze_audio(title, media, span)

    def analyze_audio(
        self, title: StoredResult, media: Path, span: Span
    ) -> tuple[StoredEvidence, AudioEvents]:
        """As `analyze_range`. Return the new evidence, and the events in `span` or in labels."""
        stored = self.load_evidence(title, media)
        runner = self.create_runner(title, media, stored.tracks)
        events = runner.run(audio_events, [span.pad(PARAMETERS.audio_margin)])
        stored = read_evidence(title) or stored  # a scan may have replaced it in the meantime
        old = stored.evidence
        new = RankingInputs(old.frame_times, old.cues, old.lines, old.humor, events).evidence
        added = [event for event in new.distress if subtract_spans([event], old.analyzed)]
        evidence = replace(
            old,
            distress=list(dict.fromkeys([*old.distress, *added])),
            analyzed=merge_spans([*old.analyzed, *new.analyzed], gap=1e-6),
        )
        write_evidence(title.directory, stored := replace(stored, evidence=evidence))
        return stored, add_sound_labels(events, old.cues)

    def detect_cuts(self, title: StoredResult, media: Path, spans: Sequence[Span]) -> list[int]:
        """Add the cuts in `spans` to the stored evidence, and return all that it then has."""
        stored = self.load_evidence(title, media)
        runner, duration = self.create_runner(title, media, stored.tracks), title.result.duration
        cuts = {
            cut
            for span in merge_spans(spans)
            for cut in analyze_video_range(runner, span, duration).cuts
        }
        stored = read_evidence(title) or stored
        evidence = replace(stored.evidence, cuts=sorted(cuts.union(stored.evidence.cuts)))
        write_evidence(title.directory, replace(stored, evidence=evidence))
        return evidence.cuts

    def load_evidence(self, title: StoredResult, media: Path) -> StoredEvidence:
        if (stored := read_evidence(title)) is None:
            write_evidence(title.directory, stored := self._create_evidence(title, media))
        return stored

    def _create_evidence(self, title: StoredResult, media: Path) -> StoredEvidence:
        """Release 0.1.0 stored neither evidence nor the word list, so only the words that rejected
        a scene are known."""
        result = title.result
        if "analyzed" in result.overview:
            raise StoreError(
                f"{title.directory / EVIDENCE_NAME} is missing or damaged: delete it and scan again"
            )
        violations = [item for scene in result.rejected for item in get_violations(scene)]
        words = {item.detail.rpartition(" at ")[0] for item in violations if item.reason == "words"}
        _, evidence = scan_title(self.create_runner(title, media, Tracks()))
        policy = GuardrailPolicy(reject_words=tuple(sorted(word.strip('"') for word in words)))
        return StoredEvidence(result.source.content, policy, Tracks(), evidence)

    def create_runner(self, title: StoredResult, media: Path, tracks: Tracks) -> StageRunner:
        source = title.result.source
        cache = DiskStageCache(self.output_directory, source.content, (media, media.stat()))
        runner = StageRunner(media, self.get_models(), Settings(tracks=tracks), cache)
        selected = runner.run(audio_source)
        if (
            selected.selected_channels
            != restore_audio_selection(selected, source).selected_channels
        ):
            raise StoreError("the result is for another audio track: scan the title again")
        return runner
