"""Toolchain exceptions."""

from funnyscenes_edge.core.errors import FunnyScenesError


class CheckpointError(FunnyScenesError):
    """A model file is missing, corrupt, or has unexpected contents."""


class ParityError(FunnyScenesError):
    """An exported graph's outputs differ from its PyTorch model's."""


class DataError(FunnyScenesError):
    """The training data is invalid or insufficient."""
