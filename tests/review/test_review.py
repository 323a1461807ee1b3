"""The review page, in a real browser, and the decisions that it stores."""

import csv
import json
import urllib.error
import urllib.request
from dataclasses import replace

import pytest
from constants import AWKWARD_NAME, CUTS
from media_files import frame_numbers
from playwright.sync_api import expect
from scenarios import wait_until
from scripted_library import load_all_scenes

from funnyscenes_edge.delivery import review_page
from funnyscenes_edge.storage.decisions import (
    Change,
    get_frame_span,
    load_reviewed_scenes,
    record_decision,
)
from funnyscenes_edge.storage.results import assign_scene_ids, write_result


@pytest.fixture
def address(start, results):
    return start("review", results, "--no-browser").stdout.readline().strip()


def find_title(results, name):
    return next(item.title for item in load_all_scenes(results) if item.source.path.name == name)


def test_the_page_opens_from_disk_and_keeps_text_as_text(page, results):
    page.goto((results / "index.html").as_uri())
    expect(page.locator("article")).to_have_count(2)
    for poster in page.locator("article img").all():
        expect(poster).to_have_js_property("naturalHeight", 360)
    page.fill("#search", "“WHITE chéese” zoe’s alert")
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator("article")).to_contain_text(AWKWARD_NAME)
    expect(page.locator("#inspector")).to_contain_text("</script><script>alert`2`")
    expect(page.locator(".punchline")).to_have_count(1)
    page.fill("#search", "")
    page.get_by_role("button", name="a.mp4").click()
    expect(page.locator(".chart svg")).to_have_count(3)
    expect(page.locator("article.rejected")).to_contain_text("screaming at 40.5 s")


def test_from_keeping_and_trimming_to_a_timeline_and_a_clip(page, address, results):
    result = find_title(results, "a.mp4").result
    scene = result.scenes[0]
    first = 1 + min(cut for cut in CUTS if cut > scene.first_frame)
    label = result.source.timecodes.format_label(first)
    page.goto(address)
    page.get_by_role("button", name="a.mp4").click()
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    for key in ("k", "4", "Shift+BracketRight", "BracketRight", "Comma", "Space"):
        page.keyboard.press(key)
    expect(page.locator("#in-point")).to_have_text(label)
    page.get_by_role("button", name="Export 1 kept").click()
    page.get_by_label("Clips").check()
    page.locator("#run").click()
    expect(page.locator("#exported")).to_contain_text("Finished")
    expect(page.locator("#exported")).to_contain_text("selects.edl")
    (clip,) = (results / "exports").glob("*.mp4")
    assert list(frame_numbers(clip)) == list(range(first, scene.last_frame))
    assert f"C        {label}" in (results / "exports/selects.edl").read_text("utf-8")
    page.reload()
    page.select_option("#filter", "keep")
    expect(page.locator("article .stars")).to_have_text(["★★★★"])


def test_a_rejected_scene_is_exported_only_once_it_is_restored(page, address, results, cli):
    def exported():
        cli("export", results, "--timeline", "csv")
        with (find_title(results, "a.mp4").directory / "timeline.csv").open(
            encoding="utf-8-sig"
        ) as file:
            return len(list(csv.DictReader(file)))

    before = exported()
    page.goto(address)
    page.select_option("#filter", "rejected")
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("#inspector")).to_contain_text("Restored by")
    assert exported() == before + 1
    (record,) = results.rglob("decisions/*.json")
    assert {"by", "at"} <= set(json.loads(record.read_bytes()))


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("", {}, 200),
        ("", {"Host": "rebound.example"}, 400),
        ("scenes/{id}/poster", {}, 200),
        ("scenes/{id}/poster", {"Sec-Fetch-Site": "cross-site"}, 403),
        (
            "scenes/{id}/decide",
            {"Content-Type": "application/json", "Origin": "http://localhost:1"},
            403,
        ),
        ("scenes/{id}/decide", {"Content-Type": "text/plain"}, 415),
        ("scenes/..%2f..%2findex.html/poster", {}, 404),
        ("index.html", {}, 404),
    ],
)
def test_the_server_answers_only_its_own_page(address, results, path, headers, status):
    scene = find_title(results, "a.mp4").result.scenes[0]
    body = b'{"verdict": "drop"}' if path.endswith("decide") else None
    request = urllib.request.Request(address + path.format(id=scene.id), body, headers)
    try:
        actual_status = (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status
        )
    except urllib.error.HTTPError as error:
        actual_status = error.code
    assert actual_status == status
    assert not list(results.rglob("decisions"))


def test_a_decision_follows_its_scene_through_a_rescan(cli, results):
    title = find_title(results, "a.mp4")
    record_decision(load_reviewed_scenes(title)[0], Change(verdict="keep", rating=5))
    lengths = "--min-length", 5, "--max-length", title.result.scenes[0].duration - 1
    cli("scan", title.result.source.path.parent, "--out", results, *lengths)
    (kept,) = [
        reviewed
        for reviewed in load_reviewed_scenes(find_title(results, "a.mp4"))
        if reviewed.verdict == "keep"
    ]
    assert kept.rating == 5
    assert kept.scene.rank
    assert kept.scene.id != title.result.scenes[0].id
    assert kept.cut == get_frame_span(title.result.scenes[0])


def test_many_versions_of_a_scene_show_once_and_are_drawn_a_page_at_a_time(page, results, start):
    result = find_title(results, "a.mp4").result
    for index in range(review_page.MAX_INDEX_TITLES):
        path = result.source.path.with_name(f"{index}.mp4")
        source = replace(result.source, path=path, content=f"{index:010}")
        write_result(
            results / f"versions/{index}", assign_scene_ids(replace(result, source=source))
        )
    review_page.refresh_index(results)
    page.goto((results / "index.html").as_uri())
    expect(page.locator("main")).to_contain_text("This file has 300 of 302 titles")
    page.goto(start("review", results, "--no-browser").stdout.readline().strip())
    expect(page.locator("article")).to_have_count(2)
    page.select_option("#filter", "rejected")
    expect(page.locator("main")).to_contain_text("301 scenes")
    expect(page.locator("article")).to_have_count(40)
    page.locator("article").last.scroll_into_view_if_needed()
    expect(page.locator("article")).to_have_count(80)
    page.locator("nav button").last.scroll_into_view_if_needed()
    expect(page.locator("nav button")).to_have_count(305)


def wait_for_requests(page):
    page.evaluate("requestQueue")


def test_a_failed_save_stays_visible_and_two_quick_keeps_cancel(page, library, open_title):
    open_title()
    page.route("**/decide", lambda route: route.abort(), times=1)
    for key in "4kk":
        page.keyboard.press(key)
    wait_for_requests(page)
    expect(page.locator("#status")).to_have_text("Saved")
    expect(page.locator("#alerts")).to_contain_text("Not saved (a.mp4, 00:00:08:00)")
    assert library.find_scene("a.mp4", 8).verdict == "open"
    assert len(list(library.output_directory.rglob("decisions/*.json"))) == 2


def test_a_comment_is_stored_at_its_frame_or_shown_if_it_is_not(page, library, open_title):
    open_title()
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    page.locator(".dialogue .line").nth(2).click()
    page.route("**/decide", lambda route: route.abort(), times=1)
    for text in ("First attempt", "Second attempt"):
        page.fill("#comment", text)
        page.keyboard.press("Enter")
    expect(page.locator("#alerts")).to_contain_text("The comment was: First attempt")
    expect(page.locator(".comment")).to_contain_text("00:00:16:00")
    (comment,) = library.find_scene("a.mp4", 8).comments
    assert (comment.time, comment.text) == (16, "Second attempt")


def test_an_unlisted_scene_can_be_kept_again(page, library, open_title):
    library.scan()
    record_decision(library.find_scene("a.mp4", 8), Change("keep"))
    library.layout = ()
    open_title()
    for verdict in ("open", "keep"):
        page.keyboard.press("k")
        wait_for_requests(page)
        assert library.find_scene("a.mp4", 8).verdict == verdict
        expect(page.locator(f"article.{verdict}")).to_contain_text("No longer listed")


def test_space_plays_at_once_after_a_click_and_an_arrow_key(page, open_title):
    open_title()
    page.get_by_role("button", name="Every scene").click()
    expect(page.locator("main h2")).to_have_text("Every scene")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    expect(page.locator("video")).to_have_js_property("readyState", 4)
    expect(page.locator("video")).to_have_js_property("paused", False)


def test_every_violation_and_the_unanalyzed_audio_are_shown(page, library, open_title):
    library.screams, library.analyzed = (30,), ((0, 80),)
    open_title(reject_words=("w0x32",))
    expect(page.locator(".chart .unanalyzed")).to_have_count(2)
    page.locator("article.rejected").click()
    expect(page.locator(".finding")).to_have_text(
        [
            "00:00:30:00Rejected Distress: screaming at 30.0 s80%",
            '00:00:32:00Rejected Words: "w0x32" at 32.0 s100%',
        ]
    )


def test_the_page_on_disk_follows_decisions_and_plays_the_exported_cut(page, library, open_title):
    open_title()
    index = library.output_directory / "index.html"
    library.cli("export", library.output_directory, "--clips")
    for key in ("k", "Shift+Period"):
        page.keyboard.press(key)
    expect(page.locator(".dialogue")).to_contain_text("w0x20")
    wait_until(lambda: b'"trimmed":true' in index.read_bytes(), 30)
    page.goto(index.as_uri())
    expect(page.locator("article.keep")).to_contain_text("Trimmed")
    assert page.evaluate("view.selected.video") is None
    library.export("--kept", "--clips")
    page.reload()
    expect(page.locator("video")).to_have_js_property("duration", 16)


@pytest.mark.parametrize("width", [400, 700, 1000])
def test_the_list_is_usable_in_a_narrow_window(page, open_title, width):
    page.set_viewport_size({"width": width, "height": 800})
    open_title()
    assert page.locator("article .punch").first.bounding_box()["width"] > 180
    assert page.evaluate("document.documentElement.scrollWidth") <= width
