"""The served page and a package in Firefox. The other tests of the page use Chromium."""

import shutil
from functools import partial

import pytest
from marionette_driver import By, Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from scenarios import wait_until

TIMEOUT_SECONDS = 60


@pytest.fixture
def firefox(tmp_path):
    """Downloads go to `tmp_path`."""
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not installed")
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    driver = Marionette(
        port=0,
        app="fxdesktop",
        bin=program,
        headless=True,
        prefs=preferences,
        gecko_log=str(tmp_path),
    )
    try:
        driver.start_session({"strictFileInteractability": False})  # the file input is hidden
        driver.timeout.implicit = TIMEOUT_SECONDS
        driver.set_window_rect(width=1440, height=900)
        yield driver
    finally:
        driver.cleanup()


def wait_for_text(firefox, selector, text):
    wait = Wait(firefox, TIMEOUT_SECONDS, ignored_exceptions=errors.StaleElementException)
    wait.until(lambda _: text in firefox.find_element(By.CSS_SELECTOR, selector).text, message=text)


def play_selection(firefox):
    video = firefox.find_element(By.CSS_SELECTOR, "video")
    wait_until(lambda: video.get_property("readyState") == 4, TIMEOUT_SECONDS)
    start = video.get_property("currentTime")
    firefox.find_element(By.CSS_SELECTOR, "body").send_keys(" ")
    wait_until(lambda: video.get_property("currentTime") > start + 0.5, TIMEOUT_SECONDS)


def test_from_a_package_to_the_served_page(firefox, library, start, tmp_path):
    find = partial(firefox.find_element, By.CSS_SELECTOR)
    library.write_title("a.mp4", 0)
    library.scan()
    library.cli("export", library.output_directory, "--package", "--top", 1)
    firefox.navigate((library.output_directory / "exports/package/index.html").as_uri())
    play_selection(firefox)
    find("body").send_keys("k4")
    find("#comment").send_keys("Shorter, please", Keys.ENTER)
    find("#reviewer").send_keys("Zoë")
    find("#save").click()
    path = tmp_path / "feedback-Zoë.json"
    wait_until(lambda: path.exists() and path.stat().st_size, TIMEOUT_SECONDS)

    server = start("review", library.output_directory, "--no-browser")
    firefox.navigate(server.stdout.readline().strip())
    find("article")
    find("#feedback-file").send_keys(str(path))
    wait_for_text(firefox, ".comment", "Zoë: Shorter, please")
    wait_for_text(firefox, "article.keep .stars", "★★★★")
    assert 8.4 < library.find_scene("a.mp4", 8).comments[0].time < 20

    find("#search").send_keys("w0x88", Keys.ENTER)
    wait_for_text(firefox, "article.hit", "w0x88")
    play_selection(firefox)
