"""Distribution artifacts: the wheel, and the frozen executable without a network."""

import json
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest
from constants import ROOT, SHARED
from masters import check_masters
from media_files import funny_title, results_in
from scenarios import (
    SCC,
    check_farm_ranks_as_a_local_scan,
    check_watch_follows_a_share,
    write_taste,
)

pytestmark = pytest.mark.distribution


@pytest.fixture(scope="module")
def executable(pack_directory, tmp_path_factory):
    build_directory = tmp_path_factory.mktemp("built")
    install_directory = tmp_path_factory.mktemp("alone")
    path_options = [
        "--distpath",
        build_directory / "dist",
        "--workpath",
        build_directory / "work",
        "--log-level",
        "WARN",
    ]
    command = [sys.executable, "-m", "PyInstaller", *path_options, ROOT / "build.spec"]
    subprocess.run([*command, "--", "--models", pack_directory], check=True)
    (program,) = (build_directory / "dist").iterdir()
    return shutil.move(program, install_directory / program.name)


def test_executable_meets_size_limit_and_excludes_torch_and_telemetry(executable):
    from PyInstaller.archive.readers import pkg_archive_contents

    assert executable.stat().st_size < 900e6
    archive_names = pkg_archive_contents(str(executable))
    assert any(name.startswith("funnyscenes_edge") for name in archive_names)
    assert not [
        name for name in archive_names if re.match(r"(torch|nncf|openvino_telemetry)\b", name)
    ]
    assert not [name for name in archive_names if name.endswith(".onnx")]


def test_executable_bundles_notices_and_both_engines(executable):
    notices = subprocess.check_output([executable, "notices"]).decode()
    assert all(name in notices for name in ("x264", "openvino", "scipy", "openai/whisper-base"))
    subprocess.run([executable, "doctor", "--engine", "onnxruntime"], check=True)


def test_executable_reads_masters(executable, shared, tmp_path):
    check_masters(
        lambda *arguments: subprocess.check_output([executable, *arguments]), shared, tmp_path
    )


def test_executable_scans_without_network(executable, cli, sample, tmp_path):
    unshare, strace, mount = map(shutil.which, ("unshare", "strace", "mount"))
    unshare_command = [unshare, "--map-root-user", "--net", "--mount"]
    if not (unshare and strace) or subprocess.call([*unshare_command, "true"]):
        pytest.skip("requires strace and permission to create Linux namespaces")
    real_films = [
        SHARED / "data/films/agent_327/agent_327.mp4",
        SHARED / "data/live/scene_2_84.mp4",
    ]
    unsubtitled = shutil.copy(
        real_films[1] if real_films[1].exists() else sample, tmp_path / "bare.mp4"
    )
    films = [sample, unsubtitled, *(film for film in real_films if film.exists())]
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    read_only_home = ["/bin/sh", "-c", f'{mount} -t tmpfs -o ro none "$HOME" && exec "$@"', "sh"]
    strace_command = [
        strace,
        "--follow-forks",
        "--seccomp-bpf",
        "--trace=%network,%file",
        "--output",
        trace,
    ]
    subprocess.run(
        [
            *unshare_command,
            *read_only_home,
            *strace_command,
            executable,
            "scan",
            *films,
            "--out",
            tmp_path / "frozen",
        ],
        env={"HOME": str(home), "PATH": ""},
        cwd=executable.parent,
        check=True,
    )
    calls = trace.read_text(errors="replace")
    assert "sample.mp4" in calls
    assert not re.findall(
        r"\b(?:connect|sendto|sendmsg|sendmmsg)\(.*|/etc/(?:resolv\.conf|hosts)", calls
    )
    cli("scan", *films, "--out", tmp_path / "unfrozen")
    frozen, unfrozen = (
        [json.loads(path.read_bytes()) for path in sorted((tmp_path / name).rglob("scenes.json"))]
        for name in ("frozen", "unfrozen")
    )
    assert len(frozen) == len(films)
    assert any(result["scenes"] for result in frozen)
    assert frozen == unfrozen


def test_executable_scans_and_exports_edge_case_files(executable, start, shared, tmp_path):
    library, output_directory = tmp_path / "library", tmp_path / "out"
    subprocess.run([sys.executable, shared / "awkward/make.py", library], check=True)
    expected = json.loads((library / "expected.json").read_bytes())
    funny_title(library / "funny.mp4")
    (library / "plain.scc").write_text(SCC.format("00"))
    export_options = "--clips", "--burn-captions", "--timeline", "otio,edl,fcpxml,xml,csv"
    stderr = start(
        "scan", library, "--out", output_directory, *export_options, program=executable
    ).communicate()[1]
    by_name = {
        Path(result["source"]["path"]).relative_to(library).as_posix(): result
        for result in results_in(output_directory).values()
    }
    for name, expectation in expected.items():
        if expectation["outcome"] in ("ok", "partial"):
            assert by_name[name]["status"] == expectation["outcome"], name
            assert by_name[name]["source"]["duration"] == pytest.approx(
                expectation["duration"], abs=0.002
            ), name
            display_size = [by_name[name]["source"][dimension] for dimension in ("width", "height")]
            assert display_size == pytest.approx(expectation.get("display", display_size), abs=1), (
                name
            )
        else:
            assert name not in by_name
    assert "; 2 failed" in stderr
    assert "were not used" not in stderr
    assert (
        output_directory / "library/funny.mp4" / by_name["funny.mp4"]["scenes"][0]["clip"]
    ).exists()
    assert len(list((output_directory / "library/funny.mp4").glob("timeline.*"))) == 5

    url = (
        start("review", output_directory, "--no-browser", program=executable)
        .stdout.readline()
        .strip()
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"<title>Funny scenes</title>" in opener.open(url).read()
    assert b"funny.mp4" in opener.open(f"{url}titles").read()
    ratings = write_taste(tmp_path / "ratings.csv", "rating")
    assert start("fit", ratings, "--out", tmp_path / "p.json", program=executable).wait() == 0


def test_executable_searches_adds_and_reports(executable, results):
    def run(*arguments):
        return subprocess.check_output([executable, *arguments]).splitlines()

    hit = json.loads(run("search", "Tuxedos", "--results", results, "--json")[0])
    assert "tuxedo" in hit["text"]
    run("add", "a.mp4", "1", "12", "--results", results)
    assert list(results.glob("*/a.mp4/decisions/*.json"))
    assert [json.loads(line)["status"] for line in run("report", results, "--json")] == ["ok"] * 2


def test_executable_exports_renditions_and_previews(executable, cli, sample, tmp_path):
    cli("scan", sample, "--out", tmp_path)
    options = "--aspect", "9:16", "--duration", "15", "--burn-captions", "--clips", "--previews"
    subprocess.run([executable, "export", tmp_path, *options], check=True)
    assert list(tmp_path.glob("exports/*_15s_9x16.mp4"))
    (preview,) = json.loads((tmp_path / "exports/previews/manifest.json").read_bytes())["previews"]
    assert (preview["duration"], preview["poster_has_face"]) == (15, True)


def test_executable_writes_a_package_and_imports_feedback(executable, start, results, tmp_path):
    assert start("export", results, "--package", "--top", 1, program=executable).wait() == 0
    assert len(list(results.glob("exports/package/media/*.mp4"))) == 1
    page = (results / "exports/package/index.html").read_text("utf-8")
    library = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    feedback = {
        "feedback_format": 1,
        "package": library["package"]["id"],
        "reviewer": "Producer",
        "saved_at": "2027-01-01T00:00:00.000Z",
        "scenes": [{"reference": library["embedded"]["scenes"][0]["reference"], "rating": 5}],
    }
    (path := tmp_path / "feedback.json").write_text(json.dumps(feedback), "utf-8")
    stdout = start("import", path, "--results", results, program=executable).communicate()[0]
    assert stdout == "Imported feedback from Producer on 1 scene\n"


def test_executable_watches_directory(executable, start, tmp_path):
    check_watch_follows_a_share(start, tmp_path, executable)


def test_executable_runs_every_farm_role(executable, start, cli, tmp_path):
    check_farm_ranks_as_a_local_scan(start, cli, tmp_path, executable)


def test_wheel_contains_toolchain_and_weights(tmp_path):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info"),
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source],
        check=True,
    )
    wheel_names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    package_paths = {
        "funnyscenes_edge": "funnyscenes_edge",
        "export": "funnyscenes_export",
        "weights": "funnyscenes_export/weights",
    }
    for directory, package_path in package_paths.items():
        for path in (source / directory).rglob("*"):
            if path.suffix in {".py", ".safetensors", ".md", ".html", ".css", ".js"}:
                assert (
                    f"{package_path}/{path.relative_to(source / directory).as_posix()}"
                    in wheel_names
                )
