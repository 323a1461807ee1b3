"""Builds the Windows executable on Linux, by running `build.spec` in a Windows Python under Wine.

In a clone:  python -m funnyscenes_export.wine [--models DIR] [--one-folder]
"""

import os
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import click

from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_export.freezing import prepare_pack

ROOT = Path(__file__).resolve().parents[1]
_LINKER = "x86_64-w64-mingw32-ld"
_PROGRAMS = {
    "wine": "Debian's wine and wine64",
    _LINKER: "Debian's binutils-mingw-w64-x86-64",
    "micromamba": "conda-forge's micromamba",
}
# pip evaluates environment markers for the host, even with --platform.
_WINDOWS_ONLY_REQUIREMENTS = "colorama", "pefile", "pywin32-ctypes"
_SOURCE_ONLY_REQUIREMENTS = ("font-roboto",)
# Prefer Microsoft's C runtime to Wine's, which lacks functions that NumPy and SciPy call. Disable
# the crash dialog, the Mono and Gecko installers, and the desktop menu entries.
_DLL_OVERRIDES = (
    "ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b;"
    "winedbg.exe,mscoree,mshtml,winemenubuilder.exe=d"
)
_C_RUNTIME = "ucrtbase.dll"
# Wheels written in Rust import `ProcessPrng`, which Wine 8 lacks. This forwards to RtlGenRandom.
_RANDOM_LIBRARY = "bcryptprimitives.dll"
_RANDOM_EXPORTS = f"LIBRARY {_RANDOM_LIBRARY}\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


@dataclass(frozen=True)
class WineEnvironment:
    """A Windows Python with the runtime's dependencies, and the Wine prefix that it runs in."""

    directory: Path = ROOT / "build" / "wine"
    prefix: Path = directory / "prefix"

    @property
    def python(self) -> Path:
        return self.directory / "python" / "python.exe"

    @property
    def variables(self) -> dict[str, str]:
        """The environment for `wine`. It decodes file names in the locale's encoding."""
        inherited = {name: text for name, text in os.environ.items() if "PYTHON" not in name}
        return inherited | {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": _DLL_OVERRIDES,
            "LC_ALL": "C.UTF-8",
        }

    def install(self) -> None:
        """Do nothing if the same requirements are installed already."""
        if missing := [source for name, source in _PROGRAMS.items() if not shutil.which(name)]:
            raise FunnyScenesError(f"a build under Wine requires {', and '.join(missing)}")
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        extras = project["optional-dependencies"]
        requirements = [*project["dependencies"], *extras["cpu"], *extras["freeze"]]
        # The host's versions, so that both systems compute the same results.
        pins = sorted({f"{item.name}=={item.version}" for item in metadata.distributions()})
        stamp = self.directory / f"{compute_digest(ROOT, requirements, pins)}.installed"
        if stamp.exists():
            return
        shutil.rmtree(self.directory, ignore_errors=True)
        self.directory.mkdir(parents=True)
        self._install_python()
        self.create_prefix()
        self._install_packages(requirements, pins)
        stamp.touch()

    def freeze(self, dist_directory: Path, *spec_options: str | Path) -> None:
        self.run_python(
            *("-m", "PyInstaller", "--noconfirm", "--distpath", dist_directory),
            *("--workpath", self.directory / "work", ROOT / "build.spec", "--", *spec_options),
        )

    def run_python(self, *arguments: str | Path) -> None:
        """Output is relayed through a pipe: under Wine 8, Python rejects a file as its stdout."""
        command = ["wine", *map(_to_windows_argument, (self.python, *arguments))]
        # PyInstaller finds conda-forge's OpenSSL, SQLite and libffi through PATH.
        library_directory = _to_windows_argument(self.python.parent / "Library" / "bin")
        with subprocess.Popen(
            command,
            env=self.variables | {"WINEPATH": library_directory},
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            sys.stderr.writelines(process.stdout or [])
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)

    def create_prefix(self) -> None:
        subprocess.run(["wine", "wineboot", "--init"], env=self.variables, check=True)
        system_directory = self.prefix / "drive_c/windows/system32"
        # Windows 10 has it as a system library, and it is loaded before an executable's own copy.
        (system_directory / _C_RUNTIME).unlink()
        shutil.copyfile(self.python.with_name(_C_RUNTIME), system_directory / _C_RUNTIME)
        definition = self.prefix / "random.def"
        definition.write_text(_RANDOM_EXPORTS, "ascii")
        library = system_directory / _RANDOM_LIBRARY
        if not library.exists():
            subprocess.run(
                [_LINKER, "--shared", "--entry=0", "-o", library, definition], check=True
            )

    def _install_python(self) -> None:
        version = (ROOT / ".python-version").read_text("ascii").strip()
        options = (
            "--quiet",
            "--yes",
            "--platform=win-64",
            "--override-channels",
            "-c",
            "conda-forge",
        )
        subprocess.run(
            [
                "micromamba",
                "create",
                *options,
                "-p",
                self.python.parent,
                f"python={version}",
                "pip",
            ],
            check=True,
        )
        # Wine 8 aborts in this module, and `platform` works without it.
        (self.python.parent / "DLLs" / "_wmi.pyd").unlink()

    def _install_packages(self, requirements: list[str], pins: list[str]) -> None:
        site_packages = self.python.parent / "Lib" / "site-packages"
        wheels, constraints = self.directory / "wheels", self.directory / "constraints.txt"
        constraints.write_text("\n".join(pins), "utf-8")
        _run_pip("wheel", "--no-deps", "-c", constraints, "-w", wheels, *_SOURCE_ONLY_REQUIREMENTS)
        _run_pip(
            *("install", "--platform=win_amd64", "--only-binary=:all:", "--no-compile"),
            *("-c", constraints, "--find-links", wheels, "--target", site_packages),
            *requirements,
            *_WINDOWS_ONLY_REQUIREMENTS,
        )
        (site_packages / "funnyscenes_edge").symlink_to(ROOT / "funnyscenes_edge")
        (site_packages / "funnyscenes_export").symlink_to(ROOT / "export")
        self.run_python("-m", "pip", "check")


def _to_windows_argument(argument: str | Path) -> str:
    """Wine maps the root directory to drive Z."""
    return argument if isinstance(argument, str) else f"Z:{argument.absolute()}".replace("/", "\\")


def _run_pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


@click.command()
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="The pack to bundle.")
@click.option("--one-folder", is_flag=True, help="Build a directory, not one file.")
def main(models: Path | None, one_folder: bool) -> None:
    """Build dist/funnyscenes-edge.exe under Wine."""
    environment = WineEnvironment()
    try:
        environment.install()
        pack_directory = Path(str(prepare_pack(models, cuda=False).directory))
        environment.freeze(
            ROOT / "dist", "--models", pack_directory, *["--one-folder"] * one_folder
        )
    except (FunnyScenesError, subprocess.CalledProcessError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
