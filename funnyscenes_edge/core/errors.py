"""Exception types. Their messages are shown to the user."""

from funnyscenes_edge.core.logs import write_traceback


class FunnyScenesError(Exception):
    """Base of every error that this package raises on purpose."""


class MediaError(FunnyScenesError):
    """A media or subtitle file cannot be read."""


class NoVideoError(MediaError):
    """The file is readable, but is not a video."""

    def __str__(self) -> str:
        return "the file has audio but no video"


class SeekError(MediaError):
    """A video range cannot be decoded by seeking, so the whole stream must be decoded."""


class InputError(FunnyScenesError):
    """A file of labels, ratings or settings cannot be parsed."""


class PackError(FunnyScenesError):
    """The model pack is missing, damaged or inconsistent."""


class DeviceError(FunnyScenesError):
    """The requested device or engine is unavailable."""


class VerificationError(DeviceError):
    """A device is installed, but does not reproduce the pack's reference outputs."""


class InferenceError(FunnyScenesError):
    """A graph failed while running."""


class DeviceMemoryError(InferenceError):
    """A graph failed because its device ran out of memory."""


class StoreError(FunnyScenesError):
    """A result cannot be read or written."""


class FarmError(FunnyScenesError):
    """The farm cannot be set up or reached."""


def describe_error(error: Exception) -> str:
    """Return the message for `error`. The traceback of an unexpected one goes to a log file."""
    if isinstance(error, FunnyScenesError | OSError):
        return str(error)
    try:
        return f"internal error: {error!r}; the traceback is in {write_traceback(error)}"
    except OSError as log_error:
        return f"internal error: {error!r}; the traceback could not be saved: {log_error}"
