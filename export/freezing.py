"""Helpers for `build.spec` that bundle the pack and the third-party notices."""

import os
import struct
import subprocess
import sysconfig
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from funnyscenes_edge.core.bundle import NOTICES, PACK_DIRECTORY
from funnyscenes_edge.core.errors import DeviceError, PackError
from funnyscenes_edge.inference.engines import CUDA_PROVIDER, list_onnxruntime_providers
from funnyscenes_edge.inference.pack import MANIFEST, Pack

_COOKIE, _COOKIE_MAGIC = struct.Struct("!8sIIII64s"), b"MEI\x0c\x0b\x0a\x0b\x0e"


def prepare_pack(directory: Path | None, cuda: bool) -> Pack:
    if cuda and CUDA_PROVIDER not in list_onnxruntime_providers():
        raise DeviceError("--cuda requires the [gpu] extra instead of [cpu]")
    precisions = ["int8", "fp16"] if cuda else ["int8"]
    if directory is None:
        directory = Path("build", "pack")
        toolchain = Path(sysconfig.get_path("scripts"), "funnyscenes-export")
        precision_flags = [f"--precision={precision}" for precision in precisions]
        subprocess.run([toolchain, "pack", "--out", directory, *precision_flags], check=True)
    pack = Pack.open(directory)
    if cuda and not pack.has_precision("fp16"):
        raise PackError(f"the pack in {directory} has no fp16 graphs, which --cuda requires")
    return pack


def copy_pack(pack: Pack, program_directory: Path, notices: str) -> None:
    (program_directory / PACK_DIRECTORY).mkdir(exist_ok=True)
    for name, data in _iter_pack_contents(pack, notices):
        (program_directory / PACK_DIRECTORY / name).write_bytes(data)


def append_archive(
    executable: Path, pack: Pack, notices: str, libraries: Mapping[str, str]
) -> None:
    """Append a ZIP archive. The pack is uncompressed, so that it can be read in place."""
    bootloader = executable.read_bytes()
    with zipfile.ZipFile(executable, "a") as archive:
        for name, source in libraries.items():
            archive.writestr(Path(name).as_posix(), Path(source).read_bytes(), zipfile.ZIP_DEFLATED)
        for name, data in _iter_pack_contents(pack, notices):
            archive.writestr(f"{PACK_DIRECTORY}/{name}", data)
        archive.comment = bytes(_COOKIE.size)
    # The bootloader locates its archive by scanning backwards for the cookie, which records the
    # archive's length. A copy of the cookie in the ZIP comment avoids scanning the pack.
    cookie_offset = bootloader.rindex(_COOKIE_MAGIC)
    magic, length, *rest = _COOKIE.unpack_from(bootloader, cookie_offset)
    with executable.open("r+b") as file:
        shift = file.seek(-_COOKIE.size, os.SEEK_END) - cookie_offset
        file.write(_COOKIE.pack(magic, length + shift, *rest))


def _iter_pack_contents(pack: Pack, notices: str) -> Iterator[tuple[str, bytes]]:
    yield NOTICES, notices.encode()
    yield MANIFEST, pack.directory.joinpath(MANIFEST).read_bytes()
    files = {file.name: file for entry in pack.graphs.values() for file in entry.files.values()}
    for name, file in files.items():
        yield name, pack.read(file)
