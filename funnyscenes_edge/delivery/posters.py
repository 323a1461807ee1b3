"""A still for each scene, for the review page."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from funnyscenes_edge.core.atomic_files import write_atomic
from funnyscenes_edge.core.concurrency import parallel_map
from funnyscenes_edge.core.results import Scene, TitleResult
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import Frame, read_frames_around
from funnyscenes_edge.media.rendering import RenderOptions, fit_size, render_frames, to_jpeg
from funnyscenes_edge.media.source import Source, enable_seeking_if_continuous, probe_media

_MAX_POSTER_SIZE = 640, 360
_EDGE_MARGIN_SECONDS = 0.5


def write_posters(result: TitleResult, media: Path, directory: Path) -> TitleResult:
    source_info = result.source

    def with_poster_paths(scenes: list[Scene]) -> list[Scene]:
        name = f"posters/{source_info.content[:8]}-{{0.first_frame}}-{{0.last_frame}}.jpg"
        return [replace(scene, poster=name.format(scene)) for scene in scenes]

    result = replace(
        result, scenes=with_poster_paths(result.scenes), rejected=with_poster_paths(result.rejected)
    )
    scenes = [*result.scenes, *result.rejected]
    if missing := [scene for scene in scenes if not (directory / str(scene.poster)).exists()]:
        source = enable_seeking_if_continuous(probe_media(media), source_info.duration)
        render_options = RenderOptions(
            fit_size((source_info.width, source_info.height), _MAX_POSTER_SIZE), moves=False
        )
        frames = parallel_map(partial(_select_poster_frame, source), missing, stream_count=2)
        stills = render_frames(frames, render_options)
        for scene, (_, image) in zip(missing, stills, strict=True):
            write_atomic(directory / str(scene.poster), to_jpeg(image))
    return result


def _select_poster_frame(source: Source, scene: Scene) -> Frame:
    """Prefer the key frame before the punchline, which decodes without other frames."""
    target_time = min((scene.best_line or scene).middle, scene.end - _EDGE_MARGIN_SECONDS)
    for frame in read_frames_around(source, DamageLog(), max(scene.start, target_time)):
        if frame.start >= min(scene.start + _EDGE_MARGIN_SECONDS, scene.middle):
            break
    return frame
