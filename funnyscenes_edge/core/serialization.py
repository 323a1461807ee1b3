"""JSON serialization: UTF-8, with floats rounded to 6 decimal places."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from pathlib import PurePath
from typing import Any

import msgspec
import numpy as np

from funnyscenes_edge.core.paths import parse_path


def to_json(value: Any, indent: int | None = None) -> bytes:
    text = json.dumps(to_builtins(value), ensure_ascii=False, allow_nan=False, indent=indent)
    # Surrogates in undecodable file names become JSON escapes, which round-trip in Python.
    return text.encode(errors="backslashreplace")


def to_builtins(value: Any) -> Any:
    """Convert to JSON types. A dataclass field is omitted if it and its default are both None."""
    if isinstance(value, float | np.floating):
        return round(float(value), 6)
    if isinstance(value, str | int | None):
        return value
    if is_dataclass(value):
        return {
            field.name: to_builtins(item)
            for field in fields(value)
            if (item := getattr(value, field.name)) is not None or field.default is not None
        }
    if isinstance(value, Mapping):
        return {key: to_builtins(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [to_builtins(item) for item in value]
    if isinstance(value, Fraction):
        return f"{value.numerator}/{value.denominator}"
    return str(value) if isinstance(value, PurePath) else value


def from_builtins[T](document: Any, target_type: type[T]) -> T:
    """The inverse of `to_builtins`. Raises `ValueError` if `document` does not match the type."""
    return msgspec.convert(document, target_type, dec_hook=_decode_value)


def _decode_value(field_type: type, value: Any) -> Any:
    return parse_path(value) if field_type is PurePath else field_type(value)


def compute_digest(*values: Any) -> str:
    return hashlib.sha256(to_json(values)).hexdigest()[:20]
