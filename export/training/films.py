"""Loads labelled films from files of shot features."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from funnyscenes_edge.core.arrays import Array
from funnyscenes_export.errors import DataError

EMBEDDING_KEYS = ("embedding", "vgg19", "cnn1024")
_DEFAULT_FRAME_RATE = 25.0


@dataclass(frozen=True)
class Film:
    name: str
    features: dict[str, Array]
    """`picture`, `hues` and `seconds` for each shot, and `text` where the file has it."""
    opens_scene: Array
    """For each shot, the fraction of annotators who label it as a scene start."""
    views: Array
    """[shots, views, width]: each shot's original embedding, then its augmented ones."""
    sources: dict[str, str]
    """The encoder sources of `picture` and `text`, if the file records them."""

    @property
    def scene_indices(self) -> Array:
        return np.cumsum(self.opens_scene >= 0.5) - 1


def load_films(directory: Path, held_out: Collection[str] = ()) -> tuple[list[Film], list[Film]]:
    """Return (training films, held-out films). A file yields one film per embedding type, and is
    skipped if it has no `hue` array."""
    films = []
    for path in sorted(directory.rglob("*.npz")):
        data = dict(np.load(path))
        labels = np.atleast_2d(data.get("opens_scene_by_annotator", data["opens_scene"]))
        seconds = (np.diff(data["shots"], axis=1)[:, 0] + 1) / data.get("fps", _DEFAULT_FRAME_RATE)
        sources = {
            key.removesuffix("_source"): str(data[key]) for key in data if key.endswith("_source")
        }
        for picture in (
            data[embedding_key]
            for embedding_key in EMBEDDING_KEYS
            if embedding_key in data and "hue" in data
        ):
            arrays = {
                "picture": picture,
                "hues": data["hue"],
                "seconds": seconds,
                "text": data.get("text"),
            }
            features = {
                key: array.astype(np.float32) for key, array in arrays.items() if array is not None
            }
            original = features["picture"][:, np.newaxis]
            views = np.concatenate([original, data.get("views", original[:, :0])], axis=1)
            scene_starts = labels.mean(axis=0, dtype=np.float32)
            films.append(Film(path.name.partition(".")[0], features, scene_starts, views, sources))
    if not (training := [film for film in films if film.name not in held_out]):
        raise DataError(f"{directory} contains no shot features for training")
    return training, [film for film in films if film.name in held_out]
