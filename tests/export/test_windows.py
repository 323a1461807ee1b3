"""The Windows executable under Wine, in a prefix that has no Python and no drive for `/`."""

import json
import os
import re
import shutil
import subprocess
import time
import urllib.request
import zipfile
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlparse

import av
import numpy as np
import pytest
from constants import ANOTHER_SKETCH, PROGRAM
from media_files import (
    RATE,
    frame_numbers,
    funny_title,
    results_in,
    sketch_cues,
    speak,
    write_media,
    write_subtitles,
)
from scenarios import create_farm, wait_for_stderr, wait_until
from scripted_library import load_all_scenes

from funnyscenes_edge.core.serialization import to_builtins
from funnyscenes_edge.storage.feedback import create_reference
from funnyscenes_export.wine import WineEnvironment

pytestmark = pytest.mark.windows

TITLE = "Zoë's $$ library/Café [1] 笑.mp4"
LIBRARY = Path(TITLE).parent.name
TIMELINE_OPTIONS = "--timeline", "otio,edl,fcpxml,xml,csv"
TIMEOUT_SECONDS = 900


class WindowsMachine:
    """Runs the executable, with `share` mounted as drive M."""

    def __init__(self, directory, executable):
        self.wine, self.share = WineEnvironment(prefix=directory / "prefix"), directory / "share"
        self.wine.create_prefix()
        self.share.mkdir()
        self.drive_c = self.wine.prefix / "drive_c"
        self.executable = Path(shutil.copy(executable, self.drive_c / "funny scènes.exe"))
        (self.wine.prefix / "dosdevices/z:").unlink()
        (self.wine.prefix / "dosdevices/m:").symlink_to(self.share)
        self._processes = []

    def to_windows_path(self, path):
        return str(PureWindowsPath("M:/", path.relative_to(self.share)))

    def start_program(self, *command):
        """A `Path` in `command` is passed as its Windows path."""
        texts = [self.to_windows_path(item) if isinstance(item, Path) else item for item in command]
        variables = self.wine.variables
        variables.pop("FUNNYSCENES_MODELS", None)
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            ["wine", *texts], env=variables, cwd=self.drive_c, encoding="utf-8", **pipes
        )
        self._processes.append(process)
        return process

    def start(self, *arguments):
        return self.start_program(f"C:\\{self.executable.name}", *arguments)

    def run(self, *arguments, exit_code=0):
        process = self.start(*arguments)
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        assert process.returncode == exit_code, stderr
        return subprocess.CompletedProcess(arguments, exit_code, stdout, stderr)

    def kill_processes(self):
        """Kill every process of this prefix."""
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=self.wine.variables)
        while self._processes:
            self._processes.pop().communicate(timeout=TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def build_environment():
    environment = WineEnvironment()
    environment.install()
    return environment


@pytest.fixture(scope="module")
def machine(build_environment, pack_directory, tmp_path_factory):
    """$FUNNYSCENES_TEST_EXE names an executable that is already built, with the same pack."""
    directory = tmp_path_factory.mktemp("windows").resolve()
    if not (executable := os.environ.get("FUNNYSCENES_TEST_EXE")):
        build_environment.freeze(directory / "dist", "--models", pack_directory)
        executable = directory / "dist" / "funnyscenes-edge.exe"
    machine = WindowsMachine(directory, executable)
    yield machine
    machine.kill_processes()
    shutil.rmtree(directory)


@pytest.fixture
def windows(machine):
    yield machine
    machine.kill_processes()


@pytest.fixture
def workspace(machine, request):
    path = machine.share / request.function.__name__.removeprefix("test_")[:24]
    path.mkdir(exist_ok=True)
    return path


@pytest.fixture(scope="module")
def source_library(machine, sample):
    funny_title(machine.share / TITLE, cuts=[200])
    for path in sample.parent.iterdir():
        shutil.copy(path, machine.share / LIBRARY)
    return machine.share / LIBRARY


@pytest.fixture(scope="module")
def windows_results(machine, source_library):
    output_directory = machine.share / "résultats Windows"
    machine.run("scan", source_library, "--out", output_directory, "--clips", *TIMELINE_OPTIONS)
    return output_directory


@pytest.fixture(scope="module")
def linux_results(machine, source_library, pack_directory):
    output_directory = machine.share / "résultats Linux"
    options = "--out", output_directory, "--models", pack_directory, "--clips", *TIMELINE_OPTIONS
    subprocess.run([PROGRAM, "scan", source_library, *options], check=True)
    return output_directory


def read_portable_result(output_directory, name):
    """Return the result without the fields that describe the machine."""
    result = results_in(output_directory)[name]
    del result["inputs"], result["source"]["path"]
    return result


def approximate(value):
    """The systems' builds of the libraries may round floating-point numbers differently."""
    if isinstance(value, dict):
        return {key: approximate(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(approximate, value))
    return pytest.approx(value, abs=1e-3) if isinstance(value, float) else value


def send_request(url, body=None):
    data = body and json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
        return response.read()


def keep_scene_in_review(server, output_directory):
    """Load the scene's poster and preview from `server`, keep the scene, and return it."""
    url = server.stdout.readline().strip()
    scene = results_in(output_directory)[TITLE]["scenes"][0]
    assert b"<title>Funny scenes</title>" in send_request(url)
    assert Path(TITLE).name in [title["name"] for title in json.loads(send_request(f"{url}titles"))]
    scene_url = f"{url}scenes/{scene['id']}"
    assert send_request(f"{scene_url}/poster").startswith(b"\xff\xd8")
    assert send_request(f"{scene_url}/preview")[4:8] == b"ftyp"
    send_request(f"{scene_url}/decide", {"verdict": "keep"})
    return scene


def check_export(directory, scene, expected_source, expected_url_prefix):
    (clip,) = directory.glob("*.mp4")
    assert clip.name.startswith("Café [1] 笑_")
    assert list(frame_numbers(clip)) == list(range(scene["first_frame"], scene["last_frame"] + 1))
    assert (
        json.dumps(expected_source, ensure_ascii=False) in (directory / "selects.otio").read_text()
    )
    assert expected_source in (directory / "selects.csv").read_text()
    for name in ("selects.xml", "selects.fcpxml"):
        urls = re.findall(r'file:[^<"]+', (directory / name).read_text())
        assert urls
        assert {unquote(urlparse(url).path) for url in urls} == {f"{expected_url_prefix}/{TITLE}"}


def test_executable_has_its_notices_and_nothing_from_wine_or_the_toolchain(windows):
    from PyInstaller.archive.readers import pkg_archive_contents

    assert windows.executable.stat().st_size < 900e6
    with zipfile.ZipFile(windows.executable) as archive:
        names = archive.namelist() + pkg_archive_contents(str(windows.executable))
    assert "python314.dll" in names
    excluded = r"(?i)(torch|nncf|openvino_telemetry|bcryptprimitives|kernel32|ntdll)\b"
    assert not [name for name in names if re.match(excluded, name)]
    notices = windows.run("notices").stdout
    assert all(name in notices for name in ("x264", "openssl", "scipy", "openai/whisper-base"))


def test_scan_equals_a_scan_on_linux(windows_results, linux_results):
    names = sorted(results_in(linux_results))
    assert sorted(results_in(windows_results)) == names
    assert results_in(windows_results)[TITLE]["source"]["path"] == str(
        PureWindowsPath("M:/", TITLE)
    )
    for name in names:
        result = read_portable_result(windows_results, name)
        assert result["scenes"]
        assert result == approximate(read_portable_result(linux_results, name))
        assert len(list((windows_results / name).glob("timeline.*"))) == 5
    clip = Path(TITLE, results_in(linux_results)[TITLE]["scenes"][0]["clip"])
    assert frame_numbers(windows_results / clip) == frame_numbers(linux_results / clip)


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
def test_transcript_equals_one_on_linux(windows, cli, workspace, engine):
    speech = speak("My mother is going to be here in ten minutes.", workspace)
    path = write_media(workspace / "speech.m4a", sound=np.pad(speech, RATE))
    arguments = "dialogue", path, "--json", "--engine", engine
    actual, expected = (
        [line["text"] for line in json.loads(completed.stdout)["lines"]]
        for completed in (windows.run(*arguments), cli(*arguments))
    )
    assert "mother" in " ".join(actual)
    assert actual == expected


def test_linux_results_are_reviewed_and_exported_on_windows(windows, linux_results, workspace):
    results = shutil.copytree(linux_results, workspace / "results")
    map_options = "--map", f"{windows.share}=M:\\"
    server = windows.start("review", results, "--no-browser", *map_options)
    scene = keep_scene_in_review(server, results)
    assert "give --map" in windows.run("export", results, "--kept", "--clips", exit_code=1).stderr
    windows.run("export", results, "--kept", "--clips", *TIMELINE_OPTIONS, *map_options)
    check_export(results / "exports", scene, str(PureWindowsPath("M:/", TITLE)), "/M:")
    assert results_in(results)[TITLE]["source"]["path"] == str(windows.share / TITLE)


def test_windows_results_are_reviewed_and_exported_on_linux(
    windows, windows_results, start, cli, workspace
):
    results = shutil.copytree(windows_results, workspace / "results")
    map_options = "--map", f"M:={windows.share}"
    scene = keep_scene_in_review(start("review", results, "--no-browser", *map_options), results)
    exported = cli("export", results, "--kept", "--clips", *TIMELINE_OPTIONS, *map_options)
    assert exported.exit_code == 0
    check_export(results / "exports", scene, str(windows.share / TITLE), windows.share)


def test_search_add_and_report_read_linux_results(windows, linux_results, workspace):
    results = shutil.copytree(linux_results, workspace / "results")
    options = "--results", results, "--map", f"{windows.share}=M:\\"
    hit = json.loads(windows.run("search", "tax return", "--top", "1", "--json", *options).stdout)
    assert "tax return" in hit["text"]
    assert hit["file"].startswith(str(windows.share / LIBRARY))
    assert str(windows.share / TITLE) in windows.run("add", TITLE, "1", "7", *options).stdout
    assert list((results / TITLE / "decisions").iterdir())
    rows = map(json.loads, windows.run("report", results, "--json").stdout.splitlines())
    assert {row["file"]: row["status"] for row in rows}[str(windows.share / TITLE)] == "ok"


def test_renditions_are_packaged_and_feedback_is_imported(windows, windows_results, workspace):
    results = shutil.copytree(windows_results, workspace / "results")
    rendition_options = "--duration", "15", "--aspect", "9:16", "--burn-captions"
    windows.run("export", results, "--top", "1", "--package", *rendition_options)
    (proxy,) = results.glob("exports/package/media/*.mp4")
    with av.open(proxy) as container:
        frames = list(container.decode(video=0))
        assert len(frames) == round(15 * container.streams.video[0].average_rate)
    assert frames[0].width / frames[0].height == pytest.approx(9 / 16, abs=0.02)
    assert f"media/{proxy.name}" in (results / "exports/package/index.html").read_text()

    reference = to_builtins(create_reference(load_all_scenes(results)[0]))
    feedback = {"feedback_format": 1, "package": "a", "reviewer": "Zoë"}
    feedback |= {"saved_at": "2027-01-01T00:00:00.000Z"}
    feedback |= {"scenes": [{"reference": reference, "verdict": "keep"}]}
    (workspace / "avis de Zoë.json").write_text(json.dumps(feedback))
    windows.run("import", workspace / "avis de Zoë.json", "--results", results)
    windows.run("export", results, "--kept", "--previews")
    manifest = json.loads((results / "exports/previews/manifest.json").read_bytes())
    (preview,) = manifest["previews"]
    assert preview["file"].startswith(f"M:\\{LIBRARY}\\")
    assert all((results / "exports/previews" / preview[key]).exists() for key in ("clip", "poster"))


def test_write_waits_for_a_reader(windows, windows_results, build_environment, workspace):
    results = shutil.copytree(windows_results, workspace / "results")
    timeline = results / "exports" / "selects.edl"
    timeline.parent.mkdir()
    timeline.write_text("outdated")
    (workspace / "python").symlink_to(build_environment.python.parent)
    script = "import sys; file = open(sys.argv[1]); print('open', flush=True); input()"
    reader = windows.start_program(workspace / "python/python.exe", "-c", script, timeline)
    assert reader.stdout.readline() == "open\n"
    export = windows.start("export", results, "--top", "1", "--timeline", "edl")
    wait_until(lambda: list(timeline.parent.glob(".*.unfinished")), TIMEOUT_SECONDS)
    time.sleep(2)
    assert timeline.read_text() == "outdated"
    reader.communicate("\n")
    assert export.wait(TIMEOUT_SECONDS) == 0
    assert timeline.read_text().startswith("TITLE:")


def test_killed_scan_resumes(windows, source_library, linux_results, workspace):
    arguments = "scan", source_library / "Caf? [1]*.mp4", "--out", workspace, "--verbose"
    windows.start(*arguments)
    wait_until(lambda: list(workspace.glob(".analyses/*/audio_levels-*")), TIMEOUT_SECONDS)
    windows.kill_processes()
    assert not results_in(workspace)
    assert f"{Path(TITLE).name}: audio_levels: cache hit" in windows.run(*arguments).stderr
    (result,) = results_in(workspace).values()
    expected = results_in(linux_results)[TITLE]["scenes"]
    assert result["scenes"] == approximate([drop_clip(scene) for scene in expected])


def drop_clip(scene):
    return {key: value for key, value in scene.items() if key != "clip"}


def test_watch_scans_a_file_that_arrives(windows, workspace):
    inbox, results = workspace / "boîte d'entrée", workspace / "results"
    inbox.mkdir()
    options = "--settle", "0.5", "--poll", "0.2", "--json", "--timeline", "edl"
    watch = wait_for_stderr(windows.start("watch", inbox, "--out", results, *options), "Watching")
    funny_title(workspace / "upload" / "déjà vu.mp4")
    (workspace / "upload").rename(inbox / "s1")
    entry = json.loads(watch.stdout.readline())
    expected_file = windows.to_windows_path(inbox / "s1" / "déjà vu.mp4")
    assert (entry["file"], entry["status"], entry["scenes"]) == (expected_file, "ok", 1)
    assert (results / inbox.name / "s1/déjà vu.mp4/timeline.edl").exists()


def test_farm_mixes_systems(windows, start, workspace):
    farm, video = workspace / "farm", funny_title(workspace / "vidéos" / "a b.mp4")
    subtitles = write_subtitles(workspace / "é.srt", sketch_cues(lines=ANOTHER_SKETCH))
    create_farm(start, farm)
    wait_for_stderr(start("farm", "scheduler", farm), "Scheduling")
    arguments = "scan", video, "--subtitles", subtitles, "--farm", farm, "--out"

    windows.start("farm", "worker", farm, "--map", f"{windows.share}=M:\\")
    client = start(*arguments, workspace / "linux client")
    stderr = client.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert client.returncode == 0, stderr
    windows.kill_processes()

    start("farm", "worker", farm, "--map", f"M:\\={windows.share}")
    windows.run(*arguments, workspace / "windows client")

    first, second = (
        results_in(workspace / f"{system} client")[video.name] for system in ("linux", "windows")
    )
    assert first["source"]["path"] == str(video)
    assert second["source"]["path"] == windows.to_windows_path(video)
    assert first["scenes"][0]["lines"][0]["text"] in ANOTHER_SKETCH
    assert first["scenes"] == approximate(second["scenes"])
