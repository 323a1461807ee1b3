"""Generates benchmark inputs from the live-action clips. Requires ffmpeg."""

import os
import shutil
import subprocess
from itertools import count

import numpy as np
import pysubs2

from funnyscenes_edge.media.source import probe_media

FRAME_RATE = 24
# Fast to encode, but with the H.264 features that slow decoding: CABAC, B-frames, loop filter.
HD = "-vf scale=1920:1080,setsar=1 -c:v libx264 -preset superfast -b:v 8M -maxrate 10M -bufsize 16M"
UHD = (
    "-vf scale=3840:2160 -pix_fmt yuv420p10le -c:v libx265 -preset ultrafast -b:v 25M "
    "-g 48 -x265-params log-level=error"
)
PRORES = "-c:v prores -profile:v 2"
_AAC = "-c:a aac -aac_coder fast -ar 48000 -ac 2"
_LOOP_SECONDS = 20


def run_ffmpeg(*arguments, output):
    """Skipped if `output` exists."""
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        temp_path = output.with_name(f".{output.name}")
        command = ["ffmpeg", "-nostdin", "-y", "-v", "error", *map(str, arguments), temp_path]
        subprocess.run(command, check=True)
        temp_path.rename(output)
    return output


def encode_hd_clips(data_directory, work_directory):
    options = f"{HD} -r {FRAME_RATE} -ar 48000 -ac 2 -af apad -c:a pcm_s16le".split()
    clips = []
    for clip in sorted((data_directory / "live").glob("*.mp4")):
        if not clip.name.startswith("acted"):
            duration = int(probe_media(clip).duration * FRAME_RATE - 1) / FRAME_RATE
            output = work_directory / "hd" / f"{clip.stem}.mov"
            clips.append(run_ffmpeg("-i", clip, "-t", duration, *options, output=output))
            shutil.copyfile(clip.with_suffix(".srt"), output.with_suffix(".srt"))
    return clips


def join_clips(clips, seconds, path, seed=0, soundtrack=None):
    """Concatenate `clips` up to `seconds`, reshuffling after each pass. A `soundtrack` replaces
    their audio and their subtitles."""
    rng, entries, subtitles, start = np.random.default_rng(seed), [], pysubs2.SSAFile(), 0.0
    for clip in (clips[index] for _ in count() for index in rng.permutation(len(clips))):
        if start >= seconds:
            break
        duration = probe_media(clip).duration
        for cue in pysubs2.load(str(clip.with_suffix(".srt"))):
            cue.end = min(cue.end, round(1000 * duration))
            cue.shift(s=start)
            subtitles.append(cue)
        entries.append(f"file '{clip.absolute()}'")
        start += duration
    path.with_suffix(".txt").write_text("\n".join(entries))
    inputs = ["-f", "concat", "-safe", "0", "-i", path.with_suffix(".txt")]
    if soundtrack:
        inputs += ["-i", soundtrack, "-map", "0:v", "-map", "1:a", "-t", seconds]
        subtitles = pysubs2.load(str(soundtrack.with_suffix(".srt")))
    subtitles.save(str(path.with_suffix(".srt")))
    return run_ffmpeg(*inputs, "-c:v", "copy", *_AAC.split(), output=path)


def link_without_subtitles(video):
    link = video.with_name(f"bare-{video.name}")
    if not link.exists():
        os.link(video, link)
    return link


def transcode_looped(video, codec_options, path):
    """Encoding is slow, so the first seconds of the picture loop under the whole soundtrack."""
    shutil.copyfile(video.with_suffix(".srt"), path.with_suffix(".srt"))
    options = "-t", _LOOP_SECONDS, "-an", *codec_options.split()
    loop = run_ffmpeg("-i", video, *options, output=path.with_stem(f"loop-{path.stem}"))
    streams = "-map", "0:v", "-map", "1:a", "-c", "copy", "-t", probe_media(video).duration
    return run_ffmpeg("-stream_loop", -1, "-i", loop, "-i", video, *streams, output=path)


def cut_short_clips(data_directory, clip_count, seconds, work_directory):
    """Return a directory of distinct short clips, and their concatenation."""
    sources = sorted((data_directory / "live").glob("*.mp4"))
    sources = [source for source in sources if probe_media(source).duration > 20]
    options = f"-t {seconds} -c:v libx264 -preset superfast {_AAC}".split()
    directory, entries = work_directory / f"clips{clip_count}", []
    for index in range(clip_count):
        repetition, source_index = divmod(index, len(sources))
        inputs = "-ss", 1.5 * repetition, "-i", sources[source_index]
        clip = run_ffmpeg(*inputs, *options, output=directory / f"{index:03}.mp4")
        entries.append(f"file '{clip.absolute()}'")
    (listing := work_directory / "joined.txt").write_text("\n".join(entries))
    inputs = "-f", "concat", "-safe", "0", "-i", listing, "-c", "copy"
    return directory, run_ffmpeg(*inputs, output=work_directory / f"joined{clip_count}.mp4")
