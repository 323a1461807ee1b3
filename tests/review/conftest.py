import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, or a request that leaves the machine."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        local = "file:", "data:", "blob:", "http://127.0.0.1:"
        page.on(
            "request", lambda request: request.url.startswith(local) or errors.append(request.url)
        )
        yield page
        assert not errors


@pytest.fixture
def open_title(library, page, start):
    """Scan the scripted library's one title, and open it on the served page."""
    library.write_title("a.mp4", 0)

    def open_page(**settings):
        library.scan(**settings)
        page.goto(
            start("review", library.output_directory, "--no-browser").stdout.readline().strip()
        )
        expect(page.locator("article[aria-selected=true]")).to_have_count(1)

    return open_page
