"""A producer's round trip through a package, in a real browser."""

import shutil

from constants import AWKWARD_NAME
from playwright.sync_api import expect


def add_comment(page, text):
    page.keyboard.press("c")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def save_feedback(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save feedback").click()
    download.value.save_as(path)
    return path


def test_feedback_from_a_moved_package_reaches_the_timeline(page, library, tmp_path):
    library.write_title(AWKWARD_NAME, 0)
    library.scan()
    assert library.cli("export", library.output_directory, "--package").exit_code == 0
    package = shutil.move(library.output_directory / "exports/package", tmp_path / "a laptop #1")
    page.goto((package / "index.html").as_uri())
    expect(page.locator("article")).to_have_count(3)
    expect(page.locator("video")).to_have_js_property("duration", 12)
    page.locator(".dialogue .line").nth(1).click()
    page.keyboard.press("k")
    page.keyboard.press("5")
    add_comment(page, "Löse <b>this</b>")
    expect(page.locator(".comment")).to_contain_text("Löse <b>this</b>")
    page.keyboard.press("ArrowDown")
    page.get_by_role("button", name="Drop").click()
    page.get_by_role("button", name="Save feedback").click()
    expect(page.locator("#status")).to_have_text("Enter your name, then save.")
    page.keyboard.type("Zoë")
    path = save_feedback(page, tmp_path / "feedback.json")
    assert path.stat().st_size < 2000

    completed = library.cli("import", path, "--results", library.output_directory)
    assert (completed.exit_code, completed.stdout) == (
        0,
        "Imported feedback from Zoë on 2 scenes\n",
    )
    assert library.export("--kept")[1] == [(AWKWARD_NAME, 8, 20)]
    library.cli("export", library.output_directory, "--kept", "--timeline", "edl")
    edl = (library.output_directory / "exports/selects.edl").read_text("utf-8")
    assert "* LOC: 00:00:04:00 CYAN    Zoë: Löse <b>this</b>" in edl
    assert "rated 5" in edl
    assert library.find_scene(AWKWARD_NAME, 24).verdict == "drop"

    page.reload()
    page.select_option("#filter", "open")
    expect(page.locator("article")).to_have_count(1)
    expect(page.get_by_label("Your name")).to_have_value("Zoë")


def test_a_draft_is_saved_and_a_deleted_comment_is_withdrawn(page, library, tmp_path):
    def import_comments():
        path = save_feedback(page, tmp_path / "feedback.json")
        library.cli("import", path, "--results", library.output_directory)
        return [
            [item.text for item in library.find_scene("a.mp4", start).comments] for start in (8, 24)
        ]

    library.write_title("a.mp4", 0)
    library.scan()
    library.cli("export", library.output_directory, "--package")
    page.goto((library.output_directory / "exports/package/index.html").as_uri())
    page.get_by_label("Your name").fill("Producer")
    page.fill("#comment", "first")
    page.locator("article").nth(1).click()
    page.fill("#comment", "second")
    assert import_comments() == [["first"], ["second"]]
    page.get_by_label("Delete comment").click()
    assert import_comments() == [["first"], []]
