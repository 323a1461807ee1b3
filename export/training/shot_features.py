"""Extracts shot features from labelled titles, for training the scene models."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance

from funnyscenes_edge.analysis.text.humor import embed_texts
from funnyscenes_edge.analysis.video.features import STILL_SIDE, extract_shot_features
from funnyscenes_edge.analysis.video.metrics import label_scene_starts
from funnyscenes_edge.analysis.video.scenes import collect_shot_texts
from funnyscenes_edge.analysis.video.shots import ShotDetector
from funnyscenes_edge.core.arrays import Array, Pixels
from funnyscenes_edge.formats.labels import find_label_file, read_boundaries
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages import dialogue, video
from funnyscenes_edge.storage.discovery import find_titles
from funnyscenes_export.errors import DataError

_MASK_SIDE = 32  # X-CLIP's patch size

log = logging.getLogger(__name__)


def write_features(
    paths: Iterable[Path], output_directory: Path, models: Models, view_count: int, seed: int
) -> None:
    """Write one `.npz` per title that has scene labels, skipping existing files."""
    labelled = [
        (title, path)
        for title in find_titles(paths)
        if (path := find_label_file(title.path, "scenes"))
    ]
    if not labelled:
        raise DataError("no input video has scene labels (NAME.scenes.csv or scenes.csv)")
    for index, (title, labels) in enumerate(labelled):
        path = output_directory / f"{title.relative_path}.npz"
        log.info("[%d/%d] %s", index + 1, len(labelled), title.path)
        if not path.exists():
            rng = np.random.default_rng([seed, index])
            features = _extract_features(
                StageRunner(title.path, models), read_boundaries(labels), view_count, rng
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.with_suffix(".unfinished").open("wb") as file:
                np.savez(file, allow_pickle=False, **features)
            path.with_suffix(".unfinished").replace(path)


def _extract_features(
    runner: StageRunner, labels: list[range], view_count: int, rng: Generator
) -> dict[str, Array]:
    models, view_embeddings = runner.models, []
    picture_encoder, text_encoder = models.get_graph("shot_picture"), models.get_graph("shot_text")

    def encode_views(stills: Pixels) -> None:
        augmented_stills = [augment_stills(stills, rng)[np.newaxis] for _ in range(view_count)]
        view_embeddings.append(
            [picture_encoder(stills=view)["embedding"][0] for view in augmented_stills]
        )

    video.require_video(runner.source)
    frames = read_frames(runner.source, DamageLog(), 0.0, True)
    detector = ShotDetector(models.get_graph("shots"))
    shot_features = list(
        extract_shot_features(frames, detector, picture_encoder, on_stills=encode_views)
    )
    captions = video.read_shot_captions(runner.source, lambda: runner.run(dialogue.dialogue))
    shots = [item.shot for item in shot_features]
    return {
        "shots": np.array([(shot.first_frame, shot.last_frame) for shot in shots]),
        "fps": np.array(float(runner.source.frame_rate)),
        "opens_scene": label_scene_starts(shots, labels),
        "hue": np.stack([item.hues for item in shot_features]),
        "embedding": np.stack([item.embedding for item in shot_features]),
        "views": np.array(view_embeddings, np.float32).reshape(
            len(view_embeddings), view_count, len(shot_features[0].embedding)
        ),
        "text": embed_texts(collect_shot_texts(shots, captions), text_encoder),
        "picture_source": np.array(models.pack.graphs[picture_encoder.name].source),
        "text_source": np.array(models.pack.graphs[text_encoder.name].source),
    }


def augment_stills(stills: Pixels, rng: Generator) -> Pixels:
    """Apply paper A's crop, colour jitter, flip and masking identically to all stills of a shot."""
    side = STILL_SIDE * rng.uniform(0.6, 1)
    left, top = rng.uniform(0, STILL_SIDE - side, 2)
    strengths = rng.uniform(0.6, 1.4, 3)
    jitters = ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color
    frames = []
    for still in stills:
        image = Image.fromarray(still).resize(
            (STILL_SIDE,) * 2, box=(left, top, left + side, top + side)
        )
        for jitter, strength in zip(jitters, strengths, strict=True):
            image = jitter(image).enhance(strength)
        frames.append(np.asarray(image))
    patch_mask = rng.random((STILL_SIDE // _MASK_SIDE,) * 2) > rng.uniform(0, 0.25)
    mask = patch_mask.repeat(_MASK_SIDE, axis=0).repeat(_MASK_SIDE, axis=1)[..., np.newaxis]
    augmented_stills: Pixels = np.stack(frames)[:, :, :: rng.choice([1, -1])] * mask
    return augmented_stills
