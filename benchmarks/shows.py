"""Word times, laugh labels and bits, on shows synthesized from held-out stand-up transcripts
and audience recordings. Needs ffmpeg and espeak-ng.

python benchmarks/shows.py DATA WORK [SPLIT]
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pysubs2
from footage import run_ffmpeg
from scipy.io import wavfile
from voices import speak

from funnyscenes_edge.analysis.audio.steps import find_spans_above
from funnyscenes_edge.analysis.text.utterances import mark_lines_with_laughs
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.settings import LAUGH_SOURCES, Settings
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.audio import SAMPLE_RATE
from funnyscenes_edge.pipeline.evaluation import compute_label_metrics
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_edge.pipeline.stages import dialogue
from funnyscenes_edge.pipeline.views import find_laughs
from funnyscenes_export.training.audio_clips import find_active_steps, load_clips, normalize_level
from funnyscenes_export.training.passages import load_passages

DURATION_SECONDS = 360
CAPTIONED_FRACTION = 0.6  # captioners miss many laughs


def synthesize_show(lines, audience, stage, path, voice, subtitle_offset, rng):
    """Return the sentences, each word's start, and the laughs. Cues hold two sentences each."""
    audio = 0.002 * rng.standard_normal(((DURATION_SECONDS + 60) * SAMPLE_RATE, 2))
    time, sentences, starts, laughs, captioned = 2.0, [], [], [], []
    for text, laughed in lines:
        if time > DURATION_SECONDS:
            break
        samples, word_starts = speak(text, voice)
        audio[round(time * SAMPLE_RATE) :][: len(samples)] += (
            0.1 * normalize_level(samples)[:, None]
        )
        sentences.append(Line(time, time + len(samples) / SAMPLE_RATE, text))
        starts += [time + word_starts.get(word, np.nan) for word in range(len(text.split()))]
        time = sentences[-1].end + rng.uniform(0.1, 0.6)
        if laughed:
            clip = audience[rng.integers(len(audience))].samples[
                : int(rng.uniform(2, 5) * SAMPLE_RATE)
            ]
            clip = clip * np.minimum(1, np.arange(len(clip))[::-1] / (0.3 * SAMPLE_RATE))
            level = 0.1 * 10 ** (rng.uniform(-9, 0) / 20)
            for channel, delay in enumerate((0, 150)):
                audio[round(time * SAMPLE_RATE) + delay :, channel][: len(clip)] += (
                    level * normalize_level(clip)
                )
            active_spans = find_spans_above(find_active_steps(clip), 0.5)
            laughs.append(Span(time + active_spans[0].start, time + active_spans[-1].end))
            captioned.append(rng.random() < CAPTIONED_FRACTION)
            time = laughs[-1].end + rng.uniform(-0.3, 0.5)
    pairs = [sentences[first : first + 2] for first in range(0, len(sentences), 2)]
    cues = [
        Line(pair[0].start, pair[-1].end + 0.3, " ".join(item.text for item in pair))
        for pair in pairs
    ]
    cues += [
        Line(item.start, item.end, "(audience laughing)")
        for item, is_captioned in zip(laughs, captioned, strict=True)
        if is_captioned
    ]
    subtitles = pysubs2.SSAFile()
    subtitles.extend(
        pysubs2.SSAEvent(
            *(round(1000 * (seconds + subtitle_offset)) for seconds in (cue.start, cue.end)),
            cue.text,
        )
        for cue in cues
    )
    subtitles.sort()
    subtitles.save(str(path.with_suffix(".srt")))
    wavfile.write(
        path.with_suffix(".wav"),
        SAMPLE_RATE,
        audio[: round((time + 2) * SAMPLE_RATE)].astype(np.float32),
    )
    streams = "-map", "0:v", "-map", "1:a", "-t", time + 2, "-c:v", "copy", "-c:a", "flac"
    run_ffmpeg(
        "-stream_loop", -1, "-i", stage, "-i", path.with_suffix(".wav"), *streams, output=path
    )
    return sentences, np.array(starts), laughs


def find_densest_excerpt(lines, line_count=130):
    laughs = np.convolve(
        [laugh for _, laugh in lines], np.ones(min(line_count, len(lines))), "valid"
    )
    return lines[laughs.argmax() :]


def main(data_directory, work_directory, split="test"):
    data_directory, work_directory = Path(data_directory), Path(work_directory)
    models, rng = Models.open(), np.random.default_rng(0)
    work_directory.mkdir(parents=True, exist_ok=True)
    clips = load_clips(data_directory / "audio", "test" if split == "test" else "train")
    audience = [clip for clip in clips if clip.label == "laugh_audience"]
    routines = [
        (item, "en-us")
        for item in load_passages(data_directory / "text/standup_en.jsonl.gz")
        if item.split == split
    ]
    russian = (
        item
        for item in load_passages(data_directory / "text/ted_ru.jsonl.gz")
        if item.split == split
    )
    routines.append((max(russian, key=lambda talk: talk.line_targets[:, 0].sum()), "ru"))
    stages, metrics = sorted(data_directory.glob("live/ted_*.mp4")), defaultdict(list)
    for index, (routine, voice) in enumerate(routines):
        path, subtitle_offset = work_directory / f"{split}{index}.mkv", (0, 3, -1.5)[index % 3]
        sentences, starts, laughs = synthesize_show(
            find_densest_excerpt(list(zip(routine.texts, routine.line_targets[:, 0], strict=True))),
            audience,
            stages[index],
            path,
            voice,
            subtitle_offset,
            rng,
        )
        runner = StageRunner(path, models, Settings(top=99))
        utterances = runner.run(dialogue.utterances)
        aligned_starts = [
            word.start
            for line in utterances
            for word in line.words or [Span(-9, -9)] * len(line.text.split())
        ]
        errors = (
            np.abs(np.subtract(aligned_starts, starts))[~np.isnan(starts)]
            if len(aligned_starts) == len(starts)
            else [9]
        )
        metrics[f"{voice}: word starts within 0.2 s"] += list(np.less_equal(errors, 0.2))
        expected = mark_lines_with_laughs(utterances, laughs)
        for source in LAUGH_SOURCES:
            try:
                metrics[voice, source] += zip(
                    mark_lines_with_laughs(utterances, find_laughs(runner, source)),
                    expected,
                    strict=True,
                )
            except MediaError as error:
                print(f"{path.name}: {source} declined: {error}")
        result, _ = scan_title(runner)
        metrics["recognised as a show"].append(result.kind == "show")
        for clip in result.scenes:
            metrics["clips that end within 1 s of a laugh"].append(
                min(abs(clip.end - item.end) for item in laughs) <= 1
            )
            metrics["clips that start mid-sentence"].append(
                any(item.start + 0.1 < clip.start < item.end - 0.1 for item in sentences)
            )
        print(
            path.name,
            f"{len(result.scenes)} clips, {len(result.rejected)} rejected",
            *result.warnings,
            sep="; ",
        )
    for name, values in metrics.items():
        if isinstance(name, tuple):
            label_metrics = compute_label_metrics(*zip(*values, strict=True))
            f1, laugh_count = label_metrics["f1"], label_metrics["labelled"]
            print(f"{name[0]}: F1 by {name[1]}: {f1:.3f} of {laugh_count} laughs")
        else:
            print(f"{name}: {np.mean(values):.3f} of {len(values)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
