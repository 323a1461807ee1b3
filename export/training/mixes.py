"""Film-like soundtracks mixed from labelled clips: training on clean clips fails on films."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.core.arrays import Floats
from funnyscenes_export.architectures.sound_head import TARGETS
from funnyscenes_export.training.audio_augmentation import (
    resample_and_equalize,
    simulate_codec,
    simulate_recording,
)
from funnyscenes_export.training.audio_clips import (
    STEP_SAMPLES,
    TARGETS_BY_LABEL,
    Clip,
    find_active_steps,
    normalize_level,
)

UNKNOWN = -1.0

# A `programme` clip is a real soundtrack without distress. Its speech and laughter are unlabelled.
_PROGRAMME_SHARE = 0.15
_UNLABELLED_IN_PROGRAMME = [TARGETS.index(name) for name in ("laughter", "speech", "audience")]
_VOICELESS_SHARE = 0.18  # of mixes hold music and effects alone
_EVENT_SHARES = {
    "laugh_audience": 0.16,
    "laugh": 0.15,
    "cry": 0.15,
    "scream": 0.12,
    "moan": 0.07,
    "applause": 0.03,
    "cheer": 0.02,
    "babble": 0.02,
    "vocal": 0.22,
    "other": 0.08,
}
_CROWD_SOURCES = {"laugh_audience": "laugh", "cheer": "vocal", "babble": "speech"}
"""Crowd sounds that are also synthesized, each from many clips of another label."""
_SYNTHESIZED_SHARE = 0.35
_SPEED_RANGES = {
    "speech": (0.8, 1.4),
    "programme": (0.9, 1.15),
    "music": (0.7, 1.5),
    "effect": (0.5, 1.7),
    "other": (0.6, 1.5),
}
_DEFAULT_SPEED_RANGE = (0.8, 1.2)


@dataclass(frozen=True)
class _Mix:
    samples: Floats
    targets: Floats

    def add(self, label: str, segment: Floats, step: int, decibels: float) -> int:
        """Mix in `segment` from `step` on, and return the step after it."""
        segment = segment[: len(self.samples) - step * STEP_SAMPLES]
        active = find_active_steps(segment)
        for name in TARGETS_BY_LABEL.get(label, ()):
            self.targets[step : step + len(active), TARGETS.index(name)][active > 0] = 1
        gain = 10 ** (decibels / 20)
        self.samples[step * STEP_SAMPLES :][: len(segment)] += normalize_level(segment) * gain
        return step + len(active)


class Mixer:
    def __init__(self, clips: Sequence[Clip], seconds_per_event: float = 5.0) -> None:
        self._steps_per_event = seconds_per_event * STEPS_PER_SECOND
        by_label = defaultdict(list)
        for clip in clips:
            by_label[clip.label].append(clip)
        self._clips = dict(by_label)
        self._clip_weights = {label: _weigh_clips(group) for label, group in by_label.items()}
        self._event_labels = [
            label for label in _EVENT_SHARES if {label, _CROWD_SOURCES.get(label)} & by_label.keys()
        ]
        shares = np.array([_EVENT_SHARES[label] for label in self._event_labels])
        self._event_weights = shares / shares.sum()

    def draw_mix(self, step_count: int, rng: Generator) -> tuple[Floats, Floats]:
        """Return samples, and [steps, TARGETS] values of 0, 1 or UNKNOWN."""
        mix = _Mix(
            np.zeros(step_count * STEP_SAMPLES, np.float32),
            np.zeros((step_count, len(TARGETS)), np.float32),
        )
        is_programme = "programme" in self._clips and rng.random() < _PROGRAMME_SHARE
        has_voices = is_programme or rng.random() >= _VOICELESS_SHARE
        has_speech = has_voices and not is_programme and rng.random() < 0.65
        if is_programme:
            self._add_background(mix, "programme", 0, rng)
        step = int(rng.integers(10))
        while has_speech and step < step_count:
            segment = self._draw_segment("speech", int(rng.integers(4, 50)), rng)
            step = mix.add("speech", segment, step, rng.normal(0, 3))
            step += int(rng.exponential(rng.choice([1, 10])))
        if rng.random() < (0.45 if has_voices else 0.85):
            level = rng.uniform(-22, 0) if has_voices else rng.uniform(-6, 3)
            self._add_background(mix, "music", level, rng)
        effect_rate = rng.choice([0, 0.02, 0.08] if has_voices else [0.03, 0.12])
        for _ in range(rng.poisson(effect_rate * step_count) * ("effect" in self._clips)):
            segment = self._draw_segment("effect", int(rng.integers(4, 50)), rng)
            mix.add("effect", segment, int(rng.integers(step_count)), rng.uniform(-16, 4))
        for _ in range(rng.poisson(step_count / self._steps_per_event) * has_voices):
            self._add_event(mix, rng)
        if is_programme:  # added laughs too, or the model would learn that programmes laugh
            mix.targets[:, _UNLABELLED_IN_PROGRAMME] = UNKNOWN
        samples = simulate_recording(mix.samples, rng)
        if rng.random() < 0.12:
            samples = simulate_codec(samples, int(rng.integers(8_000, 24_000)))
        if rng.random() < 0.1:  # the end of a title
            end = rng.integers(4, step_count)
            samples[end * STEP_SAMPLES :], mix.targets[end:] = 0, 0
        return samples, mix.targets

    def _add_background(self, mix: _Mix, label: str, decibels: float, rng: Generator) -> None:
        step = 0
        while step < len(mix.targets):
            step = mix.add(label, self._draw_segment(label, len(mix.targets), rng), step, decibels)

    def _add_event(self, mix: _Mix, rng: Generator) -> None:
        label = str(rng.choice(self._event_labels, p=self._event_weights))
        step_count = int(rng.integers(7, 30))
        is_synthesized = _CROWD_SOURCES.get(label) in self._clips and (
            label not in self._clips or rng.random() < _SYNTHESIZED_SHARE
        )
        draw = self._synthesize_crowd if is_synthesized else self._draw_segment
        decibels = rng.uniform(-14 if label in _CROWD_SOURCES else -7, 8)
        step = int(rng.integers(len(mix.targets) - 4))
        mix.add(label, draw(label, step_count, rng), step, decibels)

    def _synthesize_crowd(self, label: str, step_count: int, rng: Generator) -> Floats:
        """Sum many voices, most of which start early, under an envelope that swells and decays."""
        crowd = np.zeros(step_count * STEP_SAMPLES, np.float32)
        for _ in range(rng.integers(12, 40)):
            start = int(len(crowd) * 0.7 * rng.random() ** 2)
            voice = self._draw_segment(_CROWD_SOURCES[label], min(12, step_count), rng)
            voice = normalize_level(voice)[: len(crowd) - start]
            crowd[start : start + len(voice)] += voice * 10 ** (rng.uniform(-9, 0) / 20)
        envelope = np.interp(np.linspace(0, 1, len(crowd)), (0, 0.1, 0.6, 1), (0.2, 1, 0.8, 0.1))
        return simulate_recording(0.1 * crowd * envelope.astype(np.float32), rng)

    def _draw_segment(self, label: str, max_step_count: int, rng: Generator) -> Floats:
        clips = self._clips[label]
        clip = clips[rng.choice(len(clips), p=self._clip_weights[label])].samples
        speed_range = _SPEED_RANGES.get(label, _DEFAULT_SPEED_RANGE)
        speed = rng.uniform(*speed_range) if rng.random() < 0.7 else 1
        size = int(max_step_count * STEP_SAMPLES * speed)
        # The louder of two excerpts, so that room tone is seldom labelled as the event.
        starts = rng.integers(max(1, len(clip) - size), size=2)
        excerpt = max((clip[start:][:size] for start in starts), key=lambda part: part.std())
        segment = resample_and_equalize(excerpt, speed, rng)[: max_step_count * STEP_SAMPLES]
        if rng.random() < 0.15:  # microphone overload
            segment = np.tanh(normalize_level(segment) * rng.uniform(0.3, 1.5))
        fade = min(len(segment), int(rng.choice([160, 3200])))
        segment[-fade:] *= np.linspace(1, 0, fade, dtype=np.float32)
        return np.asarray(segment, np.float32)


def _weigh_clips(clips: Sequence[Clip]) -> Floats:
    """Favour long clips, and keep a group with many clips from dominating."""
    group_sizes = Counter(clip.group for clip in clips)
    weights: Floats = np.sqrt(
        [len(clip.samples) / group_sizes[clip.group] ** 0.7 for clip in clips]
    )
    return weights / float(weights.sum())
