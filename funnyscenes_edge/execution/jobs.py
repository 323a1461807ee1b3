"""The request and response types of a worker."""

from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from funnyscenes_edge.core.paths import map_path, parse_path
from funnyscenes_edge.core.results import InputDigests, TitleResult
from funnyscenes_edge.core.settings import Delivery, Settings
from funnyscenes_edge.storage.discovery import DiscoveredTitle
from funnyscenes_edge.storage.failures import Failure


@dataclass(frozen=True)
class Outcome:
    """The outcome for one file: a `result`, an `error`, or the reason it was `skipped`."""

    path: Path
    result: TitleResult | None = None
    result_path: Path | None = None
    error: str | None = None
    skipped: str | None = None
    unchanged: bool = False
    """Whether the stored result was current, so that no analysis ran."""
    is_output_error: bool = False
    """Whether `error` is a failure to write, such as a full disk, and no fault of the file."""

    def to_failure(self, source: Path) -> Failure:
        """For an outcome without a `result`. `source` is the absolute form of `path`."""
        return Failure(
            source, "failed" if self.error else "skipped", self.error or str(self.skipped)
        )


@dataclass(frozen=True)
class Job:
    """Its paths are the client's, so on a farm they may be `PurePath`s of another system."""

    title: DiscoveredTitle
    output_directory: Path
    settings: Settings
    delivery: Delivery
    inputs: InputDigests
    path_maps: tuple[tuple[str, str], ...] = ()
    """Maps the directories in the job to this machine's mount points."""

    def map_path(self, path: PurePath | str) -> PurePath:
        return map_path(path, self.path_maps)

    def map_settings(self) -> Settings:
        """Return `settings` with the subtitle file and the skipped titles at their local paths."""

        def map_text(text: str) -> str:
            mapped = self.map_path(text)
            return text if mapped == parse_path(text) else str(mapped)

        tracks, skips = self.settings.tracks, self.settings.skip_ranges
        return replace(
            self.settings,
            tracks=replace(tracks, subtitles=map_text(tracks.subtitles)),
            skip_ranges=tuple(replace(skip, title=map_text(skip.title)) for skip in skips),
        )
