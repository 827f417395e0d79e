import numpy as np
import pytest
from support import quick, song

import sparsetone as st
from sparsetone.audio.synthesis import STYLES, synthesise
from sparsetone.models import distances as matrix
from sparsetone.models.registry import find_method
from sparsetone.sparse.kernels.histograms import Histograms

RATE = 22_050
TRACKS = [(synthesise(style, n, 0, seconds=3).samples, RATE) for style in STYLES for n in range(5)]
TAGS = [
    {
        f"genre:{style}": 1,
        f"mood:{'calm' if style in ('ambient', 'folk') else 'wild'}": 1,
        "empty:tag": 0,
    }
    for style in np.repeat(list(STYLES), 5)
]
UNSEEN = [(song(style, n, 3), RATE) for style in STYLES for n in range(2)]
DRONE = np.sin(np.arange(3 * RATE) / 10), RATE


@pytest.fixture(scope="module", params=["multiscale", "coupled", "linear"])
def model(request):
    settings = quick(find_method("similarity", request.param))
    return st.SimilarityModel(request.param, settings=settings, random_state=0).fit(TRACKS, TAGS)


def test_the_five_measures_follow_their_formulas():
    rng = np.random.default_rng(0)
    rows = rng.random((300, 50)) * (rng.random((300, 50)) < 0.3)
    rows /= rows.sum(axis=1, keepdims=True)
    out = np.empty((3, 290, 5))
    Histograms(rows).measure(rows[:3], slice(10, 300), out, 0)
    p, q = rows[:3, None], rows[10:]
    expected = [
        (2 * p * q / (p + q + 1e-300)).sum(axis=2),
        np.linalg.norm(p - q, axis=2) / np.sqrt(2),
        np.abs(p - q).sum(axis=2) / 2,
        np.minimum(p, q).sum(axis=2),
        1 - (p * q).sum(axis=2) / np.linalg.norm(p, axis=2) / np.linalg.norm(q, axis=1),
    ]
    np.testing.assert_allclose(out, np.stack(expected, axis=2), atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_distances_are_well_formed_even_with_no_onsets_or_no_tags(model, count):
    assert model.facets_ == ("all", "empty", "genre", "mood")
    for facet in model.facets_:
        distances = model.distances([DRONE, *UNSEEN][:count], facet)
        assert distances.shape == (count, count)
        assert np.isfinite(distances).all()
        assert (distances >= 0).all()
        assert not distances.diagonal().any()
        np.testing.assert_array_equal(distances, distances.T)


def test_a_facet_ignores_what_it_does_not_cover(model):
    genre, mood = (model.distances(UNSEEN, facet) for facet in ("genre", "Mood"))
    assert mood[:2, 2:4].mean() < mood[:2, 4:].mean()
    assert mood[:2, 2:4].mean() < genre[:2, 2:4].mean()
    with pytest.raises(st.InputError, match="no facet 'tempo'; it has: all, empty, genre, mood"):
        model.distances(UNSEEN, "tempo")


def test_neighbours_agree_with_the_matrix_across_tiles(model, monkeypatch):
    whole = model.distances(UNSEEN)
    monkeypatch.setattr(matrix, "_TILE", 3)
    np.testing.assert_allclose(model.distances(UNSEEN), whole, atol=1e-5)
    indices, distances = model.neighbours(UNSEEN, 4)
    np.testing.assert_allclose(distances, np.sort(whole + 9 * np.eye(8), axis=1)[:, :4], atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(whole, indices, axis=1), distances, atol=1e-5)
    assert [sorted(row) for row in model.neighbours(UNSEEN[:3], 100)[0].tolist()] == [
        [1, 2],
        [0, 2],
        [0, 1],
    ]


def test_no_labels_are_needed():
    model = st.SimilarityModel(settings={"max_iter": 5}, random_state=0).fit(TRACKS)
    assert model.neighbours(UNSEEN, 1)[0].ravel().tolist() == [1, 0, 3, 2, 5, 4, 7, 6]
    assert model.analyze(UNSEEN[0])[0].tags is None


def test_a_tag_trained_model_reports_tags():
    weights = np.repeat(np.eye(4), 5, axis=0)
    model = st.SimilarityModel(reuse="starter").fit(
        TRACKS, weights, tag_names=[f"genre:{s}" for s in STYLES]
    )
    tags = model.analyze([UNSEEN[4]])[0].tags
    assert max(tags, key=tags.get) == "genre:metal"


def test_a_large_matrix_is_refused_before_any_audio_is_read():
    with pytest.raises(st.InputError, match="--top"):
        st.load("starter:similarity").distances(["missing.wav"] * 15_001)


def test_distances_to_other_tracks_are_a_corner_of_the_matrix(model):
    distances = model.distances(UNSEEN[:3], "mood", to=UNSEEN[3:])
    np.testing.assert_allclose(distances, model.distances(UNSEEN, "mood")[:3, 3:], atol=1e-5)


def test_only_multiscale_predicts_tags(model):
    if model.method != "multiscale":
        with pytest.raises(st.InputError, match="only a multiscale"):
            model.predict_tags(UNSEEN)
        return
    genres = [f"genre:{style}" for style in STYLES]
    assert model.tag_names_.tolist() == ["empty:tag", *genres, "mood:calm", "mood:wild"]
    assert model.predict_tags(UNSEEN)[:, 1:5].argmax(axis=1).tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_log_odds_recover_faint_tags_and_serve_a_model_that_reuses_them():
    weights = np.repeat([[0.001], [0.01], [0.1], [0.5]], 5, axis=0)
    model = st.SimilarityModel(settings={"link": "logit", "max_iter": 5}, random_state=0)
    predicted = model.fit(TRACKS, weights, tag_names=["mood:loud"]).predict_tags(UNSEEN)
    np.testing.assert_allclose(np.log10(predicted[::2]), np.log10(weights[::5]), atol=0.5)
    genres = np.repeat(list(STYLES), 5)
    kernels = [
        st.GenreClassifier(reuse=reused).fit(TRACKS, genres).model_.kernel
        for reused in (model, st.TrackEmbedder(reuse=model).fit([]))
    ]
    assert kernels[0].landmarks.shape[1] == kernels[1].landmarks.shape[1] + 1
