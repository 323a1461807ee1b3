"""Compares an exported graph with its PyTorch model, on both engines."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax
from torch import nn

from funnyscenes_edge.core.arrays import Array
from funnyscenes_edge.inference.devices import Device
from funnyscenes_edge.inference.engines import GraphFile
from funnyscenes_edge.inference.reference import Reference
from funnyscenes_export.errors import ParityError
from funnyscenes_export.half_precision import run_in_half_precision
from funnyscenes_export.spec import ExportSpec, Inputs

ENGINES = ("onnxruntime", "openvino")
FLOAT_TOLERANCE = 1e-3
MIN_COSINE = 0.99
MIN_AGREEMENT = 0.99
MAX_MEAN_SHIFT = 0.03  # of a probability; detects a graph that is always negative
# Any quantization error can flip a decision at the threshold, so smaller shifts are tolerated.
DECISION_TOLERANCE = 0.05


def check_parity(
    spec: ExportSpec,
    graph: bytes,
    precision: str,
    examples: Sequence[Inputs],
    expected: Sequence[Inputs],
) -> dict[str, dict[str, float]]:
    """Return the parity metrics of each engine, or raise `ParityError`."""
    report = {}
    for engine in ENGINES:
        label = f"{spec.name} ({precision}, {engine})"
        try:
            session = Device("cpu", engine, precision).load(GraphFile(spec.name, lambda: graph))
            actual = [
                session.run({name: inputs[name] for name in session.inputs}) for inputs in examples
            ]
        except Exception as error:  # the engines' errors share no base class
            raise ParityError(f"{label} failed to run: {error}") from error
        report[engine] = _check_outputs(spec, label, precision, expected, actual)
    return report


def check_half_precision(
    spec: ExportSpec, model: nn.Module, examples: Sequence[Inputs], expected: Sequence[Inputs]
) -> dict[str, float]:
    """Return the parity metrics of `model` in float16 arithmetic, or raise `ParityError`."""
    label = f"{spec.name} (fp16, PyTorch)"
    try:
        actual, peaks = zip(
            *(run_in_half_precision(model, inputs) for inputs in examples), strict=True
        )
    except OverflowError as error:
        raise ParityError(f"{label} overflows: {error}") from error
    return _check_outputs(spec, label, "fp16", expected, actual) | {"largest_value": max(peaks)}


def _check_outputs(
    spec: ExportSpec,
    label: str,
    precision: str,
    expected: Sequence[Inputs],
    actual: Sequence[Inputs],
) -> dict[str, float]:
    metrics = compare_outputs(expected, actual, spec.thresholds)
    if not _is_within_tolerance(metrics, precision):
        raise ParityError(f"{label} differs from its PyTorch model: {metrics}")
    reference_error = Reference.create({}, expected[0]).measure_error(actual[0])
    return metrics | {"reference_error": round(reference_error, 6)}


def compare_outputs(
    expected: Sequence[Inputs], actual: Sequence[Inputs], thresholds: Mapping[str, float | None]
) -> dict[str, float]:
    errors, cosines, matches, tolerant_matches, shifts = [], [], [], [], []
    for expected_outputs, actual_outputs in zip(expected, actual, strict=True):
        for name, reference in expected_outputs.items():
            candidate = actual_outputs[name].reshape(reference.shape)
            errors.append(np.abs(candidate - reference).max() / max(1.0, np.abs(reference).max()))
            if name not in thresholds:
                cosines.append(_compute_cosines(reference, candidate).min())
                continue
            is_match, shift = _compare_decisions(reference, candidate, thresholds[name])
            matches += is_match.ravel().tolist()
            tolerant_matches += (is_match | (shift < DECISION_TOLERANCE)).ravel().tolist()
            shifts += shift.ravel().tolist()
    metrics = {"largest_error": np.max(errors)}
    if cosines:
        metrics["lowest_cosine"] = np.min(cosines)
    if matches:
        metrics["agreement"] = np.mean(matches)
        metrics["agreement_but_for_toss_ups"] = np.mean(tolerant_matches)
        metrics["mean_shift"] = np.mean(shifts)
    return {name: round(float(value), 6) for name, value in metrics.items()}


def _is_within_tolerance(metrics: Mapping[str, float], precision: str) -> bool:
    if precision == "fp32":
        return metrics["largest_error"] <= FLOAT_TOLERANCE
    return (
        metrics.get("lowest_cosine", 1) >= MIN_COSINE
        and metrics.get("agreement_but_for_toss_ups", 1) >= MIN_AGREEMENT
        and metrics.get("mean_shift", 0) <= MAX_MEAN_SHIFT
    )


def _compute_cosines(reference: Array, candidate: Array) -> Array:
    a, b = (array.reshape(len(array), -1).astype(np.float64) for array in (reference, candidate))
    cosines: Array = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    return cosines


def _compare_decisions(
    reference: Array, candidate: Array, threshold: float | None
) -> tuple[Array, Array]:
    """Return whether each decision matches, and the absolute change in its probability."""
    if threshold is not None:
        return (reference > threshold) == (candidate > threshold), np.abs(reference - candidate)
    shift = np.abs(softmax(reference, axis=-1) - softmax(candidate, axis=-1)).max(axis=-1)
    return reference.argmax(axis=-1) == candidate.argmax(axis=-1), shift
