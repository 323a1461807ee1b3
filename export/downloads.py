"""Downloads published checkpoints from their official URLs and verifies their hashes."""

import shutil
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path

from huggingface_hub import snapshot_download

from funnyscenes_export.errors import CheckpointError
from funnyscenes_export.hub import compute_sha256
from funnyscenes_export.published import (
    BLIP2_DIRECTORY,
    GILLICK_FILE,
    GILLICK_GIT_BLOB,
    PANNS_SHA256,
    compute_git_blob_hash,
)

_TIMEOUT_SECONDS = 60
_TRANSNET_URL = "https://media.githubusercontent.com/media/soCzech/TransNetV2/master/inference"
_GILLICK_URL = "https://raw.githubusercontent.com/jrgillick/laughter-detection/master/checkpoints"
_PANNS_URL = "https://zenodo.org/records/3987831/files"


@dataclass(frozen=True)
class Download:
    name: str
    url: str
    digest: str
    compute_hash: Callable[[Path], str] = compute_sha256

    def fetch(self, directory: Path) -> None:
        path = directory / self.name
        if path.exists() and self.compute_hash(path) == self.digest:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        temp_path = path.with_name(f"{path.name}.unfinished")
        try:
            with (
                urllib.request.urlopen(self.url, timeout=_TIMEOUT_SECONDS) as response,
                temp_path.open("wb") as file,
            ):
                shutil.copyfileobj(response, file)
            if self.compute_hash(temp_path) != self.digest:
                raise CheckpointError(
                    f"{self.url} failed verification: expected hash {self.digest}"
                )
            temp_path.replace(path)
        except (OSError, HTTPException) as error:
            raise CheckpointError(f"{self.url} could not be downloaded: {error}") from error
        finally:
            temp_path.unlink(missing_ok=True)


def _fetch_all(downloads: Sequence[Download], directory: Path) -> None:
    for download in downloads:
        download.fetch(directory)


def _fetch_blip2(directory: Path) -> None:
    repository = f"Salesforce/{BLIP2_DIRECTORY}"
    try:
        snapshot_directory = snapshot_download(
            repository, allow_patterns=["*.json", "*.safetensors"]
        )
    except Exception as error:  # the hub client propagates its HTTP library's errors
        raise CheckpointError(
            f"{repository} could not be downloaded: {str(error).splitlines()[0]}"
        ) from error
    shutil.copytree(snapshot_directory, directory / BLIP2_DIRECTORY, dirs_exist_ok=True)


def _make_fetcher(base_url: str, hashes: Mapping[str, str]) -> Callable[[Path], None]:
    downloads = [Download(name, f"{base_url}/{name}", digest) for name, digest in hashes.items()]
    return partial(_fetch_all, downloads)


def _make_panns_fetcher(name: str) -> Callable[[Path], None]:
    return _make_fetcher(_PANNS_URL, {name: PANNS_SHA256[name]})


FETCHERS: Mapping[str, Callable[[Path], None]] = {
    "transnetv2": _make_fetcher(
        _TRANSNET_URL,
        {
            "transnetv2-weights/saved_model.pb": (
                "8ac2a52c5719690d512805b6eaf5ce12097c1d8860b3d9de245dcbbc3100f554"
            ),
            "transnetv2-weights/variables/variables.index": (
                "8b99e28b4ad11372d9a1ad9703298c2e370df14859da4245fdbe818e92dd403f"
            ),
            "transnetv2-weights/variables/variables.data-00000-of-00001": (
                "b8c9dc3eb807583e6215cabee9ca61737b3eb1bceff68418b43bf71459669367"
            ),
        },
    ),
    "gillick": Download(
        GILLICK_FILE,
        f"{_GILLICK_URL}/in_use/resnet_with_augmentation/{GILLICK_FILE}",
        GILLICK_GIT_BLOB,
        lambda path: compute_git_blob_hash(path.read_bytes()),
    ).fetch,
    "panns": _make_panns_fetcher("Cnn14_DecisionLevelMax_mAP=0.385.pth"),
    "panns-16k": _make_panns_fetcher("Cnn14_16k_mAP=0.438.pth"),
    "panns-mobilenet": _make_panns_fetcher("MobileNetV1_mAP=0.389.pth"),
    "blip2": _fetch_blip2,
}
