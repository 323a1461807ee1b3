"""Resolves model files: the checkpoint directory first, then bundled weights or the hub."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from funnyscenes_export import hub, published
from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.errors import CheckpointError

BUNDLED_LICENCE = "Apache-2.0; see its model card for the terms of its training data"
CHECKPOINT_NAMES = (
    "shots",
    "dino_head",
    "boundary",
    "sound",
    "laughter",
    "distress",
    "humor",
    "multilingual_humor",
    "punchline",
)
MODEL_SUFFIXES = frozenset({".pth", ".pt", ".tar", ".safetensors", ".h5", ".ckpt"})
_BUNDLED_WEIGHTS_DIRECTORY = Path(str(files("funnyscenes_export.weights")))


@dataclass(frozen=True)
class ModelFiles:
    checkpoints: Path | None = None

    def get_hub_directory(self, model: hub.HubModel) -> Path:
        return model.get_directory(self.checkpoints)

    def find(self, name: str) -> Path | None:
        matches = sorted(self.checkpoints.rglob(name)) if self.checkpoints else []
        if len(matches) > 1:
            raise CheckpointError(f"{name} is ambiguous: found {matches[0]} and {matches[1]}")
        return matches[0] if matches else None

    def get_checkpoint(self, name: str) -> Checkpoint:
        file_name = f"{name}.safetensors"
        return Checkpoint(self.find(file_name) or _BUNDLED_WEIGHTS_DIRECTORY / file_name)

    def find_ranges(self, graph: str, source: str) -> Path | None:
        """Return the ranges file that was calibrated for `source`, if any."""
        file_name = f"{graph}.ranges.safetensors"
        paths = [
            path
            for path in (self.find(file_name), _BUNDLED_WEIGHTS_DIRECTORY / file_name)
            if path and path.exists()
        ]
        return next(
            (path for path in paths if Checkpoint(path).notes.get("source") == source), None
        )

    def validate_checkpoint_names(self) -> None:
        """Reject unrecognized model files, which would otherwise be silently ignored."""
        if self.checkpoints is None:
            return
        known_names = {published.TRANSNET_FILE, published.GILLICK_FILE, *published.PANNS_FILES}
        known_names |= {f"{name}.safetensors" for name in CHECKPOINT_NAMES}
        hint = f"expected one of: {', '.join(sorted(known_names))}"
        for path in sorted(self.checkpoints.iterdir()):
            if (
                path.suffix in MODEL_SUFFIXES
                and path.name not in known_names
                and ".ranges." not in path.name
            ):
                raise CheckpointError(f"{path} has an unrecognized file name; {hint}")
        if not any(path.suffix in MODEL_SUFFIXES for path in self.checkpoints.rglob("*")):
            raise CheckpointError(f"{self.checkpoints} contains no checkpoint; {hint}")
