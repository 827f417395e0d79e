"""The outer split: the data's own, or folds that keep artists and copies of a recording whole."""

from dataclasses import dataclass

import numpy as np

from sparsetone.errors import InputError
from sparsetone.evaluation.records import Fold
from sparsetone.learn.splits import assign_folds
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.text import lead_artist


@dataclass(frozen=True)
class Split:
    folds: list[Fold]
    description: str
    notes: list[str]


def make_split(train_set: TrainSet, count: int, seed: int, *, by_artist: bool) -> Split:
    """Use the ``split`` column if there is one, and otherwise make ``count`` folds."""
    if any(example.split for example in train_set.examples):
        return _given_split(train_set)
    unit = (
        "artist"
        if by_artist and any(lead_artist(example.artist) for example in train_set.examples)
        else "track"
    )
    genres = [example.genre for example in train_set.examples]
    classes = np.array(genres) if all(genres) else None
    assigned = assign_folds(train_set.groups, count, np.random.default_rng(seed), classes)
    made = int(assigned.max()) + 1
    if made < 2:
        hint = "; try --split-by track" if unit == "artist" else ""
        raise InputError(f"nothing can be held out: there is only one {unit}{hint}")
    note = f"there are only {made} distinct {unit}s, so {made} folds are used"
    folds = [
        Fold(np.flatnonzero(assigned != i), np.flatnonzero(assigned == i)) for i in range(made)
    ]
    return Split(folds, f"{made} folds by {unit}", [note] if made < count else [])


def whole_split(train_set: TrainSet) -> Split:
    """For a trained model: the rows that the ``split`` column holds out, or else all tracks."""
    parts = np.array([example.split for example in train_set.examples])
    test = parts == ("test" if "test" in parts else "valid")
    if test.any() and not test.all():
        return _given_split(train_set)
    every = np.arange(len(train_set))
    return Split(
        [Fold(every, every)], "all of them tested", ["the baseline has seen the test labels"]
    )


def _given_split(train_set: TrainSet) -> Split:
    parts = np.array([example.split or "train" for example in train_set.examples])
    held = "test" if "test" in parts else "valid"
    test = parts == held
    recordings = train_set.recordings
    copies = ~test & np.isin(recordings, recordings[test])
    train = ~test & ~copies
    if not test.any() or not train.any():
        raise InputError("the split column needs train rows, and test or valid rows")
    notes = []
    if count := copies.sum():
        notes.append(f"{count} training tracks repeat the audio of {held} tracks and are left out")
    artists = np.array([lead_artist(example.artist) or "" for example in train_set.examples])
    if shared := set(artists[train]) & set(artists[test]) - {""}:
        notes.append(
            f"the given split has {len(shared)} artists on both sides, which flatters scores"
        )
    description = f"the given split: {train.sum()} tracks to train on, {test.sum()} {held} tracks"
    return Split([Fold(np.flatnonzero(train), np.flatnonzero(test))], description, notes)
