"""The licence notices of the models and of the third-party packages."""

import json
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_DISTRIBUTION_NAME = "funnyscenes-edge"
_ENGINE_EXTRAS = "cpu", "gpu"
_LICENCE_NAMES = ("licen", "copying", "notice", "third-party-programs")
_SEPARATOR = f"\n\n{'=' * 80}\n\n"
_PREFACE = """\
funnyscenes-edge is under the Apache License 2.0, and uses the software below.

PyAV bundles FFmpeg together with x264 and x265, which are under the GNU General Public License.
A copy of this program that contains them may therefore be passed on only under the terms of the
GPL, version 3 (https://www.gnu.org/licenses/gpl-3.0.txt), with the source of those libraries
(https://github.com/PyAV-Org/pyav-ffmpeg) and of this program.
"""


def format_notices(model_licences: Iterable[str], software_notices: str) -> str:
    return _SEPARATOR.join([_PREFACE, "\n  ".join(["Models", *model_licences]), software_notices])


def collect_installed_notices() -> str:
    """Return the notices of the installed packages that the runtime depends on."""
    return _describe_packages(_list_dependencies())


def collect_bundled_notices(bundled_files: Iterable[str | None]) -> str:
    """Return the notices of the packages that own any of `bundled_files`."""
    # Resolving each of many thousand files is slow.
    resolve_directory: Callable[[Path], Path] = cache(Path.resolve)

    def resolve_path(path: Path) -> Path:
        return resolve_directory(path.parent) / path.name

    bundled = {resolve_path(Path(file)) for file in bundled_files if file}
    packages = [
        package
        for package in metadata.distributions()
        if any(resolve_path(file) in bundled for file in _list_files(package))
    ]
    return _SEPARATOR.join([_describe_packages(packages), *_describe_conda_packages(bundled)])


def _describe_packages(packages: Iterable[metadata.Distribution]) -> str:
    sections: list[str] = []
    for directory in (sysconfig.get_path("stdlib"), sys.base_prefix):
        sections += map(_read_text, Path(directory).glob("LICENSE*.txt"))
    for package in sorted(packages, key=lambda package: package.name.lower()):
        expressions = package.metadata.get_all("License-Expression") or []
        texts = [
            _read_text(file)
            for file in _list_files(package)
            if any(word in file.name.lower() for word in _LICENCE_NAMES)
            and file.suffix not in {".py", ".pyc"}
        ]
        sections.append("\n\n".join([f"{package.name} {package.version}", *expressions, *texts]))
    return _SEPARATOR.join(sections)


def _list_dependencies() -> list[metadata.Distribution]:
    packages: dict[str, metadata.Distribution] = {}
    pending = [(_DISTRIBUTION_NAME, extra) for extra in _ENGINE_EXTRAS]
    visited = set(pending)
    while pending:
        name, extra = pending.pop()
        if not (package := next(iter(metadata.distributions(name=name)), None)):
            continue  # only one of the engine extras is installed
        packages[package.name] = package
        required = {
            (requirement.name, required_extra)
            for requirement in map(Requirement, package.requires or [])
            if not requirement.marker or requirement.marker.evaluate({"extra": extra})
            for required_extra in requirement.extras or [""]
        }
        pending += required - visited
        visited |= required
    return list(packages.values())


def _describe_conda_packages(bundled_files: Collection[Path]) -> Iterator[str]:
    """A Python from conda-forge has OpenSSL, SQLite and its other libraries as packages."""
    prefix = Path(sys.base_prefix).resolve()
    for path in sorted(prefix.glob("conda-meta/*.json")):
        record = json.loads(path.read_bytes())
        if any(prefix / name in bundled_files for name in record["files"]):
            files = Path(record["extracted_package_dir"]).glob("info/licenses/**/*")
            texts = [
                _read_text(file)
                for file in sorted(files)
                if file.suffix.lower() != ".rtf" and file.is_file()
            ]
            yield "\n\n".join([f"{record['name']} {record['version']}", record["license"], *texts])


def _list_files(package: metadata.Distribution) -> list[Path]:
    return [Path(str(file.locate())) for file in package.files or []]


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
