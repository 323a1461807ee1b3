"""What is said in a title: its subtitles, unless the speech contradicts them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from funnyscenes_edge.analysis.speech.subtitle_sync import (
    DetectVoice,
    Retiming,
    SubtitleComparison,
    find_unsubtitled_speech,
    select_sample_spans,
)
from funnyscenes_edge.analysis.text.bilingual import split_languages
from funnyscenes_edge.analysis.text.utterances import extract_lines
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.media.source import Source
from funnyscenes_edge.media.subtitle_tracks import SubtitleTrack
from funnyscenes_edge.media.subtitles import detect_text_language

_MAX_SECONDS_WITHOUT_DRIFT = 180.0
_MIN_SPOKEN_WORDS = 12


@dataclass(frozen=True)
class Dialogue:
    language: str | None
    cues: list[Line]
    """As written, with sound labels and lyrics."""
    warnings: tuple[str, ...] = ()
    verbatim: bool = True
    """False where these are not the words that are heard, as in a translation."""
    transcribed: bool = False
    cue_words: list[list[Line]] = field(default_factory=list)
    """In a transcript, each cue's words with their times; empty for a cue away from laughs."""

    @cached_property
    def lines(self) -> list[Line]:
        return extract_lines(self.cues)


Transcribe = Callable[[Span | None, str | None], Dialogue]
"""Takes a range and a language. None means the whole title, and that Whisper detects it."""


class SubtitleSelector:
    """Selects among a title's subtitles, and checks them against samples of its speech.

    `voice` is the speech curve, which may cover only parts of the title.
    """

    def __init__(
        self,
        source: Source,
        voice: Floats,
        detect_voice: DetectVoice,
        transcribe: Transcribe,
        language: str | None,
    ) -> None:
        self._source, self._voice = source, voice
        self._detect_voice, self._transcribe = detect_voice, transcribe
        self._language = language or source.audio_language
        self._samples = select_sample_spans(voice)

    def select(self, tracks: Sequence[SubtitleTrack], trusted: bool) -> Dialogue:
        """Without a usable track, the result has no speech. `trusted` tracks are never refused."""
        label_cues: list[Line] = []
        warnings: list[str] = []
        for track in self._sort_tracks(tracks):
            try:
                cues = track.read(self._source)
                if versions := split_languages(cues):
                    subtitles = self._select_version(versions)
                    track = replace(track, language=None)  # its tag names only one of the two
                else:
                    language = track.language or detect_text_language(extract_lines(cues))
                    subtitles = Dialogue(language, cues)
                if subtitles.lines:
                    checked = self._check(subtitles, track, trusted)
                    return replace(checked, warnings=(*warnings, *checked.warnings))
                label_cues = cues
            except MediaError as error:
                if trusted:
                    raise MediaError(f"the subtitles in {track.path.name}: {error}") from error
                warnings.append(f"the subtitles in {track.path.name} were not used: {error}")
        return Dialogue(None, label_cues, tuple(warnings))

    def _sort_tracks(self, tracks: Sequence[SubtitleTrack]) -> list[SubtitleTrack]:
        """The spoken language, then an unstated one, then English: a translation loses jokes."""
        has_choice = len({track.language for track in tracks}) > 1
        spoken = self._detect_spoken_language() if has_choice else self._language
        return sorted(
            tracks,
            key=lambda track: [
                not track.is_text,
                *(track.language != preferred for preferred in (spoken, None, "en")),
            ],
        )

    def _select_version(self, versions: Sequence[list[Line]]) -> Dialogue:
        """Return the spoken language of bilingual subtitles, or else English."""
        spoken = self._detect_spoken_language()
        return min(
            (Dialogue(detect_text_language(extract_lines(cues)), cues) for cues in versions),
            key=lambda version: [version.language != preferred for preferred in (spoken, "en")],
        )

    def _detect_spoken_language(self) -> str | None:
        if self._language is None and self._samples:
            return self._transcribe(self._samples[0], None).language
        return self._language

    def _check(self, subtitles: Dialogue, track: SubtitleTrack, trusted: bool) -> Dialogue:
        comparison, language = SubtitleComparison(subtitles.lines), subtitles.language
        word_counts = Counter[bool]()  # by whether the speech is in the subtitles' language
        may_drift = subtitles.cues[-1].end > _MAX_SECONDS_WITHOUT_DRIFT
        for span in self._samples:
            speech = self._transcribe(span, None)
            # The language detected from a few cues can be wrong, but matching words cannot.
            if comparison.add_sample(speech.lines) and not track.language:
                language = speech.language
            elif not speech.lines and speech.language != language:
                # Whisper's detection can be wrong too. A forced language may only confirm.
                comparison.add_sample(self._transcribe(span, language).lines, may_contradict=False)
            word_counts[speech.language == language] += sum(
                len(line.text.split()) for line in speech.lines
            )
            if comparison.is_in_sync and not may_drift:
                break
        is_translation = not comparison.has_match and word_counts[False] > word_counts[True]
        if comparison.is_contradicted and not (is_translation or trusted):
            raise MediaError("they do not say what is heard")
        is_spoken = comparison.has_match or word_counts.total() >= _MIN_SPOKEN_WORDS
        verbatim = is_spoken and not (is_translation or comparison.is_contradicted)
        retiming = comparison.estimate_retiming(self._voice) if is_spoken else Retiming()
        cues, warnings = retiming.apply(subtitles.cues), []
        if retiming != Retiming():
            speed = f", at {retiming.speed:.3f} times their length" if retiming.speed != 1 else ""
            change = f"were moved by {retiming.shift:+.1f} s{speed}, to fit the speech"
            warnings.append(f"the subtitles in {track.path.name} {change}")
        gaps = (
            find_unsubtitled_speech(cues, len(self._voice), self._detect_voice) if verbatim else []
        )
        for span in gaps:
            cues += self._transcribe(span, language).cues
            warnings.append(f"no subtitles from {span.start:.0f} s to {span.end:.0f} s")
        return Dialogue(
            language, sorted(cues, key=lambda cue: cue.start), tuple(warnings), verbatim
        )
