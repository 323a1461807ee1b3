"""Sets up a fresh clone in a virtual environment (.venv).

python quickstart.py [PATH...]    install, build the model pack, and scan PATH or a sample
python quickstart.py --test       install, and run the tests; further arguments go to pytest
python quickstart.py --freeze     install, and build the executable; further arguments go to
                                  build.spec
python quickstart.py --windows    the same for Windows; on Linux it runs under Wine

Started with another version of Python, it looks for the one in .python-version.
"""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
VENV_DIRECTORY = ROOT / ".venv"
SCRIPTS_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")


def list_python_commands() -> Iterator[list[str]]:
    """Yield the commands that may start Python `PYTHON_VERSION`."""
    yield [str(SCRIPTS_DIRECTORY / "python")]
    yield ["py", f"-{PYTHON_VERSION}"]
    for directory in os.get_exec_path():
        yield [str(Path(directory, f"python{PYTHON_VERSION}"))]
    # A pyenv shim fails while another version is selected.
    pyenv_root = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    for path in pyenv_root.glob(f"versions/{PYTHON_VERSION}.*/bin/python"):
        yield [str(path)]


def find_python() -> list[str]:
    probe = f"import sys; sys.exit(not sys.version.startswith('{PYTHON_VERSION}.'))"
    for command in list_python_commands():
        if shutil.which(command[0]):
            completed = subprocess.run([*command, "-c", probe], capture_output=True)
            if completed.returncode == 0:
                return command
    sys.exit(
        f"Python {PYTHON_VERSION} was not found. It is the newest that ONNX Runtime is built for: "
        "install it beside this one, from https://www.python.org/downloads/, and run this again."
    )


def run_program(
    program: str, *arguments: str | Path, working_directory: Path | None = None
) -> None:
    if exit_code := subprocess.call(
        [SCRIPTS_DIRECTORY / program, *arguments], cwd=working_directory
    ):
        sys.exit(exit_code)


def run_module(module: str, *arguments: str | Path) -> None:
    run_program("python", "-m", module, *arguments, working_directory=ROOT)


def install_extras(extras: str) -> None:
    """Skipped if `extras` are already installed from the current pyproject.toml."""
    stamp_path = VENV_DIRECTORY / f"{extras}.installed"
    pyproject = (ROOT / "pyproject.toml").read_bytes()
    if stamp_path.exists() and stamp_path.read_bytes() == pyproject:
        return
    print(f"Installing into {VENV_DIRECTORY}", file=sys.stderr)
    if Path(sys.prefix) != VENV_DIRECTORY:  # Windows cannot overwrite the running interpreter
        venv.create(VENV_DIRECTORY, with_pip=True, symlinks=os.name != "nt")
    run_module("pip", "install", "--quiet", "--editable", f".[{extras}]")
    stamp_path.write_bytes(pyproject)


def main(arguments: list[str]) -> None:
    if not sys.version.startswith(f"{PYTHON_VERSION}."):
        sys.exit(subprocess.call([*find_python(), __file__, *arguments]))
    if arguments[:1] == ["--test"]:
        # OpenTimelineIO is compiled, and would otherwise be built for the first Python on PATH.
        os.environ["CMAKE_ARGS"] = "-DPYBIND11_FINDPYTHON=ON"
        install_extras("cpu,export,freeze,dev")
        run_module("pytest", *arguments[1:])
    elif arguments[:1] in (["--freeze"], ["--windows"]):
        install_extras("cpu,export,freeze")
        if arguments[0] == "--windows" and os.name != "nt":
            run_module("funnyscenes_export.wine", *arguments[1:])
        else:
            run_module("PyInstaller", "--noconfirm", "build.spec", "--", *arguments[1:])
    else:
        install_extras("cpu,export")
        run_program("funnyscenes-export", "pack")
        if not arguments:
            arguments = [str(ROOT / "build" / "sample")]
            run_program("funnyscenes-export", "sample", *arguments)
        run_program("funnyscenes-edge", "scan", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
