"""What --reuse is worth with 5 or 20 tracks to a class, on 4Q.

    python benchmarks/few_tracks.py DATA MODEL

MODEL must not have heard 4Q: `scripts/build_starters.py --without 4q` makes one like the starter.
"""

import csv
from pathlib import Path

import numpy as np
from measuring import make_parser
from sklearn.metrics import balanced_accuracy_score

import sparsetone as st

DRAWS, MOST_TESTED = 4, 160
SIZES = [5, 20]  # Training tracks in each class
MIN_CLASS_SIZE = 28


def score(table, size, model):
    """Balanced accuracy on other artists, over the classes that have tracks to spare."""
    with table.open(encoding="utf-8") as file:
        rows = [
            (str(table.parent / r["path"]), r["genre"], r["artist"]) for r in csv.DictReader(file)
        ]
    paths, labels, artists = map(np.array, zip(*rows, strict=True))
    classes = [name for name in np.unique(labels) if np.sum(labels == name) >= MIN_CLASS_SIZE]
    scores = []
    for seed in range(DRAWS):
        order = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(labels, classes)))
        train = np.concatenate([order[labels[order] == name][:size] for name in classes])
        test = order[~np.isin(artists[order], artists[train])][:MOST_TESTED]
        fitted = st.GenreClassifier(reuse=model, random_state=0).fit(
            paths[train], labels[train], artists[train]
        )
        scores.append(balanced_accuracy_score(labels[test], fitted.predict(paths[test])))
    return f"{table.name}, {size} to a class: {np.mean(scores):.3f}; chance {1 / len(classes):.3f}"


def main():
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds 4q")
    parser.add_argument("model", help="the model to reuse")
    arguments = parser.parse_args()
    for name in ("genre.csv", "quadrants.csv"):
        for size in SIZES:
            print(score(arguments.data / "4q" / name, size, arguments.model), flush=True)


if __name__ == "__main__":
    main()
