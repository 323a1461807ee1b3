import json
import shutil

import pytest

from funnyscenes_edge.inference.pack import MANIFEST

SMALL_GRAPHS = "shots", "boundary", "sound_encoder", "sound_head", "speech_cache"


@pytest.fixture
def small_pack(pack_directory, tmp_path):
    """Return a function that copies the pack without its large graphs, so that verifying it is
    quick. Its `edit(graphs, directory)` may change the manifest's entries and the files."""

    def create(edit=lambda graphs, directory: None):
        manifest = json.loads((pack_directory / MANIFEST).read_bytes())
        graphs = {name: manifest["graphs"][name] for name in SMALL_GRAPHS}
        slots = {slot: sorted(graphs.keys() & names) for slot, names in manifest["slots"].items()}
        (directory := tmp_path / "pack").mkdir()
        for entry in graphs.values():
            for file in entry["files"].values():
                shutil.copy(pack_directory / file["name"], directory)
        edit(graphs, directory)
        (directory / MANIFEST).write_text(json.dumps(manifest | {"graphs": graphs, "slots": slots}))
        return directory

    return create
