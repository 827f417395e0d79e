from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from support import encode, song

import sparsetone as st
from sparsetone.audio.synthesis import STYLES, synthesise
from sparsetone.embedding import embeddings
from sparsetone.embedding.head import apply_head, fit_head
from sparsetone.learn.ridge import fit_ridge
from sparsetone.pipeline import cached
from sparsetone.sparse.dictionary import Dictionary

RATE = 22_050
QUICK = {"max_iter": 10}
PIECES = [synthesise(style, n, n // 2, seconds=3) for style in STYLES for n in range(6)]
TRACKS = [(piece.samples, piece.rate) for piece in PIECES]
GENRES = np.repeat(list(STYLES), 6)
UNSEEN = [(song(style), RATE) for style in STYLES]


@pytest.fixture(scope="module")
def genre():
    return st.GenreClassifier(settings=QUICK, random_state=0).fit(TRACKS, GENRES)


def test_genre_from_arrays_files_and_a_saved_model(genre, tmp_path):
    probabilities = genre.predict_proba(UNSEEN)
    assert genre.predict(UNSEEN).tolist() == list(STYLES)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    genre.save(tmp_path / "genre.safetensors")
    loaded = st.load(tmp_path / "genre.safetensors")
    np.testing.assert_array_equal(loaded.predict_proba(UNSEEN), probabilities)
    path = encode(tmp_path / "a.mp3", UNSEEN[1][0] / 50, "libmp3lame", rate=44_100, layout="stereo")
    np.testing.assert_allclose(loaded.predict_proba(path)[0], probabilities[1], atol=0.05)


def test_length_and_inner_silence_change_little(genre):
    clip, long = song(seconds=10), song(seconds=130)
    gapped = np.concatenate([clip[: 5 * RATE], np.zeros(8 * RATE), clip[5 * RATE :]])
    probabilities = genre.predict_proba([(samples, RATE) for samples in (clip, long, gapped)])
    np.testing.assert_allclose(probabilities[1:], probabilities[[0, 0]], atol=0.05)


def test_numeric_labels_and_scikit_learn(tmp_path):
    labels, model = np.repeat([10, 9, 2, 30], 6), st.GenreClassifier("mfcc")
    with pytest.raises(NotFittedError):
        model.predict(UNSEEN)
    assert cross_val_score(clone(model), TRACKS, labels, cv=2).min() > 0.8
    model.fit(TRACKS, labels).save(tmp_path / "m")
    assert st.load(tmp_path / "m").predict(UNSEEN).tolist() == [10, 9, 2, 30]
    assert model.classes_.tolist() == [2, 9, 10, 30]


def test_a_bad_track_is_left_out_of_training_and_named_in_prediction():
    silence = (np.zeros(3 * RATE), RATE)
    with pytest.warns(UserWarning, match="track 0: the audio is silent"):
        model = st.GenreClassifier("mfcc").fit([silence, *TRACKS], ["hush", *GENRES])
    assert "hush" not in model.classes_
    assert [analysis.error for analysis in model.analyze([silence, UNSEEN[0]])] == [
        "the audio is silent",
        None,
    ]
    with pytest.raises(st.TrackError, match="track 1: the audio is silent"):
        model.predict([UNSEEN[0], silence])


def test_a_class_of_one_track_is_learned_with_the_starters_dictionaries():
    model = st.GenreClassifier(reuse="starter", random_state=0).fit(TRACKS[:19], GENRES[:19])
    assert model.model_.embedder.key == st.load("starter:genre").model_.embedder.key
    assert model.predict(UNSEEN).tolist() == list(STYLES)


def test_labels_that_mean_nothing_give_low_confidence(genre):
    labels = np.random.default_rng(0).permutation(GENRES)
    model = st.GenreClassifier(reuse=genre, random_state=0).fit(TRACKS, labels)
    assert (
        model.predict_proba(UNSEEN).max()
        < 0.5
        < 0.8
        < genre.predict_proba(UNSEEN).max(axis=1).min()
    )


def test_more_tracks_than_anchors_are_all_learned_from(genre, monkeypatch):
    monkeypatch.setattr(embeddings, "MAX_ANCHORS", 10)
    model = st.GenreClassifier(reuse=genre, random_state=0).fit(TRACKS, GENRES)
    assert model.predict(UNSEEN).tolist() == list(STYLES)


@pytest.mark.parametrize(
    "settings",
    [
        {"normalise": False, "alpha": 0.1},
        {"pooling": "mean"},
        {"pool_seconds": 5},
        {"spectrum": "cqt"},
        {"pool_first": True},
    ],
)
def test_the_thesis_variants(settings):
    model = st.GenreClassifier(
        "sc", settings={"n_components": 32, **QUICK, **settings}, random_state=0
    )
    assert model.fit(TRACKS, GENRES).score(TRACKS, GENRES) > 0.9


def test_activation_profiles_favour_an_atoms_own_class():
    model = st.GenreClassifier(
        "dsc", settings={"n_components": 32, "supervision": 10, **QUICK}, random_state=0
    )
    profiles = model.fit(TRACKS, GENRES).activation_profiles(UNSEEN, list(STYLES))
    assert profiles.activations.shape == (4, 32)
    assert profiles.own_shares.mean() > 0.3


def test_a_tied_vote_goes_to_the_larger_decision_values():
    model = (
        st.GenreClassifier("sc", settings={"n_components": 8, **QUICK}).fit(TRACKS, GENRES).model_
    )

    def winner(*scores):
        return model.classes.index(model.aggregate([np.array(scores)]).genre)

    assert winner([1, 0.9, 0, 0], [-5, 1, 0, 0]) == 1
    assert winner([1, 0.9, 0, 0], [1, 0.9, 0, 0], [-50, 50, 0, 0]) == 0


def test_a_file_that_the_cache_lacks_is_hashed_once(paths, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARSETONE_CACHE", str(tmp_path))
    content_key, calls = cached._content_key, []
    monkeypatch.setattr(cached, "_content_key", lambda *args: calls.append(1) or content_key(*args))
    st.TrackEmbedder(reuse="starter").fit_transform(paths[:1])  # One track is read in this process.
    assert len(calls) == 1


def test_audio_is_decoded_once_and_a_lost_cache_costs_only_time(tmp_path, monkeypatch):
    extract, calls = cached._extract, []
    monkeypatch.setattr(cached, "_extract", lambda *args: calls.append(1) or extract(*args))
    monkeypatch.setenv("SPARSETONE_CACHE", str(tmp_path))
    model = st.GenreClassifier("mfcc", random_state=0)
    keys = {model.fit(TRACKS, GENRES).model_.key for _ in range(2)}
    assert len(calls) == len(TRACKS)
    monkeypatch.setenv("SPARSETONE_CACHE_GB", "0")
    assert keys == {model.fit(TRACKS, GENRES).model_.key}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["multiscale", "mfcc"])
def test_emotion_follows_a_change_within_a_track(method, genre):
    def joined(first, second, number):
        return np.concatenate([song(first, number, 10), song(second, number, 10)]), RATE

    rising = np.repeat([[0, -0.8], [0, 0.8]], 20, axis=0)
    timed = np.column_stack([np.arange(1, 41) / 2, rising[::-1]])
    tracks = [joined("ambient", "techno", n) for n in (1, 2)] + [
        joined("techno", "ambient", n) for n in (3, 4)
    ]
    model = st.EmotionRegressor(
        method, reuse=genre if method == "multiscale" else None, random_state=0
    )
    model.fit(tracks, [rising, rising, timed, timed])
    [timeline] = model.predict_timeline([joined("ambient", "techno", 5)])
    np.testing.assert_array_equal(timeline[:, 0], timed[:, 0])
    assert timeline[:12, 2].mean() < -0.4 < 0.4 < timeline[-12:, 2].mean()
    np.testing.assert_allclose(
        model.predict([joined("ambient", "techno", 5)])[0], timeline[:, 1:].mean(axis=0)
    )


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (st.GenreClassifier("best"), GENRES, "no method 'best'"),
        (st.GenreClassifier(settings={"atoms": 3}), GENRES, "no setting 'atoms'"),
        (st.GenreClassifier("mfcc", reuse="starter"), GENRES, "cannot reuse"),
        (st.GenreClassifier("mfcc"), GENRES[1:], "y has 23 entries for 24 tracks"),
        (st.GenreClassifier("mfcc"), ["Rock"] * 24, "two or more genres"),
        (st.EmotionRegressor("mean"), np.full((24, 2), 5), "from -1 to 1"),
        (st.EmotionRegressor("mean"), [[[99, 0, 0]]] * 24, "no label's time"),
        (st.EmotionRegressor("mean"), [[[0, 0, 0], [500, 0, 0], [1000, 0, 0]]] * 24, "48 of 72"),
        (st.GenreClassifier(reuse="starter", settings={"alpha": 0.9}), GENRES, "alpha cannot be"),
        (st.GenreClassifier(settings={"alpha": 0}), GENRES, "alpha must be above 0"),
        (st.SimilarityModel("coupled"), None, "needs tags or genres"),
    ],
)
def test_errors_name_their_cause(model, y, message):
    with pytest.raises(st.InputError, match=message):
        model.fit(TRACKS, y)


def test_labels_come_back_as_given():
    labels = np.repeat(["A", "a", "hip-hop", "hip hop "], 6)
    model = st.GenreClassifier("mfcc", random_state=0).fit(TRACKS, labels)
    assert model.classes_.tolist() == sorted(set(labels))
    assert model.score(TRACKS, labels) == 1


def test_a_few_late_labels_are_counted():
    with pytest.warns(UserWarning, match="24 timed labels lie past the end"):
        st.EmotionRegressor("mean").fit(TRACKS, [[[1, 0, 0], [3, 0, 0], [3.5, 0, 0]]] * 24)


def test_a_reused_models_name_terms_and_settings_carry_over(genre):
    info = st.GenreClassifier(reuse="starter").fit(TRACKS, GENRES).model_.info
    assert (info["reused_model"], "research" in info["terms"]) == ("starter:similarity", True)
    settings = st.GenreClassifier(reuse=genre).fit(TRACKS, GENRES).model_.info["settings"]
    assert settings["max_iter"] == QUICK["max_iter"]


def test_a_cache_entry_that_is_damaged_in_place_is_computed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARSETONE_CACHE", str(tmp_path))
    model = st.GenreClassifier("mfcc", random_state=0)
    key = model.fit(TRACKS, GENRES).model_.key
    entries = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path, content in entries.items():
        path.write_bytes(content[:-40] + b"damaged!" + content[-32:])
    assert model.fit(TRACKS, GENRES).model_.key == key
    assert {path: path.read_bytes() for path in entries} == entries


def test_the_kernel_learns_what_no_linear_head_can():
    rng, angles = np.random.default_rng(0), np.random.default_rng(1).uniform(0, 2 * np.pi, 300)
    X = (np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0, 2, (300, 1))).astype(
        "f4"
    )
    Y = np.square(X).sum(axis=1, keepdims=True)
    space = embeddings.Subspace(np.zeros(2), np.ones(2), np.eye(2, dtype="f4"), X.var(axis=0))
    rows = embeddings.Embeddings(
        space, X[:200], Y[:200], np.arange(200), np.ones(200, bool), X[:200, :0]
    )

    def error(kernel):
        ridge = partial(fit_ridge, Y=Y[:200], groups=rows.tracks, rng=rng, n_jobs=1)
        *head, _ = fit_head(rows, ridge, kernel=kernel)
        return np.square(apply_head(*head, X[200:]) - Y[200:]).mean() / Y.var()

    assert error(True) < 0.05 < 0.8 < error(False)


def test_weighted_genres_teach_a_genre_that_is_never_the_strongest():
    frame = pd.get_dummies(pd.Series(GENRES)).add_prefix("genre:") * 1.0
    frame["genre:loud"] = np.isin(GENRES, ["metal", "techno"]) * 0.6
    model = st.GenreClassifier(reuse="starter", random_state=0).fit(TRACKS, frame)
    assert model.classes_.tolist() == ["ambient", "folk", "loud", "metal", "techno"]
    assert model.predict(UNSEEN).tolist() == list(STYLES)
    runners_up = np.argsort(-model.predict_proba(UNSEEN))[:, 1]
    assert runners_up[2:].tolist() == [2, 2]
    as_mappings = clone(model).fit(TRACKS, frame.to_dict("records"))
    assert as_mappings.model_.key == model.model_.key


def test_new_models_answer_alike_with_any_correct_solver(genre, monkeypatch):
    expected = genre.predict_proba(UNSEEN)

    def exact(self, rows):
        return st.encode(rows, self.atoms.astype(float), self.alpha, solver="exact")

    monkeypatch.setattr(Dictionary, "__call__", exact)
    np.testing.assert_allclose(genre.predict_proba(UNSEEN), expected, atol=1e-4)
