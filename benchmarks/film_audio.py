"""Laughter and distress in film-like mixes of held-out clips.

python benchmarks/film_audio.py HOURS CLIPS...

CLIPS are directories as `funnyscenes-export train sound` reads them; their test split is used.
False alarms are counted on open clips only, since television excerpts may hold real laughs.
"""

import sys
from itertools import batched
from pathlib import Path
from statistics import fmean

import numpy as np

from funnyscenes_edge.analysis.audio.steps import STEPS_PER_SECOND
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_export.measure.audio import analyze_samples
from funnyscenes_export.training.audio_clips import TARGETS_BY_LABEL, load_clips, normalize_level
from funnyscenes_export.training.mixes import Mixer

MIX_SECONDS = 36
FILM_LABELS = "speech", "music", "effect", "applause", "cheer"


def measure_false_alarms(clips, hours, models, random):
    """Mix speech, music and effects, with a crowd about once a minute."""
    mixer = Mixer([clip for clip in clips if clip.label in FILM_LABELS], seconds_per_event=60)
    results = [
        analyze_samples(mixer.draw_mix(MIX_SECONDS * STEPS_PER_SECOND, random)[0], models)
        for _ in range(round(hours * 3600 / MIX_SECONDS))
    ]
    laughs = [laugh for result in results for laugh in result.laughs]
    distress_count = sum(len(result.distress_events) for result in results)
    print(f"false distress events an hour: {distress_count / hours:.1f}")
    print(f"false laughs an hour: {len(laughs) / hours:.1f}")
    print(f"of an audience: {sum(laugh.audience for laugh in laughs) / hours:.1f}")


def measure_recall(clips, models, random):
    """Play four distress clips in each window: alone, and as loud as music or speech."""
    events = [clip.samples for clip in clips if "distress" in TARGETS_BY_LABEL.get(clip.label, ())]
    backgrounds = [clip.samples for clip in clips if clip.label in ("music", "speech")]
    slot_size = int(4.4 * SAMPLE_RATE)
    for name, gain in (("clean", 0), ("under music or speech", 1)):
        found = []
        for group in batched(events, 4):
            background = backgrounds[random.integers(len(backgrounds))]
            mix = gain * normalize_level(np.resize(background, 4 * slot_size))
            for index, event in enumerate(group):
                event = normalize_level(event[: 3 * SAMPLE_RATE])
                mix[index * slot_size :][: len(event)] += event
            detected = analyze_samples(0.05 * mix, models).distress_events
            slots = (Span(4.4 * index, 4.4 * index + 3) for index in range(len(group)))
            found += [any(map(slot.overlaps, detected)) for slot in slots]
        print(f"distress found, {name}: {fmean(found):.0%} of {len(found)}")


if __name__ == "__main__":
    test_clips, open_clips = (
        [clip for path in sys.argv[2:] for clip in load_clips(Path(path), "test", open_only)]
        for open_only in (False, True)
    )
    pack, generator = Models.open(), np.random.default_rng(0)
    measure_recall(test_clips, pack, generator)
    measure_false_alarms(open_clips, float(sys.argv[1]), pack, generator)
