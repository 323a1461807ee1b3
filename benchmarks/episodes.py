"""Concatenates live-action clips into episodes with known scene boundaries. Requires ffmpeg."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pysubs2

from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import probe_media

RATE = 24
EPISODE_COUNT = 5


def write_episodes(clip_directory: Path, output_directory: Path) -> list[Path]:
    """Assign each continuous clip to one episode, in a seeded random order."""
    clips = sorted(
        path for kind in ("scene", "meld", "ted") for path in clip_directory.glob(f"{kind}_*.mp4")
    )
    shuffled = [clips[index] for index in np.random.default_rng(0).permutation(len(clips))]
    output_directory.mkdir(parents=True, exist_ok=True)
    episodes = [
        output_directory / f"episode{episode_index}.mkv" for episode_index in range(EPISODE_COUNT)
    ]
    for episode_index, episode in enumerate(episodes):
        if not episode.exists():
            concatenate_clips(shuffled[episode_index::EPISODE_COUNT], episode)
    return episodes


def concatenate_clips(clips: Sequence[Path], episode: Path) -> None:
    """Write the episode, its subtitles and its scene labels."""
    subtitles, rows, filters, first_frame = pysubs2.SSAFile(), ["first_frame,last_frame"], [], 0
    for index, clip in enumerate(clips):
        frame_count = sum(1 for _ in read_frames(probe_media(clip), DamageLog()))
        for cue in pysubs2.load(str(clip.with_suffix(".srt"))):
            cue.end = min(cue.end, 1000 * frame_count // RATE)
            cue.shift(frames=first_frame, fps=RATE)
            subtitles.append(cue)
        rows.append(f"{first_frame},{first_frame + frame_count - 1}")
        filters.append(f"[{index}:v]setpts=N/{RATE}/TB,setsar=1[v{index}]")
        filters.append(f"[{index}:a]apad,atrim=end={frame_count / RATE}[a{index}]")
        first_frame += frame_count
    streams = "".join(f"[v{index}][a{index}]" for index in range(len(clips)))
    filters.append(f"{streams}concat=n={len(clips)}:v=1:a=1")
    inputs = [str(argument) for clip in clips for argument in ("-i", clip)]
    codec_options = ["-r", str(RATE), "-c:v", "libx264", "-preset", "ultrafast", "-c:a", "flac"]
    graph = ["-filter_complex", ";".join(filters)]
    subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", *inputs, *graph, *codec_options, episode], check=True
    )
    subtitles.save(str(episode.with_suffix(".srt")))
    episode.with_suffix(".scenes.csv").write_text("\n".join(rows), encoding="utf-8")
