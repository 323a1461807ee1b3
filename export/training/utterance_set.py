"""Builds paper B's data set from videos: 4 context utterances, a target, and its laugh label."""

import gzip
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from funnyscenes_edge.analysis.text.custom_head import CONTEXT_UTTERANCES, add_context, get_context
from funnyscenes_edge.analysis.text.utterances import mark_lines_with_laughs
from funnyscenes_edge.core.arrays import Array, Floats
from funnyscenes_edge.core.atomic_files import replace_atomically, write_atomic
from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line, Span
from funnyscenes_edge.core.serialization import compute_digest, to_json
from funnyscenes_edge.formats.tables import report_file_errors
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import custom_head, dialogue
from funnyscenes_edge.pipeline.views import find_laughs
from funnyscenes_edge.storage.discovery import find_titles
from funnyscenes_export.errors import DataError
from funnyscenes_export.training.videomae import VideoMae

EXAMPLES_FILE, DIALOGUE_FILE, FEATURES_DIRECTORY = "examples.jsonl", "dialogue.jsonl.gz", "features"
MODALITIES = ("text", "video", "face")
_FACE_COLUMNS = ("gaze_", "AU", "p_")  # OpenFace's gaze, action units and shape

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UtteranceSet:
    contexts: list[str]
    targets: list[str]
    laughs: Array
    features: dict[str, Floats]
    """The modalities present in every title. Audio is excluded, since the labels derive from it."""
    encoders: dict[str, str]


def write_utterance_set(
    paths: Iterable[Path],
    output_directory: Path,
    models: Models,
    laugh_source: str,
    videomae: VideoMae | None,
) -> int:
    """Return the number of examples. Cached features are reused."""
    examples, dialogues = [], []
    for title in find_titles(paths):
        cache_key = (
            title.state,
            title.subtitles_state,
            laugh_source,
            models.get_fingerprint(*models.pack.slots),
        )
        feature_path = (
            output_directory
            / FEATURES_DIRECTORY
            / f"{compute_digest(title.source, cache_key, bool(videomae))}.npz"
        )
        log.info("%s", title.path)
        try:
            if not feature_path.exists():
                _write_title(StageRunner(title.path, models), feature_path, laugh_source, videomae)
        except MediaError as error:
            log.warning("  skipped: %s", error)
            continue
        lines = json.loads(str(np.load(feature_path)["lines"]))
        dialogues.append({"id": title.relative_path.as_posix(), "split": "train", "lines": lines})
        examples += [
            {
                "file": title.source,
                "features": feature_path.name,
                "utterance": index,
                "context": lines[index - CONTEXT_UTTERANCES : index],
                "target": lines[index],
                "laugh": lines[index]["laugh"],
            }
            for index in range(CONTEXT_UTTERANCES, len(lines))
        ]
    if not examples:
        raise DataError(f"no input video has more than {CONTEXT_UTTERANCES} utterances")
    write_atomic(output_directory / EXAMPLES_FILE, _to_json_lines(examples))
    write_atomic(
        output_directory / DIALOGUE_FILE, gzip.compress(_to_json_lines(dialogues), mtime=0)
    )
    return len(examples)


def load_utterance_set(directory: Path) -> UtteranceSet:
    if not (directory / EXAMPLES_FILE).exists():
        raise DataError(
            f"{directory} has no {EXAMPLES_FILE}: create it with 'funnyscenes-export dataset'"
        )
    rows = [json.loads(line) for line in (directory / EXAMPLES_FILE).read_bytes().splitlines()]
    titles = {
        name: dict(np.load(directory / FEATURES_DIRECTORY / name))
        for name in {row["features"] for row in rows}
    }
    video_paths = {row["features"]: Path(row["file"]) for row in rows}
    for name, title in titles.items():
        if openface_path := _find_openface_file(video_paths[name]):
            title["face"] = _compute_face_features(openface_path, json.loads(str(title["lines"])))
    modalities = [
        modality for modality in MODALITIES if all(modality in title for title in titles.values())
    ]
    return UtteranceSet(
        [" ".join(line["text"] for line in row["context"]) for row in rows],
        [row["target"]["text"] for row in rows],
        np.array([row["laugh"] for row in rows], int),
        {
            modality: np.stack(
                [titles[row["features"]][modality][row["utterance"]] for row in rows]
            )
            for modality in modalities
        },
        json.loads(str(next(iter(titles.values()))["encoders"])),
    )


def _write_title(
    runner: StageRunner, path: Path, laugh_source: str, videomae: VideoMae | None
) -> None:
    lines: Sequence[Line] = runner.run(dialogue.utterances)
    if len(lines) <= CONTEXT_UTTERANCES:
        raise MediaError(
            f"{len(lines)} utterances, but more than {CONTEXT_UTTERANCES} are required"
        )
    labelled = [
        {"start": line.start, "end": line.end, "text": line.text, "laugh": int(laugh)}
        for line, laugh in zip(
            lines, mark_lines_with_laughs(lines, find_laughs(runner, laugh_source)), strict=True
        )
    ]
    features: dict[str, Any] = runner.run(
        custom_head.utterance_features, lines, ["text"] if videomae else ["text", "video"]
    )
    graphs, slots = runner.models.pack.graphs, {"text": "shot_text", "video": "shot_picture"}
    encoders = {
        modality: graphs[runner.models.get_graph(slot).name].source
        for modality, slot in slots.items()
    }
    if videomae:
        spans = [
            Span((get_context(lines, index) or lines)[0].start, line.end)
            for index, line in enumerate(lines)
        ]
        features["video"], encoders["video"] = videomae.embed(runner.source, spans), videomae.source
    with replace_atomically(path) as temp_path, temp_path.open("wb") as file:
        np.savez(file, lines=to_json(labelled).decode(), encoders=json.dumps(encoders), **features)


def _find_openface_file(video: Path) -> Path | None:
    candidates = (
        video.with_suffix(".openface.csv"),
        video.parent / "processed" / f"{video.stem}.csv",
    )
    return next(filter(Path.exists, candidates), None)


def _compute_face_features(path: Path, lines: Sequence[dict[str, Any]]) -> Floats:
    with report_file_errors(path):
        table = np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True, encoding="utf-8-sig"))
        columns = [name for name in table.dtype.names or () if name.startswith(_FACE_COLUMNS)]
        tracked = table[table["success"] == 1]
        values, times = np.stack([tracked[name] for name in columns], axis=1), tracked["timestamp"]
    rows_by_line = (values[(times >= line["start"]) & (times < line["end"])] for line in lines)
    return add_context(
        np.stack([rows.sum(axis=0) / max(1, len(rows)) for rows in rows_by_line])
    ).astype(np.float32)


def _to_json_lines(rows: Iterable[object]) -> bytes:
    return b"".join(to_json(row) + b"\n" for row in rows)
