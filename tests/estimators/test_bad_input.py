"""The forms that labels may take, and the refusal of bad input before any track is read."""

import numpy as np
import pytest

import sparsetone as st

TRACKS = ["missing-1.flac", "missing-2.flac"]
LABELS = ["rock", "jazz"]
BAD_CALLS = {
    "list of tracks": lambda: st.GenreClassifier().fit(None, LABELS),
    "no tracks": lambda: st.EmotionRegressor().fit([], []),
    "y cannot": lambda: st.GenreClassifier().fit(TRACKS, None),
    "y must list": lambda: st.GenreClassifier().fit(TRACKS, "ab"),
    "text or a number": lambda: st.GenreClassifier().fit(TRACKS, [object(), object()]),
    "y for missing-1": lambda: st.EmotionRegressor().fit(TRACKS, LABELS),
    "tag weights": lambda: st.SimilarityModel().fit(TRACKS, [{"calm": "yes"}] * 2),
    "groups": lambda: st.GenreClassifier().fit(TRACKS, LABELS, groups=3),
    "settings must": lambda: st.GenreClassifier(settings=[1]).fit(TRACKS, LABELS),
    "alpha must": lambda: st.TrackEmbedder(settings={"alpha": np.eye(9)}).fit(TRACKS),
    "no method": lambda: st.GenreClassifier(["sc"]).fit(TRACKS, LABELS),
    "random_state": lambda: st.GenreClassifier(random_state=-1).fit(TRACKS, LABELS),
    "n_jobs": lambda: st.GenreClassifier(n_jobs="all").fit(TRACKS, LABELS),
    "whole": lambda: st.GenreClassifier(whole="no").fit(TRACKS, LABELS),
    "misspelt": lambda: st.GenreClassifier().set_params(misspelt=1),
    "model file must": lambda: st.load(None),
    "does not exist": lambda: st.load("starter:genre").save("missing/model.safetensors"),
    "data": lambda: st.evaluate("genre", [3]),
    "folds": lambda: st.evaluate("genre", "missing.csv", folds=2.5),
    "methods": lambda: st.evaluate("genre", "missing.csv", methods=3),
    "0 or more": lambda: st.evaluate("genre", "missing.csv", random_state=-1),
}


@pytest.mark.parametrize("cause", BAD_CALLS)
def test_bad_input_is_refused_in_one_line(cause):
    with pytest.raises(st.InputError, match=cause) as caught:
        BAD_CALLS[cause]()
    assert "\n" not in str(caught.value)


def test_lists_of_tag_names_mean_tags_of_full_weight(paths):
    tracks = paths[::8]
    names = [["genre:rock", "Loud"], ("genre:jazz",), {"genre:rock", "mood:calm"}, []]
    model = st.SimilarityModel(reuse="starter", random_state=0, n_jobs=1)
    result = model.fit(tracks, names).predict_tags(tracks[:1])
    assert model.tag_names_.tolist() == ["genre:jazz", "genre:rock", "mood:calm", "tag:loud"]
    model.fit(tracks, [dict.fromkeys(tags, 1.0) for tags in names])
    np.testing.assert_array_equal(result, model.predict_tags(tracks[:1]))


def test_lists_of_genres_mean_equal_weights(paths):
    tracks, genres = paths[::8], [["rock", "pop"], ["jazz"], ["jazz"], ["rock", "pop"]]
    model = st.GenreClassifier(reuse="starter", random_state=0, n_jobs=1).fit(tracks, genres)
    assert model.classes_.tolist() == ["jazz", "pop", "rock"]
    _, pop, rock = model.predict_proba(tracks[:1])[0]
    assert pop == pytest.approx(rock, abs=0.01)
