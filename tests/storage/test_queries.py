import json
from dataclasses import replace

import pytest

from funnyscenes_edge.delivery.checks import open_catalog
from funnyscenes_edge.storage import catalog as catalog_module
from funnyscenes_edge.storage.decisions import Change, record_decision
from funnyscenes_edge.storage.duplicates import DuplicateDetector
from funnyscenes_edge.storage.queries import SCENES_PER_PAGE, CatalogQueries, SceneQuery
from funnyscenes_edge.storage.scene_facets import SORT_ORDERS


@pytest.fixture
def catalog(library, monkeypatch):
    monkeypatch.setattr(
        "funnyscenes_edge.execution.scan_job.write_posters", lambda result, *_: result
    )
    for number in range(30):
        library.write_title(f"{number}.mp4", number)
    library.scan()
    return open_catalog(library.output_directory)


def test_pages_list_each_scene_once_while_decisions_remove_rows(catalog):
    for sort in SORT_ORDERS:
        assert CatalogQueries(catalog).find_page(SceneQuery("every", sort=sort)).total == 90
    query, scores = SceneQuery("every", filter="open"), []
    while query.cursor is not None:
        page = CatalogQueries(catalog).find_page(query)
        assert len(page.scenes) <= SCENES_PER_PAGE
        scores += [reviewed.scene.score for reviewed in page.scenes]
        for reviewed in page.scenes[::4]:
            record_decision(reviewed, Change("drop"))
        catalog.refresh()
        query = replace(query, cursor=page.cursor)
    assert len(scores) == 90
    assert scores == sorted(set(scores), reverse=True)


def test_a_search_matches_dialogue_and_file_names(catalog):
    (reviewed,) = CatalogQueries(catalog).find_page(SceneQuery(search="17.MP4 w17x28")).scenes
    assert (reviewed.source.path.name, reviewed.scene.start) == ("17.mp4", 24)


def test_a_decision_and_a_top_list_read_only_the_titles_involved(catalog, library, monkeypatch):
    scene_id, directories = library.find_scene("7.mp4", 8).scene.id, set()
    read_result = catalog_module.read_result
    monkeypatch.setattr(
        catalog_module, "read_result", lambda path: directories.add(path.name) or read_result(path)
    )
    service = library.open_service()
    monkeypatch.setattr(service, "_schedule_index_update", lambda: None)
    service.decide(scene_id, Change(rating=5))
    best = CatalogQueries(catalog).iterate_best(kept=False)
    assert [next(best).source.path.name for _ in range(2)] == ["7.mp4", "0.mp4"]
    assert directories == {"7.mp4", "0.mp4"}


def test_a_damaged_result_is_reported_and_a_deleted_one_is_forgotten(catalog):
    damaged, deleted, newer = sorted(catalog.output_directory.rglob("scenes.json"))[:3]
    damaged.write_text("{")
    deleted.unlink()
    newer.write_text(json.dumps({"format": 99}))
    catalog.refresh()
    assert CatalogQueries(catalog).count_totals() == {"titles": 27, "scenes": 81, "kept": 0}
    assert len(catalog.list_problems()) == 2


def test_only_shared_dialogue_in_another_title_is_a_duplicate():
    detector, text = DuplicateDetector(), "why is there a goat in our kitchen he is my life coach"
    assert detector.add("a", text)
    assert detector.add("a", text)
    assert not detector.add("b", f"well {text} okay")
    assert all(detector.add(content, text) for content in "cd" for text in ("", "oh no"))
