import os
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from constants import ANOTHER_SKETCH, AWKWARD_NAME, CUTS, MARKUP, PROGRAM, SHARED
from filelock import FileLock
from hypothesis import settings
from media_files import RATE, funny_title, numbered, sketch_cues, write_media
from scripted_library import DURATION, FRAME_RATE, ScriptedLibrary

from funnyscenes_edge import Scanner, Settings
from funnyscenes_edge.cli import main
from funnyscenes_edge.inference.models import Models
from funnyscenes_export.sample import write_sample

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Side by side, one process checks parity, which needs no pack, while another builds it.
    The longest files start next, so that neither runs alone at the end."""
    order = {"test_parity.py": 0, "test_windows.py": 1, "test_distribution.py": 2}
    items.sort(key=lambda item: order.get(item.path.name, len(order)))


@pytest.fixture(scope="session")
def pack_directory(tmp_path_factory):
    """The default pack. Its graphs are cached per user, so only the first build is slow.
    $FUNNYSCENES_TEST_PACK names one that is already built."""
    if built := os.environ.get("FUNNYSCENES_TEST_PACK"):
        return Path(built)
    folder = tmp_path_factory.mktemp("pack")
    toolchain = Path(sys.executable).with_name("funnyscenes-export")
    with FileLock(tmp_path_factory.getbasetemp().parent / "pack.lock"):
        subprocess.run([toolchain, "pack", "--out", folder, "--precision", "int8"], check=True)
    return folder


@pytest.fixture(scope="session")
def models(pack_directory):
    return Models.open(pack_directory, "cpu")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the research data is not beside this checkout, in ../shared")
    return SHARED


@pytest.fixture
def cli(pack_directory):
    def invoke(*arguments):
        environment = {"FUNNYSCENES_MODELS": str(pack_directory)}
        return CliRunner().invoke(
            main, list(map(str, arguments)), env=environment, catch_exceptions=False
        )

    return invoke


@pytest.fixture
def start(pack_directory):
    """Starts the program as a process of its own, which is ended with the test."""
    started = []

    def popen(*arguments, program=PROGRAM, **options):
        environment = {**os.environ, "FUNNYSCENES_MODELS": str(pack_directory)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen([program, *map(str, arguments)], env=environment, **pipes | options)
        )
        return started[-1]

    yield popen
    for process in started:
        process.terminate()
        try:
            process.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            process.kill()


@pytest.fixture(scope="session")
def scanned(pack_directory, tmp_path_factory):
    """The results of a small library: two titles with scenes, one of which has a rejected one."""
    library, out = (tmp_path_factory.mktemp(name) for name in ("library", "results"))
    cues = [*sketch_cues(), *sketch_cues(31, ANOTHER_SKETCH), (40.5, 41, "[woman screaming]")]
    funny_title(library / "a.mp4", 52, CUTS, cues)
    funny_title(
        library / AWKWARD_NAME, cuts=[200], cues=sketch_cues(lines=[*ANOTHER_SKETCH, MARKUP])
    )
    with Scanner(Settings(max_length=28), models=pack_directory) as scanner:
        assert all(outcome.result.scenes for outcome in scanner.scan(library, out))
    return out


@pytest.fixture
def results(scanned, tmp_path):
    return shutil.copytree(scanned, tmp_path / "results")


@pytest.fixture
def run_python(pack_directory):
    """Runs code in a new interpreter, for what must be set before the engines are imported."""

    def run(*arguments, **variables):
        environment = {**os.environ, "FUNNYSCENES_MODELS": str(pack_directory), **variables}
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def scripted_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("scripted") / "video.mp4"
    silence = np.zeros(DURATION * RATE, np.float32)
    return write_media(
        path, numbered(DURATION * FRAME_RATE), silence, Fraction(FRAME_RATE)
    ).read_bytes()


@pytest.fixture
def library(scripted_video, pack_directory, cli, tmp_path, monkeypatch):
    library = ScriptedLibrary(tmp_path, scripted_video, pack_directory, cli)
    monkeypatch.setattr("funnyscenes_edge.execution.scan_job.scan_title", library.scan_title)
    monkeypatch.setattr("funnyscenes_edge.execution.scan_job.embed_passages", lambda text, _: text)
    return library
