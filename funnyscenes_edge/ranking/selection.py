"""Two-pass ranking: propose windows from cheap evidence, then refine the best of them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from funnyscenes_edge.analysis.audio.detection import AudioEvents
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.intervals import Span, merge_spans, subtract_spans
from funnyscenes_edge.core.results import Scene
from funnyscenes_edge.ranking.boundary_bonuses import find_payoffs
from funnyscenes_edge.ranking.candidates import CandidateOptions, find_candidates
from funnyscenes_edge.ranking.evidence import RankingInputs, VideoStructure
from funnyscenes_edge.ranking.guardrail import GuardrailPolicy, check_clip
from funnyscenes_edge.ranking.parameters import PARAMETERS

_FRAME_SECONDS = 0.1  # keeps a trimmed end clear of a margin after rounding to a frame


@dataclass(frozen=True)
class ClipSelector:
    """`analyze_audio` and `analyze_video` must depend on the range alone."""

    inputs: RankingInputs
    analyze_audio: Callable[[Span], AudioEvents]
    analyze_video: Callable[[Span], VideoStructure]
    options: CandidateOptions
    policy: GuardrailPolicy
    video_range_count: int = 1
    """Concurrent calls of `analyze_video`."""

    def select_top_k(self, rankable: Sequence[Span], top: int) -> tuple[list[Scene], list[Scene]]:
        """Return the best clips by rank, and by time the rejected ones that would have placed."""
        proposals = _sort_by_score(
            scene for span in rankable for scene in find_candidates(self.inputs, span, self.options)
        )
        videos = self._analyze_leading_ranges(proposals, rankable, top)
        refined: list[Scene] = []
        listed: list[Scene] = []
        for proposal in proposals:
            if (
                len(listed) == top
                and proposal.score < listed[-1].score + PARAMETERS.score_tolerance
            ):
                break
            if bounds := _find_search_bounds(proposal, subtract_spans(rankable, refined)):
                refined += filter(None, [self._refine(bounds, videos)])
                listed = _sort_by_score(scene for scene in refined if not scene.violations)[:top]
        min_score = listed[-1].score if len(listed) == top else 0
        rejected = [scene for scene in refined if scene.violations and scene.score >= min_score]
        ranked = [replace(scene, rank=rank) for rank, scene in enumerate(listed, 1)]
        return ranked, sorted(rejected, key=lambda scene: scene.start)

    def _analyze_leading_ranges(
        self, proposals: Sequence[Scene], rankable: Sequence[Span], top: int
    ) -> dict[Span, VideoStructure]:
        """The first `top` proposals that pass the audio checks are certain to be refined, so their
        video ranges are merged where they overlap, and analyzed concurrently."""
        passing = (
            bounds.pad(PARAMETERS.video_margin)
            for proposal in proposals
            if (bounds := _find_search_bounds(proposal, rankable))
            and (scene := self._find_checked_clip(self._add_audio(bounds), bounds))
            and not scene.violations
        )
        ranges = merge_spans(list(islice(passing, top)))
        structures = parallel_map(self.analyze_video, ranges, self.video_range_count)
        return dict(zip(ranges, structures, strict=True))

    def _refine(self, bounds: Span, videos: Mapping[Span, VideoStructure]) -> Scene | None:
        """Audio comes first, so that no video is decoded for a clip that is rejected."""
        inputs = self._add_audio(bounds)
        scene = self._find_checked_clip(inputs, bounds)
        if scene is None or scene.violations:
            return scene
        span = bounds.pad(PARAMETERS.video_margin)
        covering = next((known for known in videos if known.contains(span)), None)
        video = videos[covering] if covering else self.analyze_video(span)
        return self._find_checked_clip(replace(inputs, video=video), bounds)

    def _add_audio(self, bounds: Span) -> RankingInputs:
        return replace(self.inputs, audio=self.analyze_audio(bounds.pad(PARAMETERS.audio_margin)))

    def _find_checked_clip(self, inputs: RankingInputs, bounds: Span) -> Scene | None:
        """Return the best clip, shortened if that keeps its joke and removes every violation."""
        if (found := next(find_candidates(inputs, bounds, self.options), None)) is None:
            return None
        original = scene = self._check(found, inputs)
        payoffs = [
            item for item in find_payoffs(inputs) if found.start <= item[0].middle < found.end
        ]
        payoff, _ = max(reversed(payoffs), key=lambda item: item[1], default=(found, 0))
        joke = Span(payoff.start - PARAMETERS.set_up_duration, payoff.middle).intersect(found)
        while scene.violations:
            if not all(_is_removable(violation, found, joke) for violation in scene.violations):
                return original
            margin = PARAMETERS.distress_margin + _FRAME_SECONDS
            pieces = subtract_spans([scene], [item.pad(margin) for item in scene.violations])
            shorter = (
                clip
                for piece in pieces
                if piece.contains(joke)
                for clip in find_candidates(inputs, piece, self.options, required=joke)
            )
            if (clip := next(shorter, None)) is None or clip.duration >= scene.duration:
                return original
            scene = self._check(clip, inputs)
        return scene

    def _check(self, scene: Scene, inputs: RankingInputs) -> Scene:
        return scene.with_findings(*check_clip(scene, inputs.evidence, self.policy))


def _find_search_bounds(proposal: Span, available: Sequence[Span]) -> Span | None:
    span = max(available, key=proposal.measure_overlap, default=None)
    if span and span.overlaps(proposal):
        return proposal.pad(PARAMETERS.search_margin).intersect(span)
    return None


def _is_removable(violation: Span, clip: Span, joke: Span) -> bool:
    is_near_end = not violation.overlaps(clip.pad(-PARAMETERS.clip_end_share * clip.duration))
    return is_near_end or not violation.overlaps(joke, PARAMETERS.joke_clearance)


def _sort_by_score(scenes: Iterable[Scene]) -> list[Scene]:
    return sorted(scenes, key=lambda scene: (-scene.score, scene.start))
