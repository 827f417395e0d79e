"""Every page, in headless Chromium."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import encode, song

from sparsetone.audio.synthesis import STYLES

playwright = pytest.importorskip("playwright.sync_api")
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(BROWSER is None, reason="Chromium is not installed")

STORED = Path(__file__).parents[1] / "stored" / "format-1"
MARKUP = "<b>x<img src=x id=injected>"
HOSTILE = f"</script>{MARKUP}"


@pytest.fixture(scope="module")
def browser():
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=BROWSER, args=quiet)


@pytest.fixture
def opened(browser):
    """Open a page, and afterwards check what must hold for all of them."""

    @contextmanager
    def opened(path):
        page, faults = browser.new_page(), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url),
        )
        page.goto(path.as_uri())
        assert page.locator(".plot").count() == page.locator(".plot .svg-container").count()
        yield page
        page.set_viewport_size({"width": 380, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 380")
        assert not page.locator("#injected").count()
        assert not faults
        page.close()

    return opened


def test_the_demo_ends_with_a_report_on_all_three_tasks(run, opened, tmp_path):
    ran = run("demo", "-o", tmp_path)
    assert ran.status == 0
    assert ran.out.splitlines()[-1] == f"Report: {tmp_path / 'report.html'}"
    with opened(tmp_path / "report.html") as page:
        captions = page.locator("figcaption").all_inner_texts()
        for wanted in [
            "Confusion",
            "valence-arousal plane",
            "Precision at k",
            "Neighbours",
            "Settings",
        ]:
            assert any(wanted in caption for caption in captions)


def test_labels_full_of_markup_stay_text(run, opened, paths, tmp_path):
    rows = [f"{path},{[MARKUP, HOSTILE][i // 4]}" for i, path in enumerate(paths[4:12])]
    (tmp_path / "labels.csv").write_text("\n".join(["path,genre", *rows]))
    data, model, page = tmp_path / "labels.csv", tmp_path / "m", tmp_path / "page.html"
    track = shutil.copy(paths[0], tmp_path / f"{MARKUP}.wav")
    run("train", "genre", data, "-o", model, "--reuse", "starter")
    for command in [
        ("evaluate", "genre", data, "--method", "mfcc"),
        ("inspect", model),
        ("analyze", track, "--model", model),
    ]:
        assert run(*command, "--report", page).status == 0
        with opened(page) as shown:
            assert MARKUP in shown.locator(".ytick").all_text_contents()


@pytest.mark.parametrize(
    "name",
    ["genre-two-layer", "genre-mfcc", "emotion-ssc", "emotion-multiscale", "similarity-coupled"],
)
def test_any_kind_of_model_can_be_shown(name, run, opened, paths, tmp_path):
    model, page = STORED / f"{name}.safetensors", tmp_path / "page.html"
    assert run("inspect", model, "--report", page).status == 0
    with opened(page) as shown:
        assert ("Learning curve" in shown.inner_text("body")) == (name != "genre-mfcc")
    assert run("analyze", paths[0], "--model", model, "--report", page).status == 0
    with opened(page) as shown:
        assert "After local contrast normalisation" in shown.inner_text("body")


def test_the_map_can_be_searched_clicked_and_played(run, opened, tmp_path):
    for n, style in enumerate([*STYLES] * 3):
        tags = {"artist": style.title(), "title": HOSTILE if n == 0 else f"Pièce {n}"}
        tags["album"] = "Don\u2019t Leave Łódź, Bjørn" if n == 1 else ""
        encode(tmp_path / f"#{n} 100%.flac", song(style, n, 3), "flac", tags=tags)
    library = "--library", tmp_path / "l.db"
    run("scan", tmp_path, *library)
    assert run("map", *library, "-o", tmp_path / "map.html").status == 0
    with opened(tmp_path / "map.html") as page:
        page.fill("#search", "metal piece")
        assert page.inner_text("#count") == "3 found"
        for words in ("don't lodz bjorn", "Łódź don\u2019t"):
            page.fill("#search", words)
            assert page.inner_text("#count") == "1 found"
        page.fill("#search", "script")
        page.click("#results button")
        assert page.inner_text("#playing") == f"Ambient - {HOSTILE}"
        page.wait_for_function("() => document.getElementById('player').currentTime > 0")
        page.fill("#search", "")
        page.click("[data-view=similarity]")
        x, y = page.evaluate("() => placeOf(library.label.indexOf('Metal - Pièce 6'))")
        page.click("#map", position={"x": x, "y": y})
        assert page.inner_text("#playing") == "Metal - Pièce 6"
        assert page.locator("#neighbours button").first.inner_text().startswith("Metal")
