"""Hover previews: one clip and one poster for each title, and a manifest of the catalogue."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from funnyscenes_edge.core.atomic_files import get_marker_path, remove_file, write_atomic
from funnyscenes_edge.core.errors import MediaError, StoreError
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.serialization import to_json
from funnyscenes_edge.delivery.checks import load_checked_scenes
from funnyscenes_edge.delivery.clip_files import get_title_stem
from funnyscenes_edge.delivery.clips import Clip, get_output_size, open_source, write_clips
from funnyscenes_edge.delivery.exports import Exporter
from funnyscenes_edge.media.cropping import get_crop
from funnyscenes_edge.media.frames import read_frames_in
from funnyscenes_edge.media.rendering import RenderOptions, render_frames, to_jpeg
from funnyscenes_edge.storage.decisions import ReviewedScene, sort_best_first
from funnyscenes_edge.storage.results import StoredResult, get_title_id

PREVIEWS_DIRECTORY, MANIFEST_NAME = "previews", "manifest.json"
PREVIEW_SECONDS = 15.0, 30.0
_MANIFEST_FORMAT = 1
_POSTER_MARGIN_SECONDS = 0.5
_MIN_VISIBLE_SHARE = 0.95  # of a poster's face, inside the crop


@dataclass
class PreviewSet:
    directory: Path
    exporter: Exporter
    kept: bool
    """Whether only kept scenes qualify."""
    previews: list[dict[str, Any]] = field(default_factory=list)
    missing: list[dict[str, Any]] = field(default_factory=list)

    def add_title(self, title: StoredResult) -> Iterator[Path]:
        """Write the title's preview and yield its files, or add the title to `missing`."""
        source = title.result.source
        entry = {"file": source.path, "content": source.content}
        scenes = sort_best_first(load_checked_scenes(title))
        candidates = [
            item
            for item in scenes
            if item.is_exportable and (item.verdict == "keep" or not self.kept)
        ]
        # A scene that is passed over for the next is no problem of the export.
        exporter = replace(self.exporter, problems=[], is_unattended=True)
        try:
            if candidates:
                exporter.locate_source(title.result)
            if reviewed := next(exporter.approve(candidates, PREVIEW_SECONDS), None):
                paths, details = self._write_preview(exporter, reviewed)
                self.previews.append(entry | details)
                yield from paths
                return
            messages = [text.removeprefix(f"{source.path}: ") for text in exporter.problems]
            reason = "; ".join(messages) or self._explain_absence(scenes)
        except (MediaError, StoreError) as error:
            reason = str(error)
            self.exporter.problems.append(f"{source.path}: {error}")
        self.missing.append(entry | {"reason": reason})

    def write_manifest(self) -> Path:
        """Also remove the previous manifest's previews that this one does not list, since such a
        scene may have been dropped or rejected."""
        path, previous = self.directory / MANIFEST_NAME, set()
        with suppress(OSError, ValueError, LookupError, TypeError):
            previous = {
                Path(item["clip"]).name for item in json.loads(path.read_bytes())["previews"]
            }
        document = {"format": _MANIFEST_FORMAT, "previews": self.previews, "missing": self.missing}
        write_atomic(path, to_json(document, indent=1))
        for name in previous - {item["clip"] for item in self.previews}:
            if (marker := get_marker_path(clip := self.directory / name)).exists():
                for outdated in (clip, *map(clip.with_suffix, (".srt", ".jpg")), marker):
                    remove_file(outdated)
        return path

    def _explain_absence(self, scenes: list[ReviewedScene]) -> str:
        if not scenes:
            return "no funny scene was found"
        return "no scene has been kept" if self.kept else "every scene is rejected or dropped"

    def _write_preview(
        self, exporter: Exporter, reviewed: ReviewedScene
    ) -> tuple[list[Path], dict[str, Any]]:
        source, cut, rendition = reviewed.source, reviewed.cut, exporter.rendition
        clip, delivery = exporter.create_clip(reviewed), replace(exporter.delivery, prores=False)
        stem = f"{get_title_stem(source)}_{get_title_id(source)}"
        video, subtitles = write_clips(
            self.directory, stem, [clip], delivery, rendition, exporter.on_progress
        )
        poster = video.with_suffix(".jpg")
        poster_time, has_face = self._write_poster(poster, reviewed, clip)
        width, height = get_output_size(source, rendition)
        return [video, subtitles, poster], {
            "scene": reviewed.scene.id,
            "clip": video.name,
            "subtitles": subtitles.name,
            "poster": poster.name,
            "poster_time": poster_time,
            "poster_has_face": has_face,
            "start": cut.start,
            "end": cut.end,
            "duration": cut.duration,
            "timecode": source.format_label(cut.start),
            "width": width,
            "height": height,
            "score": reviewed.scene.score,
            "flags": reviewed.scene.flags,
        }

    def _write_poster(self, path: Path, reviewed: ReviewedScene, clip: Clip) -> tuple[float, bool]:
        """Return the poster's source time, and whether it shows a face."""
        analysis = self.exporter.analyze_title(reviewed.title)
        candidates = analysis.find_poster_candidates(clip.span.pad(-_POSTER_MARGIN_SECONDS))
        with_face = [
            item
            for item in candidates
            if item.face
            and (
                not clip.crops
                or item.face.measure_overlap(get_crop(clip.crops, item.time)) > _MIN_VISIBLE_SHARE
            )
        ]
        time = (with_face or candidates)[0].time
        size = get_output_size(clip.source, self.exporter.rendition)
        frames = read_frames_in(open_source(clip.source, clip.media), Span(time, clip.span.end))
        _, image = next(render_frames(frames, RenderOptions(size, crops=clip.crops)))
        write_atomic(path, to_jpeg(image))
        return time, bool(with_face)
