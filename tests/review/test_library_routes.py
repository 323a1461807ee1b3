"""Search, added scenes, the report and renditions, from the served page."""

import csv
import json

import av
import pytest
from playwright.sync_api import expect


def test_a_hit_outside_the_scenes_plays(page, open_title):
    open_title()
    page.fill("#search", "w0x12")
    expect(page.get_by_role("tab", selected=True)).to_have_text("In scenes (1)")
    page.get_by_role("tab", name="In all dialogue").click()
    expect(page.locator("article.hit").first).to_contain_text("w0x12")
    page.fill("#search", "W0X88")
    expect(page.locator("article.hit[aria-selected=true]")).to_contain_text("00:01:28:00")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    expect(page.locator("video")).to_have_js_property("paused", False)
    expect(page.locator("video")).to_have_js_property("paused", True)
    assert page.evaluate("getCurrentFrameTime()") == pytest.approx(90.8)


def test_a_hit_becomes_a_scene_with_one_key(page, library, open_title):
    open_title()
    page.fill("#search", "w0x44")
    page.keyboard.press("Enter")
    expect(page.locator("article.hit[aria-selected=true]")).to_contain_text("w0x44")
    page.keyboard.press("a")
    expect(page.locator("article.keep[aria-selected=true]")).to_contain_text("Added")
    expect(page.locator("#export")).to_have_text("Export 1 kept…")
    ((_, start, end),) = library.export("--kept")[1]
    assert start <= 44 < 47 <= end


def test_a_typed_range_passes_the_guardrail(page, library, open_title):
    open_title(reject_words=("w0x84",))
    page.get_by_label("Start").fill("1:20")
    page.get_by_label("End", exact=True).fill("soon")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("end ('soon') must be seconds")
    page.get_by_label("End", exact=True).fill("00:01:32:00")
    page.get_by_role("button", name="Add scene").click()
    expect(page.locator("article.rejected[aria-selected=true]")).to_contain_text('"w0x84"')
    assert library.export("--kept")[1] == []


def test_the_report_lists_failed_files_first(page, library, open_title):
    open_title()
    (library.media / "z.mp4").write_bytes(b"not a video")
    library.cli("scan", library.media / "z.mp4", "--out", library.output_directory)
    page.get_by_role("button", name="Scan report").click()
    expect(page.locator("tbody .tag")).to_have_text(["failed", "ok"])
    expect(page.locator("tbody tr").first).to_contain_text("not a media file")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["status"] for row in rows] == ["ok", "failed"]


def test_the_dialog_exports_a_rendition_a_package_and_previews(page, start, results):
    page.goto(start("review", results, "--no-browser").stdout.readline().strip())
    expect(page.locator("article[aria-selected=true]")).to_have_count(1)
    page.keyboard.press("k")
    page.get_by_role("button", name="Export 1 kept").click()
    page.get_by_label("Duration").fill("9999")
    page.locator("#run").click()
    expect(page.locator("#exported")).to_contain_text("duration (9999) must be")
    page.get_by_label("Duration").fill("15")
    page.get_by_label("Aspect ratio").select_option("1:1")
    page.get_by_label("Sign-off package").check()
    page.get_by_label("Hover previews").check()
    page.locator("#run").click()
    expect(page.locator("#exported")).to_contain_text("Working")
    page.reload()
    page.locator("#export").click()
    expect(page.locator("#exported")).to_contain_text("Finished", timeout=600_000)
    (clip,) = (results / "exports").glob("*.mp4")
    with av.open(clip) as container:
        video = container.streams.video[0]
        assert (video.cctx.width, video.frames) == (video.cctx.height, 15 * video.average_rate)
    assert (results / "exports/package/index.html").exists()
    assert json.loads((results / "exports/previews/manifest.json").read_bytes())
