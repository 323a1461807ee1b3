"""Resources bundled with a frozen executable: the pack, notices and large libraries.

The one-folder build stores them in directories. The one-file build stores them in an appended ZIP
archive, because the bootloader extracts its own archive at every start.
"""

import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.resources.abc import Traversable
from pathlib import Path

PACK_DIRECTORY = "pack"
NOTICES = "THIRD-PARTY-NOTICES.txt"


def get_bundled_pack() -> Traversable:
    executable = Path(sys.executable)
    root = zipfile.Path(executable) if zipfile.is_zipfile(executable) else executable.parent
    return root / PACK_DIRECTORY


def unpack_libraries() -> None:
    """Extract the large libraries to the bootloader's temporary directory, in parallel. This is
    deferred until a command needs them, so `--version` and `--help` start quickly."""
    if not zipfile.is_zipfile(sys.executable):
        return
    directory = Path(vars(sys)["_MEIPASS"])

    def extract_member(name: str) -> None:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        Path(archive.extract(name, directory)).chmod(0o700)

    with zipfile.ZipFile(sys.executable) as archive, ThreadPoolExecutor() as pool:
        names = [name for name in archive.namelist() if not name.startswith(f"{PACK_DIRECTORY}/")]
        list(pool.map(extract_member, names))
