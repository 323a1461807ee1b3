"""`search` and `add`, on real scans of small titles."""

import csv
import json
import shutil
from pathlib import Path

import msgspec
import pytest
from media_files import funny_title, write_subtitles

from funnyscenes_edge import FunnyScenesError, Library, Scanner, Settings
from funnyscenes_edge.storage.search_index import SearchIndex

FAIR_CUES = [
    (1, 3, "Send in the next recruit, sergeant."),
    (10, 12, "Whoever eats the most blueberry pies wins the contest."),
    (12.5, 14, "I can't swallow another bite of this crust."),
    (21, 22, "Meet me at the Café Zoë, and don’t be late."),
    (22, 23, "My uncle has never trusted the new postman."),
    (23, 23.9, "He plays the violin in an orchestra."),
    (30, 32, "The bank wants its loan back by Friday, with all of the interest that we owe,"),
    (32.5, 34, "and we have nothing left to sell but the purple tractor."),
    (34.5, 36, "Grandfather will never forgive us."),
    (43, 45, "Somebody open that window."),
    (45.5, 46.5, "[woman screaming]"),
    (47, 49, "It is only a moth."),
]
RUSSIAN_CUES = [
    (1, 4, "Кто выпустил нашу рыжую кошку на улицу?"),
    (12, 15, "Жених и невеста обменяются кольцами в церкви в субботу."),
]


@pytest.fixture(scope="module")
def scanned_library(pack_directory, tmp_path_factory):
    root = tmp_path_factory.mktemp("searched")
    funny_title(root / "media/fair.mp4", 52, [205, 380], FAIR_CUES)
    funny_title(root / "media/russian.mp4", 18, cues=RUSSIAN_CUES)
    write_subtitles(root / "media/fair.captions.srt", [(38, 42, "A man falls off a ladder.")])
    with Scanner(models=pack_directory) as scanner:
        assert all(outcome.result for outcome in scanner.scan(root / "media", root / "results"))
    return root


@pytest.fixture
def output_directory(scanned_library, tmp_path):
    return shutil.copytree(scanned_library / "results", tmp_path / "results")


def open_library(output_directory, models):
    library = Library(output_directory)
    vars(library.lazy_models)["models"] = models  # shares the session's loaded graphs
    return library


@pytest.fixture
def library(output_directory, models):
    return open_library(output_directory, models)


def list_added_scenes(library):
    library.catalog.refresh()
    titles = library.catalog.load_copies()
    return [
        item for title in titles for item in library.catalog.load_scenes(title) if item.is_added
    ]


@pytest.mark.parametrize(
    ("query", "file_name", "start"),
    [
        ("next recruit", "fair.mp4", 1),
        ("“NEXT RECRUIT”", "fair.mp4", 1),
        ("cafe zoe", "fair.mp4", 21),
        ("don't be late", "fair.mp4", 21),
        ('recruit" * (-:^', "fair.mp4", 1),
        ("purple tractor grandfather", "fair.mp4", 32.5),  # across two passages
        ("food", "fair.mp4", 10),
        ("music", "fair.mp4", 21),  # in one line of a passage about other things
        ("debt", "fair.mp4", 30),
        ("ladder", "fair.mp4", 38),
        ("РЫЖАЯ КОШКА", "russian.mp4", 1),
        ("свадьба", "russian.mp4", 12),
        ("wedding", "russian.mp4", 12),
    ],
)
def test_the_best_hit_is_found_by_words_or_by_meaning(library, query, file_name, start):
    best, *others = library.search(query)
    assert (best.file.name, best.start, best.is_caption) == (file_name, start, query == "ladder")
    assert not any(hit.file == best.file and hit.overlaps(best) for hit in others)


def test_an_unrelated_query_finds_nothing(library):
    assert library.search("quantum chromodynamics") == library.search("?!") == []


def test_search_prints_json_lines_best_first(cli, output_directory):
    completed = cli("search", "the", "--results", output_directory, "--top", 3, "--json")
    hits = list(map(json.loads, completed.stdout.splitlines()))
    assert [list(hit) for hit in hits] == [["file", "start", "end", "text", "score"]] * 3
    assert hits == sorted(hits, key=lambda hit: -hit["score"])
    assert Path(hits[0]["file"]).is_file()
    assert completed.stderr == ""  # the scan has stored the embeddings


def test_the_index_follows_the_results_and_is_rebuilt_if_corrupt(library, output_directory):
    assert library.search("кошка")
    shutil.rmtree(output_directory / "media/russian.mp4")
    assert not [hit for hit in library.search("кошка") if hit.file.name == "russian.mp4"]
    SearchIndex(output_directory).database.path.write_bytes(b"not a database" * 100)
    (output_directory / "media/fair.mp4/passages.bin").write_bytes(b"damaged")
    assert [library.search(query)[0].start for query in ("food", "ladder")] == [10, 38]


def test_results_of_the_first_release_are_searched_in_its_stage_cache(models, tmp_path):
    fixture = Path(__file__).parents[1] / "storage/fixtures/0.1.0/results"
    partial = open_library(shutil.copytree(fixture, tmp_path / "without_cache"), models)
    (hit, *_), (warning,) = partial.search("goats"), partial.warnings
    assert "goat" in hit.text
    assert "scan it again" in warning

    cache = shutil.copytree(fixture, tmp_path / "results") / ".analyses" / hit.content
    cache.mkdir(parents=True)
    cues = [dict(zip(("start", "end", "text"), cue, strict=True)) for cue in FAIR_CUES]
    entries = {"subtitles-3-a": cues[-2:-1], "speech-3-b": cues, "speech-3-c": cues[:1]}
    for name, entry in entries.items():
        dialogue = {"language": "en", "cues": entry, "notices": [], "transcribed": True}
        (cache / f"{name}.msgpack").write_bytes(msgspec.msgpack.encode(dialogue))
    complete = open_library(tmp_path / "results", models)
    assert (complete.search("food")[0].start, complete.warnings) == (10, [])


def test_a_hit_becomes_a_scene_that_survives_a_rescan_and_is_exported(
    cli, library, scanned_library, output_directory, pack_directory
):
    (hit,) = library.search("blueberry", top=1)
    added = library.add_hit(hit)
    assert added.cut.contains(hit)
    assert 10 <= added.cut.duration < 20
    assert (added.title.directory / added.scene.poster).is_file()
    with Scanner(Settings(top=1), models=pack_directory) as scanner:
        scanner.scan(scanned_library / "media", output_directory)
    assert cli("export", output_directory, "--kept", "--timeline", "csv").exit_code == 0
    table = (output_directory / "exports/selects.csv").read_text("utf-8-sig")
    assert [row["id"] for row in csv.DictReader(table.splitlines())] == [added.scene.id]


def test_an_added_range_snaps_to_cuts_and_is_stored_once(library, scanned_library):
    first = library.add_scene(scanned_library / "media/fair.mp4", 9, "0:14.8")
    assert (first.cut.first_frame, first.cut.last_frame) == (205, 379)
    assert library.add_scene("FAIR.mp4", "00:00:09:00", "14,8").scene.id == first.scene.id
    assert [item.scene.id for item in list_added_scenes(library)] == [first.scene.id]


def test_adding_to_a_long_title_analyzes_what_the_scan_skipped(models, pack_directory, tmp_path):
    cues = [(time, time + 2, f"Item {time} is on the agenda.") for time in range(5, 300, 8)]
    path = funny_title(tmp_path / "long.mp4", 305, [3700, 4100], cues)
    with Scanner(models=pack_directory) as scanner:
        (outcome,) = scanner.scan(path, tmp_path / "results")
    assert outcome.result.scenes == []
    added = open_library(tmp_path / "results", models).add_scene(path, 148.6, 163.4)
    assert (added.cut.first_frame, added.cut.last_frame, added.unanalyzed) == (3700, 4099, ())


def test_the_guardrail_rejects_an_added_scene(cli, library, output_directory):
    completed = cli("add", "fair.mp4", 43, 49, "--results", output_directory)
    assert completed.exit_code == 1
    assert "distress (screaming at 45." in completed.stderr
    assert [item.is_exportable for item in list_added_scenes(library)] == [False]


def test_an_added_scene_leaves_an_overlapping_scanned_scene_as_it_is(results, models):
    library = open_library(results, models)
    library.catalog.refresh()
    title = next(title for title in library.catalog.load_copies() if title.result.rejected)
    scanned = title.result.scenes[0]
    added = library.add_scene(title.result.source.path, scanned.start + 3, scanned.end - 3)
    scenes = {item.scene.id: item for item in library.catalog.load_scenes(title)}
    assert (scenes[scanned.id].verdict, scenes[scanned.id].is_trimmed) == ("open", False)
    assert scenes[added.scene.id].verdict == "keep"


@pytest.mark.parametrize(
    ("file", "start", "end", "message"),
    [
        ("fair.mp4", 9, 3, r"end \(3\) must be after start \(9\)"),
        ("fair.mp4", 40, 90, "runs from 0 to 52.0 s"),
        ("fair.mp4", "soon", 9, r"start \('soon'\) must be seconds"),
        ("fair.mp4", 1, "nan", r"end \('nan'\) must be seconds"),
        ("air.mp4", 1, 9, "air.mp4 has no result"),
    ],
)
def test_an_invalid_range_or_file_is_named(library, file, start, end, message):
    with pytest.raises(FunnyScenesError, match=message):
        library.add_scene(file, start, end)
