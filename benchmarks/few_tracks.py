"""Measure the accuracy of training with --reuse on only 5 or 20 tracks per class, from 4Q.

    python benchmarks/few_tracks.py DATA MODEL

MODEL must not have been trained on 4Q. `scripts/build_starters.py --without 4q` makes such a
model, which is otherwise like the starter model.
"""

import csv
from pathlib import Path

import numpy as np
from measuring import make_parser
from sklearn.metrics import balanced_accuracy_score

import sparsetone as st

DRAWS = 4  # How many random training sets each score is averaged over
MAX_TEST_TRACKS = 160
SIZES = [5, 20]  # Training tracks in each class
MIN_CLASS_SIZE = 28  # A smaller class would have too few tracks left for testing.


def draw_split(labels, artists, classes, size, seed):
    """Return the indices of ``size`` training tracks per class, and of tracks by other artists."""
    candidates = np.flatnonzero(np.isin(labels, classes))
    shuffled = np.random.default_rng(seed).permutation(candidates)
    train = np.concatenate([shuffled[labels[shuffled] == name][:size] for name in classes])
    has_training_artist = np.isin(artists[shuffled], artists[train])
    test = shuffled[~has_training_artist][:MAX_TEST_TRACKS]
    return train, test


def print_score(label_file, size, model):
    """Print the mean balanced accuracy after training on ``size`` tracks per class."""
    with label_file.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    paths = np.array([str(label_file.parent / row["path"]) for row in rows])
    labels = np.array([row["genre"] for row in rows])
    artists = np.array([row["artist"] for row in rows])
    classes = [name for name in np.unique(labels) if np.sum(labels == name) >= MIN_CLASS_SIZE]
    scores = []
    for seed in range(DRAWS):
        train, test = draw_split(labels, artists, classes, size, seed)
        classifier = st.GenreClassifier(reuse=model, random_state=0)
        classifier.fit(paths[train], labels[train], artists[train])
        scores.append(balanced_accuracy_score(labels[test], classifier.predict(paths[test])))
    chance = 1 / len(classes)
    print(
        f"{label_file.name}, {size} to a class: {np.mean(scores):.3f}; chance {chance:.3f}",
        flush=True,
    )


def main():
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds 4q")
    parser.add_argument("model", help="the model to reuse")
    arguments = parser.parse_args()
    for name in ("genre.csv", "quadrants.csv"):
        for size in SIZES:
            print_score(arguments.data / "4q" / name, size, arguments.model)


if __name__ == "__main__":
    main()
