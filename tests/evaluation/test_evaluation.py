import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics
from support import encode, song

import sparsetone as st
from sparsetone import InputError
from sparsetone.datasets.examples import Example
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.emotion import EmotionScoring
from sparsetone.evaluation.folds import make_split
from sparsetone.evaluation.genre import GenreScoring
from sparsetone.evaluation.records import Fold
from sparsetone.evaluation.similarity import SimilarityScoring, genre_precisions
from sparsetone.learn.splits import assign_folds
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

RNG = np.random.default_rng(0)


def one_fold(count):
    return [Fold(np.arange(count), np.arange(count))]


@pytest.fixture(scope="module")
def train_set(examples, tmp_path_factory):
    """The collection; then a file copied, a song in two codecs, and an artist spelled two ways."""
    folder = tmp_path_factory.mktemp("copies")
    copies = [
        shutil.copy(examples[0].path, folder / "copy.wav"),
        encode(folder / "a.flac", song(), "flac"),
        encode(folder / "a.mp3", np.pad(song() / 3, (15_435, 0)), "libmp3lame", rate=44_100),
    ]
    more = [Example(str(path), f"someone {i}", genre="folk") for i, path in enumerate(copies)]
    respelled = replace(examples[3], artist=f" {examples[3].artist.upper()} feat. Guest")
    return TrainSet.read([*examples[:3], respelled, *examples[4:], *more], [], Workers())


@pytest.mark.parametrize("seed", range(8))
def test_no_artist_or_recording_is_on_both_sides(train_set, seed):
    split = make_split(train_set, 4, seed, by_artist=True)
    assert split.description == "4 folds by artist"
    assert sorted(np.concatenate([fold.test for fold in split.folds])) == list(range(35))
    for fold in split.folds:
        assert sorted([*fold.train, *fold.test]) == list(range(35))
        for pair in [(0, 32), (33, 34), *((i, i + 1) for i in range(0, 32, 2))]:
            assert np.isin(pair, fold.test).sum() != 1
    assert len(set(train_set.groups)) == 17


def test_a_given_split_drops_training_copies_of_test_audio(train_set):
    parts = ["valid"] * 4 + ["train"] * 28 + ["test", "train", "test"]
    split_examples = [
        replace(example, split=part)
        for example, part in zip(train_set.examples, parts, strict=True)
    ]
    split = make_split(replace(train_set, examples=split_examples), 5, 0, by_artist=True)
    assert (split.folds[0].train.tolist(), split.folds[0].test.tolist()) == (
        list(range(1, 32)),
        [32, 34],
    )
    assert "2 training tracks repeat" in split.notes[0]


def test_too_few_artists_are_reported(train_set):
    split = make_split(train_set.subset(np.arange(6)), 5, 0, by_artist=True)
    assert split.notes == ["there are only 3 distinct artists, so 3 folds are used"]
    with pytest.raises(InputError, match="only one artist"):
        make_split(train_set.subset(np.arange(2)), 5, 0, by_artist=True)


def test_folds_are_even_in_each_class():
    classes = np.repeat([0, 1, 2], [50, 20, 5])
    folds = assign_folds(np.arange(75), 5, RNG, classes)
    assert all(np.bincount(classes[folds == fold]).tolist() == [10, 4, 1] for fold in range(5))


def test_genre_scores_match_scikit_learn():
    truth, guesses = RNG.choice(list("abc"), (2, 400), p=[0.7, 0.2, 0.1])
    scoring = GenreScoring([Example("", genre=genre) for genre in truth], one_fold(400))
    result = scoring.score("m", [[(guess, 0.5) for guess in guesses]])
    accuracy = result.scores["accuracy"]
    assert accuracy.value == metrics.accuracy_score(truth, guesses)
    assert accuracy.high - accuracy.low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)
    assert result.scores["balanced_accuracy"].value == pytest.approx(
        metrics.balanced_accuracy_score(truth, guesses)
    )
    assert result.scores["macro_f1"].value == pytest.approx(
        metrics.f1_score(truth, guesses, average="macro")
    )
    assert result.details["confusion"] == metrics.confusion_matrix(truth, guesses).tolist()
    assert {guess for guess, _ in scoring.baselines()["majority"][0]} == {"a"}


def test_a_class_that_cannot_be_measured_is_named():
    scoring = GenreScoring(
        [Example("", genre=genre) for genre in "aabc"], [Fold(np.r_[0, 3], np.r_[1, 2])]
    )
    assert [note[:20] for note in scoring.notes()] == [
        "b cannot be measured",
        "c cannot be measured",
    ]


def test_emotion_scores_pool_blocks_but_resample_tracks():
    tracks = [RNG.uniform(-1, 1, (1, 5)).repeat(size, axis=0) for size in RNG.integers(20, 90, 30)]
    rows = np.concatenate(tracks)
    scores = EmotionScoring([Example("")] * 30, one_fold(30)).score("m", [tracks]).scores
    assert scores["valence_rmse"].value == pytest.approx(
        metrics.root_mean_squared_error(rows[:, 1], rows[:, 3])
    )
    assert scores["arousal_r2"].value == pytest.approx(metrics.r2_score(rows[:, 2], rows[:, 4]))
    assert scores["arousal_correlation"].value == pytest.approx(
        np.corrcoef(rows[:, 2], rows[:, 4])[0, 1]
    )
    assert scores["mean_distance"].value == pytest.approx(
        np.hypot(*(rows[:, 1:3] - rows[:, 3:]).T).mean()
    )
    assert scores["valence_rmse"].high - scores["valence_rmse"].low > 0.15


def test_similarity_scores_match_scipy():
    weights, distances = RNG.random((12, 3)), RNG.random((12, 12))
    examples = [Example("", tags={f"mood:{i}": w for i, w in enumerate(row)}) for row in weights]
    scoring = SimilarityScoring(examples, one_fold(12))
    scores = scoring.score("m", [scoring.judge(lambda _: distances, np.arange(12))]).scores
    reference, others = metrics.pairwise.cosine_similarity(weights), ~np.eye(12, dtype=bool)
    each = [spearmanr(reference[i, others[i]], -distances[i, others[i]])[0] for i in range(12)]
    assert scores["spearman"].value == pytest.approx(np.mean(each))
    assert scores["mood_rmse"].value == pytest.approx(
        np.sqrt(np.mean((reference - 1 + distances)[others] ** 2))
    )
    assert scores["precision_at_5"].value is None


def test_precision_skips_the_querys_artist():
    examples = [Example("", artist, genre=genre) for artist, genre in ["xa", "xa", "yb", "za"]]
    precisions = genre_precisions(np.abs(np.arange(4.0) - np.arange(4)[:, None]), examples)
    np.testing.assert_array_equal(precisions[0, :3], [0, 0.5, np.nan])


def test_intervals_resample_artists_and_differences_are_paired():
    right = (RNG.random(40) < 0.5).repeat(10)  # Each artist's ten tracks share their fate.
    better = right | (np.arange(400) % 10 == 0)
    examples = [Example("", genre="a")] * 400

    def accuracy(hits, artists):
        answers = [[("a" if hit else "b", 1.0) for hit in hits]]
        return GenreScoring(examples, one_fold(400), artists).score("m", answers).scores["accuracy"]

    artists = np.arange(400) // 10
    by_track, worse, ahead = (
        accuracy(right, None),
        accuracy(right, artists),
        accuracy(better, artists),
    )
    assert worse.high - worse.low == pytest.approx(
        10**0.5 * (by_track.high - by_track.low), rel=0.2
    )
    gap = ahead - worse
    assert ahead.low < worse.high  # The intervals overlap, yet the difference is certain.
    assert 0 < gap.low < gap.value == pytest.approx(better.mean() - right.mean())


def test_tag_auc_matches_scikit_learn():
    weights, guesses = RNG.random((60, 3)), RNG.random((60, 3)).round(1)
    weights[:, 2] = 0  # A tag that nothing has cannot be measured.
    examples = [Example("", tags={f"mood:{i}": w for i, w in enumerate(row)}) for row in weights]
    scoring = SimilarityScoring(examples, one_fold(60))
    answer = scoring.judge(lambda _: RNG.random((60, 60)), np.arange(60))
    answer.tags = [{f"mood:{i}": w for i, w in enumerate(row)} for row in guesses]
    result = scoring.score("m", [answer])
    expected = metrics.roc_auc_score(weights[:, :2] >= 0.5, guesses[:, :2], average=None)
    assert list(result.details["auc_by_tag"].values()) == pytest.approx(expected)
    assert result.scores["tag_auc"].value == pytest.approx(expected.mean())
    assert scoring.score("", scoring.baselines()["random"]).scores["tag_auc"].value == 0.5


def test_predictions_are_those_of_each_folds_own_model(labels):
    result = st.evaluate("genre", labels, methods="mfcc", folds=2)
    examples, fold = read_sources([labels], "genre").examples, result.folds[1]
    train, test = ([examples[i] for i in part] for part in (fold.train, fold.test))
    model = st.GenreClassifier("mfcc", random_state=0)
    model.fit(*zip(*((e.path, e.genre, e.artist) for e in train), strict=True))
    rows = [row for row in result.predictions if row["fold"] == 2]
    assert [row["path"] for row in rows] == [example.path for example in test]
    expected = model.predict_proba([example.path for example in test]).max(axis=1)
    assert [row["probability"] for row in rows] == pytest.approx(expected)


def test_a_timed_evaluation_scores_the_timeline_that_users_get(tmp_path):
    path, model = encode(tmp_path / "a.wav", song(seconds=40)), st.load("starter:emotion")
    [timeline] = model.predict_timeline([path])
    rows = [f"a.wav,{time},{valence},{arousal}" for time, valence, arousal in timeline]
    (tmp_path / "l.csv").write_text("\n".join(["path,time,valence,arousal", *rows]))
    scores = st.evaluate("emotion", tmp_path / "l.csv", model=model).scores
    assert (
        scores["starter:emotion"]["mean_distance"].value
        < 1e-6
        < scores["mean"]["mean_distance"].value
    )


def test_a_trained_model_is_scored_on_the_test_rows_however_it_spells_genres(examples, tmp_path):
    paths, genres = [e.path for e in examples], [e.genre for e in examples]
    model = st.GenreClassifier("mfcc").fit(paths, [genre.upper() for genre in genres])
    rows = [
        f"{e.path},{e.genre},{'test' if i % 4 == 0 else 'train'}" for i, e in enumerate(examples)
    ]
    (tmp_path / "l.csv").write_text("\n".join(["path,genre,split", *rows]))
    result = st.evaluate("genre", tmp_path / "l.csv", model=model)
    assert (list(result.scores), len(result.predictions)) == (["model", "majority"], 8)
    assert result.scores["model"]["accuracy"].value == 1
    with pytest.raises(InputError, match="one for genre"):
        st.evaluate("emotion", tmp_path / "l.csv", model=model)


def test_reuse_applies_to_the_methods_that_can_use_it(labels):
    result = st.evaluate("genre", labels, methods=["multiscale", "mfcc"], reuse="starter", folds=2)
    assert result.notes == [
        "multiscale reuses dictionaries that may have been trained on the test tracks"
    ]
    with pytest.raises(InputError, match="mfcc cannot reuse"):
        st.evaluate("genre", labels, methods=["mfcc"], reuse="starter")
