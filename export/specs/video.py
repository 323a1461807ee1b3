"""Export specs of the shot and scene models."""

from collections.abc import Callable
from functools import partial

from torch import nn

from funnyscenes_edge.analysis.video.features import STILLS_PER_SHOT
from funnyscenes_edge.analysis.video.scenes import SCENE_THRESHOLD
from funnyscenes_edge.analysis.video.shots import CUT_THRESHOLD
from funnyscenes_edge.analysis.video.subjects import SUBJECT_THRESHOLD
from funnyscenes_export import example_inputs, hub, published
from funnyscenes_export.architectures import (
    boundary,
    owlvit,
    xclip,
)
from funnyscenes_export.architectures.transnet import NARROW_SHAPE, TransNetV2, pair_dilations
from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.spec import ExportSpec
from funnyscenes_export.specs.files import BUNDLED_LICENCE, ModelFiles
from funnyscenes_export.specs.text import build_shot_text_spec

_TWO_FRAME_OPTIONS = {"stills": 2, "batch": 4}


def build_shots_spec(files: ModelFiles) -> ExportSpec:
    if path := files.find(published.TRANSNET_FILE):
        source, licence, window = Checkpoint(path).source, "MIT", 100
        load_model = partial(published.load_transnet, path)
    else:
        weights = files.get_checkpoint("shots")
        source, licence, window = weights.source, BUNDLED_LICENCE, 200
        load_model = partial(_load_narrow_transnet, weights)
    return ExportSpec(
        "shots",
        source,
        licence,
        load_model,
        example_inputs.make_frame_inputs,
        {"cut": CUT_THRESHOLD, "transition": CUT_THRESHOLD},
        ranges=files.find_ranges("shots", source),
        options=lambda: {"window": window},
    )


def _load_narrow_transnet(weights: Checkpoint) -> TransNetV2:
    return pair_dilations(weights.load_into(TransNetV2(**weights.notes.get("shape", NARROW_SHAPE))))


def build_shot_picture_spec(files: ModelFiles) -> ExportSpec:
    path = files.find("dino_head.safetensors")
    source = hub.XCLIP.source + (f" + {Checkpoint(path).source}" if path else "")

    def load_model() -> xclip.ShotEncoder:
        head = Checkpoint(path).load_into(xclip.DinoHead()) if path else None
        return xclip.ShotEncoder(xclip.load_xclip(files.get_hub_directory(hub.XCLIP)), head)

    return ExportSpec(
        "shot_picture",
        source,
        hub.XCLIP.licence,
        load_model,
        example_inputs.make_still_inputs,
        ranges=files.find_ranges("shot_picture", source),
        # A DINO head is trained on 8 frames per shot. Without one, 2 frames are as accurate.
        options=lambda: {"stills": STILLS_PER_SHOT, "batch": 1} if path else _TWO_FRAME_OPTIONS,
    )


def build_subjects_spec(files: ModelFiles) -> ExportSpec:
    return ExportSpec(
        "subjects",
        hub.OWLVIT.source,
        hub.OWLVIT.licence,
        lambda: owlvit.SubjectDetector(files.get_hub_directory(hub.OWLVIT)),
        example_inputs.make_subject_inputs,
        {"face": SUBJECT_THRESHOLD, "body": SUBJECT_THRESHOLD},
        ranges=files.find_ranges("subjects", hub.OWLVIT.source),
    )


def build_boundary_spec(files: ModelFiles) -> ExportSpec:
    """Export `WindowMlp` if the checkpoint's notes have a `shape`, else `SimilarityMlp`."""
    weights = files.get_checkpoint("boundary")
    create_model: Callable[[], nn.Module]
    if shape := weights.notes.get("shape"):
        before = after = shape["neighbours"]
        widths = inputs = shape["widths"]
        create_model = partial(boundary.WindowMlp, **shape)
    else:
        model_class = boundary.SimilarityMlp
        before = model_class.before
        after = model_class.after
        inputs = model_class.inputs
        create_model = model_class
        has_head = files.find("dino_head.safetensors")
        widths = {"picture": xclip.DINO_WIDTH if has_head else xclip.XCLIP_WIDTH}
    encoder_names = {
        "picture": build_shot_picture_spec(files).name,
        "text": build_shot_text_spec(files).name,
    }
    return ExportSpec(
        "boundary",
        f"{weights.source} on {sum(widths.values())} features",
        BUNDLED_LICENCE,
        lambda: weights.load_into(create_model()),
        lambda: [
            {name: window[name] for name in inputs}
            for window in example_inputs.make_shot_window_inputs(widths, before, after)
        ],
        {"opens_scene": SCENE_THRESHOLD},
        keep_float32=not shape,
        trained_on={
            encoder_names[name]: source
            for name, source in weights.notes.get("encoders", {}).items()
        },
        options=lambda: {
            "before": before,
            "after": after,
            "batch": 64,
            "reads_text": "text" in widths,
        },
    )
