"""The pages of tracks, models and evaluations."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.audio.recording import Recording
from sparsetone.embedding.head import apply_head
from sparsetone.models.files import starter

STORED = Path(__file__).parents[1] / "stored" / "format-1"
MARKUP = "<b>x<img src=x id=injected>"
HOSTILE = f"</script>{MARKUP}"


def test_the_demo_ends_with_a_map_and_a_report_on_all_three_tasks(run, opened, tmp_path):
    result = run("demo", "-o", tmp_path)
    assert (result.status, "Warning" in result.err) == (0, False)
    map_page, report = (Path(line.partition(": ")[2]) for line in result.out.splitlines()[-2:])
    assert report.stat().st_size < 300_000
    with opened(report) as page:
        text = page.inner_text("body")
        for phrase in [
            "Confusion",
            "arousal plane",
            "Precision at k",
            "Neighbours",
            "constant guess",
        ]:
            assert phrase in text
        assert page.locator(".lead").count() == page.locator("pre").count() == 3
    with opened(map_page) as page:
        page.click("#genres >> text=metal")
        assert page.inner_text("#count") == "12 tracks, 1:36"


def test_an_evaluation_names_its_winner_and_the_command_that_repeats_it(
    run, opened, music, monkeypatch
):
    monkeypatch.chdir(music)
    options = "--method multiscale --reuse starter --whole --folds 2 --seed 3 --set degraded=0"
    first = run(
        "evaluate",
        "genre",
        "synthetic-labels.csv",
        *options.split(),
        "--format",
        "jsonl",
        "--report",
        "r.html",
    )
    with opened(music / "r.html") as page:
        lead, command = page.inner_text(".lead"), page.inner_text("pre")
    assert lead.startswith("multiscale won on accuracy")
    assert f"a lead of {first.rows[1]['accuracy_gap']:.3f}, which is beyond noise" in lead
    assert {"--whole", "--reuse", "--protocol"} <= set(shlex.split(command))
    monkeypatch.chdir(music.parent)
    again = run(*shlex.split(command)[1:], "--format", "jsonl").rows[0]
    for name in ("mean_confidence", "settings", "seed", "split"):
        assert again[name] == first.rows[0][name]


@pytest.mark.parametrize(
    ("main", "noise", "verdict"),
    [
        (
            "accuracy",
            0.01,
            "b won on accuracy, with 0.600 against 0.500 for a: a lead of 0.100, which is beyond",
        ),
        ("accuracy", 0.2, "which is within noise"),
        ("mean_distance", 0.01, "a won on mean distance, with 0.500 against 0.600"),
    ],
)
def test_the_verdict_follows_the_scores(main, noise, verdict):
    rng = np.random.default_rng(0)
    results = [
        st.Result(name, {main: st.Score.of(value, rng.normal(value, noise, 999))}, [])
        for name, value in [("a", 0.5), ("b", 0.6)]
    ]
    assert verdict in st.Evaluation("genre", [], "", 0, [], [], results, [], 0, 0).verdict


def test_many_classes_with_long_names_full_of_markup_all_show(run, opened, paths, tmp_path):
    names = [MARKUP, HOSTILE, *(f"{'A very long name of a genre, ' * 3}{n}" for n in range(22))]
    rows = [f'{path},"{names[i % 24]}"' for i, path in enumerate(paths)]
    (tmp_path / "labels.csv").write_text("\n".join(["path,genre", *rows]))
    data, model, page = tmp_path / "labels.csv", tmp_path / "m", tmp_path / "page.html"
    run("train", "genre", data, "-o", model, "--reuse", "starter")
    run("evaluate", "genre", data, "--model", model, "--report", page)
    with opened(page) as shown:
        assert sorted(shown.locator(".matrix th").all_text_contents()[1:]) == sorted(names)
        counts = shown.locator(".matrix td:not(:first-child)").all_text_contents()
        assert (len(counts), sum(map(int, counts))) == (24 * 24, len(paths))
    run("inspect", model, "--report", page)
    with opened(page) as shown:
        assert sorted(shown.locator("summary").all_text_contents()) == sorted(names)
        shown.locator("summary").last.click()
        captions = shown.locator("details[open] figcaption").all_inner_texts()
        weights = [float(caption.split()[-1]) for caption in captions]
        assert (len(weights), weights) == (8, sorted(weights, reverse=True))
        assert "non-commercial research only" in shown.inner_text("body")
    run(
        "analyze",
        shutil.copy(paths[0], tmp_path / f"{MARKUP}.wav"),
        "--model",
        model,
        "--report",
        page,
    )
    with opened(page) as shown:
        assert shown.locator(".bars span").first.inner_text() == MARKUP


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("genre-two-layer", "After local contrast normalisation"),
        ("genre-mfcc", "MFCCs"),
        ("emotion-ssc", "pooled by block"),
        ("emotion-chroma", "Chroma by block"),
        ("emotion-mean", "Emotion over time"),
        ("emotion-multiscale", "Pitch spectrogram"),
        ("similarity-coupled", "MFCCs"),
    ],
)
def test_any_kind_of_model_can_be_shown(name, features, run, opened, paths, tmp_path):
    model, page = STORED / f"{name}.safetensors", tmp_path / "page.html"
    assert run("inspect", model, "--report", page).status == 0
    with opened(page) as shown:
        text = shown.inner_text("body")
        assert ("Learning curve" in text) == (name.split("-")[1] not in ("mfcc", "chroma", "mean"))
        assert ("ambient, folk, metal, techno" in text) == name.startswith("similarity")
    assert run("analyze", paths[0], "--model", model, "--report", page).status == 0
    with opened(page) as shown:
        text = shown.inner_text("body")
        assert (features in text, model.name in text) == (True, True)
        assert (
            ("contrast normalisation" in text)
            == ("the atoms behind" in text)
            == (name == "genre-two-layer")
        )


def test_an_atoms_weight_is_what_its_surplus_adds_to_the_score(paths):
    model = starter("genre")
    segments = [
        model.front_end.extract(segment)[0] for segment in Recording(paths[20], whole=False)
    ]
    top = model.atoms_behind(segments, "metal")[0]
    embedding = model.embedder.embed_track(segments)
    offset = sum(view.shape[2] for view in model.embedder.views[: top.dictionary])
    usual = model.profiles[:, offset + top.atom].mean(dtype=float)
    # Lower the atom's activation to its usual level, and measure how much the score falls.
    lowered = embedding.copy()
    uses = model.embedder.by_view(lowered)[top.dictionary][..., top.atom]
    uses[:, int(top.sign < 0)] *= np.sqrt(usual / np.square(uses).sum())
    scores = apply_head(model.head, model.kernel, np.array([embedding, lowered]))
    before, after = scores[:, model.classes.index("metal")]
    assert top.weight == pytest.approx(before - after, rel=0.15)
    assert top.weight > 0


@pytest.mark.parametrize(
    ("browser", "phone"),
    [("chromium", False), ("chromium", True), ("firefox", False)],
    indirect=["browser"],
)
def test_the_emotion_plot_controls_the_player_and_shows_its_position(phone, run, opened, tmp_path):
    encode(
        tmp_path / "a/#1.flac",
        np.concatenate([song(seconds=5), np.zeros(220_500), song("metal", 0, 5)]),
        "flac",
    )
    encode(tmp_path / "b/#1.flac", 0 * song(), "flac")
    assert run("analyze", tmp_path, "--report", tmp_path / "page.html").status == 1
    with opened(tmp_path / "page.html", phone=phone) as page:
        headings = page.locator("h2").all_inner_texts()
        assert (Path(headings[0]), Path(headings[-2])) == (Path("a/#1.flac"), Path("b/#1.flac"))
        assert "the audio is silent" in page.inner_text("body")
        curve = page.locator("[role=slider]").first
        assert curve.locator("path.dashed").get_attribute("d").count("M") == 2
        assert "0:15" in page.locator(".x-ticks").first.inner_text()
        spot = {"x": 0.8 * curve.bounding_box()["width"], "y": 50}
        page.evaluate(
            "document.querySelector('audio').onplay = e => window.from = e.target.currentTime; 0"
        )
        if phone:
            curve.tap(position=spot)
        else:
            curve.click(position=spot)
        assert 15.8 < page.wait_for_function("() => window.from").json_value() < 16.5
        if page.context.browser.browser_type.name == "chromium":  # Firefox needs a sound card.
            page.wait_for_function(
                "() => parseFloat(document.querySelector('.cursor').style.left) > 83"
            )
            curve.press("Home")
            page.wait_for_function(
                "() => parseFloat(document.querySelector('.cursor').style.left) < 20"
            )


def test_pages_follow_the_dark_setting(run, opened, tmp_path):
    run("inspect", "starter:emotion", "--report", tmp_path / "page.html")
    for scheme, paper in [("light", "rgb(253, 253, 252)"), ("dark", "rgb(22, 25, 29)")]:
        with opened(tmp_path / "page.html", color_scheme=scheme) as page:
            assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
