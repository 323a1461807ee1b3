import ntpath
import os
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funnyscenes_edge.core.atomic_files import sanitize_filename
from funnyscenes_edge.core.paths import map_path, to_file_url
from funnyscenes_edge.core.serialization import from_builtins, to_builtins


@pytest.mark.parametrize(
    ("path", "maps", "expected"),
    [
        ("/media/lib/a.mov", [("/media/lib/", "Z:")], PureWindowsPath("Z:/a.mov")),
        ("/media/library/a.mov", [("/media/lib", "/x")], PurePosixPath("/media/library/a.mov")),
        ("/m/l/a.mov", [("/m", "/x"), ("/m/l", "/Volumes/L")], PurePosixPath("/Volumes/L/a.mov")),
        ("z:\\Lib\\s1\\a.mov", [("Z:\\lib", "/mnt")], PurePosixPath("/mnt/s1/a.mov")),
    ],
)
def test_paths_are_mapped_by_whole_components(path, maps, expected):
    assert map_path(path, maps) == expected


def test_a_share_has_its_server_in_its_url():
    assert (
        to_file_url(map_path("/m/a #1.mov", [("/m", "\\\\nas\\lib")]))
        == "file://nas/lib/a%20%231.mov"
    )


@given(st.text(min_size=1) | st.sampled_from(["CON", "nul.mp4", "a."]))
def test_names_are_safe_on_windows(name):
    safe = sanitize_filename(name)
    assert PureWindowsPath(safe).name == safe
    assert not ntpath.isreserved(safe)
    assert not safe.endswith((".", " "))


@pytest.mark.parametrize("text", ["/media/a\\b.mov", "Z:\\lib\\a.mov", "\\\\nas\\lib\\a.mov"])
def test_stored_path_keeps_the_form_of_its_system(text):
    path = from_builtins(text, PurePath)
    assert to_builtins(path) == text
    assert path.name in ("a.mov", "a\\b.mov")
    assert isinstance(path, Path) == (text.startswith("/") == (os.name == "posix"))
