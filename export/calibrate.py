"""Calibrates the int8 activation ranges of each graph, on training data only."""

import logging
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch

from funnyscenes_edge.analysis.video.features import STILL_SIDE, STILLS_PER_SHOT
from funnyscenes_edge.analysis.video.subjects import pad_for_detection, scale_for_detection
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import probe_media
from funnyscenes_export.architectures.colbert import Colbert
from funnyscenes_export.architectures.line_classifier import LineClassifier
from funnyscenes_export.checkpoints import save_tensors
from funnyscenes_export.convert import to_onnx
from funnyscenes_export.quantize import measure_ranges
from funnyscenes_export.spec import ExportSpec, Inputs
from funnyscenes_export.training.audio_clips import load_clips
from funnyscenes_export.training.footage import STILL_SUFFIXES, load_footage
from funnyscenes_export.training.humor import make_sampler
from funnyscenes_export.training.mixes import Mixer
from funnyscenes_export.training.splices import plan_edits, render
from funnyscenes_export.training.text_batches import load_corpora

BATCH_COUNT = 32
# A fine-tuned text encoder is more sensitive to quantization noise than the other models.
MAX_NOISE_RATIO, MAX_TEXT_NOISE_RATIO = 2e-3, 5e-4

log = logging.getLogger(__name__)


def calibrate(spec: ExportSpec, data: Sequence[Path], output_directory: Path) -> Path:
    iter_batches = {
        "shots": _iter_splices,
        "shot_picture": _iter_stills,
        "subjects": _iter_detector_images,
        "sound_encoder": _iter_mixes,
        "speech_encoder": _iter_mixes,
        "humor": _iter_chunks,
        "multilingual_humor": _iter_chunks,
    }[spec.name]
    batches = islice(iter_batches(spec, data, np.random.default_rng(0)), BATCH_COUNT)
    max_noise_ratio = MAX_TEXT_NOISE_RATIO if spec.tokenizer else MAX_NOISE_RATIO
    ranges = measure_ranges(to_onnx(spec.model(), spec.example_inputs()), batches, max_noise_ratio)
    path = output_directory / f"{spec.name}.ranges.safetensors"
    tensors = {site_index: torch.from_numpy(values) for site_index, values in ranges.items()}
    save_tensors(tensors, path, {"source": spec.source})
    log.info("%s: %d activations calibrated for int8", path, len(ranges))
    return path


def _iter_splices(
    _: ExportSpec, files: Sequence[Path], rng: np.random.Generator
) -> Iterator[Inputs]:
    footage = load_footage(files, 50, rng)
    torch.manual_seed(0)
    while True:
        plan = {key: torch.from_numpy(array) for key, array in plan_edits(footage, 1, rng).items()}
        yield {"frames": render(torch.from_numpy(footage.frames), plan).contiguous().numpy()}


def _iter_stills(
    _: ExportSpec, files: Sequence[Path], rng: np.random.Generator
) -> Iterator[Inputs]:
    shots = []
    for path in files:
        if path.suffix.lower() not in STILL_SUFFIXES:
            frames = islice(read_frames(probe_media(path), DamageLog()), 0, 20_000, 12)
            stills = np.stack([frame.centre_square(STILL_SIDE) for frame in frames])
            shots += np.split(stills, range(STILLS_PER_SHOT, len(stills) + 1, STILLS_PER_SHOT))[:-1]
    for shot in rng.permutation(len(shots)):
        yield {"stills": shots[shot][np.newaxis]}


def _iter_detector_images(
    _: ExportSpec, files: Sequence[Path], rng: np.random.Generator
) -> Iterator[Inputs]:
    images = [
        pad_for_detection(scale_for_detection(frame))
        for path in files
        for frame in islice(read_frames(probe_media(path), DamageLog()), 120, 4000, 240)
    ]
    for index in rng.permutation(len(images)):
        yield {"images": images[index][np.newaxis]}


def _iter_mixes(
    _: ExportSpec, directories: Sequence[Path], rng: np.random.Generator
) -> Iterator[Inputs]:
    mixer = Mixer([clip for directory in directories for clip in load_clips(directory, "train")])
    while True:
        yield {"samples": mixer.draw_mix(150, rng)[0][np.newaxis]}


def _iter_chunks(
    spec: ExportSpec, directories: Sequence[Path], rng: np.random.Generator
) -> Iterator[Inputs]:
    assert spec.tokenizer
    is_colbert = spec.options()["chunk_lines"] == Colbert.chunk_lines
    model = Colbert if is_colbert else LineClassifier
    sampler = make_sampler(load_corpora(directories), spec.tokenizer(), model, batch_size=4)
    for step in count():
        yield from sampler(np.random.default_rng([0, step]))
