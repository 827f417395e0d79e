import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics
from support import encode, song

from sparsetone import InputError
from sparsetone.datasets.examples import Example
from sparsetone.evaluation.emotion import EmotionScoring
from sparsetone.evaluation.folds import Fold, make_split
from sparsetone.evaluation.genre import GenreScoring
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
    given = [
        replace(example, split=part)
        for example, part in zip(train_set.examples, parts, strict=True)
    ]
    split = make_split(replace(train_set, examples=given), 5, 0, by_artist=True)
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
    wanted, others = metrics.pairwise.cosine_similarity(weights), ~np.eye(12, dtype=bool)
    each = [spearmanr(wanted[i, others[i]], -distances[i, others[i]])[0] for i in range(12)]
    assert scores["spearman"].value == pytest.approx(np.mean(each))
    assert scores["mood_rmse"].value == pytest.approx(
        np.sqrt(np.mean((wanted - 1 + distances)[others] ** 2))
    )
    assert scores["precision_at_5"].value is None


def test_precision_skips_the_querys_artist():
    examples = [Example("", artist, genre=genre) for artist, genre in ["xa", "xa", "yb", "za"]]
    precisions = genre_precisions(np.abs(np.arange(4.0) - np.arange(4)[:, None]), examples)
    np.testing.assert_array_equal(precisions[0, :3], [0, 0.5, np.nan])
