"""Real browsers, and what must hold for every page in them."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
DESKTOP, PHONE = {"width": 1366, "height": 650}, {"width": 380, "height": 700}


@pytest.fixture(scope="module")
def driver():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(driver, request):
    """Chromium, unless a test is parametrised with "firefox"."""
    if getattr(request, "param", "chromium") == "chromium":
        kind, names, options = driver.chromium, ["chromium", "chromium-browser"], {"args": QUIET}
    else:
        kind, names, options = (
            driver.firefox,
            ["firefox-esr", "firefox"],
            {"channel": "moz-firefox"},
        )
    program = next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")
    launched = kind.launch(executable_path=program, **options)
    yield launched
    launched.close()


@pytest.fixture
def opened(browser):
    @contextmanager
    def opened(path, *, phone=False, **options):
        options |= (
            {"viewport": PHONE, "has_touch": True, "is_mobile": True}
            if phone
            else {"viewport": DESKTOP}
        )
        page, faults = browser.new_page(**options), []
        page.set_default_timeout(15_000)
        page.on(
            "console",
            lambda said: (
                said.type == "error" and "ERR_FILE" not in said.text and faults.append(said.text)
            ),
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url),
        )
        page.goto(path.as_uri())
        yield page
        page.set_viewport_size(PHONE)
        page.wait_for_function("() => document.documentElement.scrollWidth <= 380")
        assert not page.locator("#injected").count()
        assert not faults
        page.close()

    return opened
