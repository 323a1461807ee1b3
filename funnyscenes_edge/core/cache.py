"""The interface of a title's stage cache."""

from typing import Any, cast


class StageCache:
    """An in-memory cache. `key` is a digest of everything that the stage's output depends on."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Any] = {}

    def read[T](self, stage: str, key: str, kind: type[T]) -> T | None:
        return cast(T | None, self._entries.get((stage, key)))

    def write(self, stage: str, key: str, value: object) -> None:
        self._entries[stage, key] = value
