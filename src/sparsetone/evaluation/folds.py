"""Splitting tracks into training and test sets, by the data's ``split`` column or into folds."""

from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.evaluation.records import Fold
from sparsetone.learn.splits import assign_folds
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.text import lead_artist


@dataclass(frozen=True)
class Split:
    """The folds of an evaluation, with a description and warnings for the user."""

    folds: list[Fold]
    description: str
    notes: list[str]


def make_split(train_set: TrainSet, count: int, seed: int, *, by_artist: bool) -> Split:
    """Use the ``split`` column if there is one, and otherwise make ``count`` folds.

    The folds keep each group of the training set together.
    """
    if any(example.split for example in train_set.examples):
        return _split_by_column(train_set)
    has_artists = any(lead_artist(example.artist) for example in train_set.examples)
    unit = "artist" if by_artist and has_artists else "track"
    genres = [example.genre for example in train_set.examples]
    classes = np.array(genres) if all(genres) else None
    fold_of_track = assign_folds(train_set.groups, count, np.random.default_rng(seed), classes)
    n_folds = int(fold_of_track.max()) + 1
    if n_folds < 2:
        hint = "; try --split-by track" if unit == "artist" else ""
        raise InputError(f"nothing can be held out: there is only one {unit}{hint}")
    folds = [
        Fold(np.flatnonzero(fold_of_track != number), np.flatnonzero(fold_of_track == number))
        for number in range(n_folds)
    ]
    notes = []
    if n_folds < count:
        notes.append(f"there are only {n_folds} distinct {unit}s, so {n_folds} folds are used")
    return Split(folds, f"{n_folds} folds by {unit}", notes)


def split_for_trained_model(train_set: TrainSet) -> Split:
    """Test on the rows that the ``split`` column holds out, or else on all tracks."""
    _, is_test = _held_out_rows(train_set)
    if is_test.any() and not is_test.all():
        return _split_by_column(train_set)
    all_tracks = np.arange(len(train_set))
    notes = ["the baseline has seen the test labels"]
    return Split([Fold(all_tracks, all_tracks)], "all of them tested", notes)


def _held_out_rows(train_set: TrainSet) -> tuple[str, Array]:
    """Return which part is held out, ``test`` or else ``valid``, and a mask of its rows."""
    parts = np.array([example.split or "train" for example in train_set.examples])
    held_out_part = "test" if "test" in parts else "valid"
    return held_out_part, parts == held_out_part


def _split_by_column(train_set: TrainSet) -> Split:
    """Follow the ``split`` column, but do not train on copies of test recordings."""
    part, is_test = _held_out_rows(train_set)
    recordings = train_set.recordings
    is_copy = ~is_test & np.isin(recordings, recordings[is_test])
    is_train = ~is_test & ~is_copy
    if not is_test.any() or not is_train.any():
        raise InputError("the split column needs train rows, and test or valid rows")
    notes = []
    if n_copies := is_copy.sum():
        notes.append(
            f"{n_copies} training tracks repeat the audio of {part} tracks and are left out"
        )
    artists = np.array([lead_artist(example.artist) or "" for example in train_set.examples])
    shared_artists = (set(artists[is_train]) & set(artists[is_test])) - {""}
    if shared_artists:
        notes.append(
            f"the given split has {len(shared_artists)} artists on both sides, "
            "so the scores may be too high"
        )
    train, test = np.flatnonzero(is_train), np.flatnonzero(is_test)
    description = f"the given split: {len(train)} tracks to train on, {len(test)} {part} tracks"
    return Split([Fold(train, test)], description, notes)
