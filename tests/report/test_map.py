"""The map, by mouse, touch and keyboard."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.audio.synthesis import STYLES
from sparsetone.report.map import write_map
from sparsetone.text import clock

HOSTILE = "</script><b>x<img src=x id=injected>"
BOTH = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    """Twelve real files, with known genres and moods: track n lies at (n / 20, n % 4 / 10)."""
    folder = tmp_path_factory.mktemp("map") / "Shelf"
    for n, style in enumerate([*STYLES] * 3):
        tags = {"artist": style.title(), "title": HOSTILE if n == 0 else f"Pièce {n}"}
        tags["album"] = "Don\u2019t Leave Łódź, Bjørn" if n == 1 else ""
        encode(folder / f"#{n:02} 100% é.flac", song(style, n, 2), "flac", tags=tags)
    encode(folder / "#00 untagged copy.wav", song("folk", 5, 2), rate=44_100)
    encode(folder / "gone.wav", song("folk", 77, 2))
    with st.Library(folder / "l.db") as library:
        library.scan(folder, n_jobs=1)
        (folder / "gone.wav").unlink()
        library.scan(folder)
        found = library.layout()
    for n, track in enumerate(found.tracks):
        track.genre, track.probability, track.music = (
            list(STYLES)[n % 4],
            0.9 if n < 8 else 0.27,
            True,
        )
        track.valence, track.arousal = n / 20, n % 4 / 10
    return replace(found, tags=[["sound:piano"] * (n % 2) for n in range(len(found.tracks))])


@pytest.fixture(scope="module")
def drawn(layout, tmp_path_factory):
    write_map(layout, path := tmp_path_factory.mktemp("page") / "map.html")
    return path


def listed(page):
    return page.evaluate("list.tracks")


def pixel(page, track):
    """Where a track is drawn, on the page."""
    box = page.locator("#map").bounding_box()
    x, y = page.evaluate(
        "n => ['x', 'y'].map(a => camera.frame()[a](camera.view[a].unit[n]))", track
    )
    return np.array([box["x"] + x, box["y"] + y])


def swipe(page, *fingers):
    """Move fingers, each from one pixel to another."""
    session = page.context.new_cdp_session(page)
    for step, share in enumerate(np.linspace(0, 1, 8)):
        points = [
            dict(zip("xy", a + share * (b - a), strict=True), id=n)
            for n, (a, b) in enumerate(fingers)
        ]
        session.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": points},
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@BOTH
def test_filters_add_up_and_search_as_the_command_line_does(drawn, opened):
    with opened(drawn) as page:
        assert page.inner_text("#count") == "12 tracks, 0:24"  # With no copy or missing file
        assert page.evaluate("document.documentElement.scrollHeight") <= 650
        for words, found in [
            ("metal - piece", [2, 6, 10]),
            ("don't lodz bjorn", [1]),
            ("Łódź don\u2019t", [1]),
            ("shelf #03", [3]),
            ("untagged", [5]),
            ("script", [0]),
        ]:
            page.fill("#search", words)
            assert listed(page) == found
        assert page.inner_text("#rows").split("\n")[0] in f"Ambient - {HOSTILE}"
        page.fill("#search", "piece")
        page.click("#genres >> text=metal")
        page.click("#genres >> text=folk")
        assert page.inner_text("#count") == "4 tracks, 0:08"  # Weak guesses do not count.
        page.select_option("#tags", label="sound:piano")
        assert listed(page) == [1, 5]
        page.click("#chips button")
        assert listed(page) == [1, 2, 5, 6]


@BOTH
def test_a_mouse_selects_a_region_zooms_and_picks(drawn, opened):
    with opened(drawn) as page:
        page.mouse.move(*pixel(page, 7) + np.array([-150, -12]))
        page.mouse.down()
        page.mouse.move(*pixel(page, 10) + np.array([9, 9]), steps=3)
        page.mouse.up()
        assert (listed(page), page.is_hidden("#now")) == ([6, 7, 10], True)
        page.mouse.move(*pixel(page, 10))
        assert "metal? 27%" in page.inner_text("#tooltip")
        assert "predictions" in page.inner_text("#hint")
        page.click("#chips button")
        place = pixel(page, 10)
        page.mouse.move(*place)
        page.mouse.wheel(0, -600)
        page.wait_for_function("() => camera.zoom > 2")
        np.testing.assert_allclose(pixel(page, 10), place, atol=5)
        page.fill("#search", "script")  # Its one result is out of sight, until the view gives way.
        assert page.evaluate("camera.isWithin(0, camera.bounds())")


def test_tracks_play_in_turn_and_neighbours_can_be_queued(layout, drawn, opened, tmp_path):
    gone = [replace(t, path=t.path + "x" * (n == 6)) for n, t in enumerate(layout.tracks)]
    write_map(replace(layout, tracks=gone), tmp_path / "map.html")
    with opened(tmp_path / "map.html") as page:
        page.fill("#search", "metal")
        page.click("#play")
        assert page.inner_text("#playing") == "Metal - Pièce 2"
        page.wait_for_function("() => queue.track === 10 && audio.currentTime > 0")
        assert "Could not play Metal - Pièce 6" in page.inner_text("#trouble")
        page.mouse.click(*pixel(page, 4))  # It is no match, but it is ringed.
        assert page.inner_text("#playing") == "Ambient - Pièce 4"
        page.click("#more")
        assert page.evaluate("queue.tracks") == listed(page) == [4, *layout.neighbours[4]]
        page.click("#chips button")
        assert listed(page) == [2, 6, 10]


def test_the_saved_playlist_is_that_of_the_command_line_and_plays(layout, drawn, opened, tmp_path):
    with opened(drawn) as page:
        page.click("#genres >> text=ambient")
        with page.expect_download() as saving:
            page.click("#save")
        assert saving.value.suggested_filename == "ambient.m3u8"
        saving.value.save_as(tmp_path / "saved.m3u8")
    st.write_playlist(layout.tracks[0:8:4], tmp_path / "expected.m3u8")
    assert (tmp_path / "saved.m3u8").read_bytes() == (tmp_path / "expected.m3u8").read_bytes()
    if shutil.which("mpv"):
        command = ["mpv", "--no-config", "--ao=null", "--ao-null-untimed", tmp_path / "saved.m3u8"]
        assert subprocess.check_output(command, text=True).count("Playing: ") == 2


def test_a_track_of_a_cue_sheet_plays_only_its_own_stretch(layout, opened, tmp_path):
    image = encode(tmp_path / "image.flac", song(seconds=30), "flac")
    parts = [
        replace(t, path=str(image), start=20.0 - 15 * n, seconds=1.0)
        for n, t in enumerate(layout.tracks[:2])
    ]
    write_map(replace(layout, tracks=[*parts, *layout.tracks[2:]]), tmp_path / "map.html")
    with opened(tmp_path / "map.html") as page:
        page.click("#play")
        page.wait_for_function("() => queue.track === 0 && audio.currentTime >= 20")
        page.wait_for_function("() => queue.track === 1 && Math.floor(audio.currentTime) === 5")


@BOTH
def test_the_keyboard_alone_does_it_all(drawn, opened):
    def tab_to(name):
        for presses in range(1, 20):
            page.keyboard.press("Tab")
            if page.evaluate("name => document.activeElement.matches(name)", name):
                return presses
        pytest.fail(f"Tab does not reach {name}")

    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)

    with opened(drawn) as page:
        tab_to("#map")
        press("+ + " + 5 * "ArrowLeft " + 3 * "ArrowDown " + "Enter")
        assert 0 < len(listed(page)) < 6
        assert tab_to("#genres button") == 1
        assert tab_to("#chips button") == 3
        press("Enter")
        assert len(listed(page)) == 12
        page.focus("#genres button")
        press("ArrowRight Enter")
        assert listed(page) == [1, 5]
        tab_to("#list")
        press("End Enter")
        assert page.inner_text("#playing") == "Folk - Pièce 5"
        assert tab_to("#more") == 1
        press("Enter")
        assert len(listed(page)) == 12


def test_fingers_zoom_select_and_pick_and_a_swipe_leaves_the_points_alone(drawn, opened):
    with opened(drawn, phone=True) as page:
        middle, side = pixel(page, 5), np.array([30, 0])
        swipe(page, (middle, middle + 4 * side))
        np.testing.assert_array_equal(pixel(page, 5), middle)
        swipe(page, (middle - side, middle - 3 * side), (middle + side, middle + 3 * side))
        assert page.evaluate("camera.zoom") == pytest.approx(3, rel=0.1)
        page.tap("#reset")
        assert page.is_hidden("#now")
        page.tap("#selecting")
        swipe(page, (pixel(page, 6) - 8, pixel(page, 9) + 8))
        assert listed(page) == [6, 9]
        page.touchscreen.tap(*pixel(page, 9) + 10)
        assert page.inner_text("#playing") == "Folk - Pièce 9"
        swipe(page, (middle, middle - [0, 150]))
        page.wait_for_function("() => scrollY > 50")


def test_a_long_list_is_all_there_and_genres_have_colours_of_their_own(layout, opened, tmp_path):
    count, rng = 5000, np.random.default_rng(0)
    tracks = [replace(layout.tracks[1], title=f"{n}", genre=f"g{n % 24}") for n in range(count)]
    places, neighbours = rng.random((count, 2)), rng.integers(count, size=(count, 3))
    write_map(
        st.Layout(tracks, places, neighbours, [""] * count, [[]] * count), Path(tmp_path, "m.html")
    )
    with opened(tmp_path / "m.html") as page:
        assert page.inner_text("#count") == f"5,000 tracks, {clock(2 * count)}"
        page.press("#list", "End")
        assert page.get_attribute("#rows .active", "title") == "Folk - 4999"
        assert page.locator("#rows > div").count() < 20
        assert page.evaluate("new Set(library.genres.map((_, n) => colourOf(n))).size") == 24
