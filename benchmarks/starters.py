"""The starter models beside musicnn and VibeNet, on ordinary music that none was trained on.

    pip install tensorflow-cpu vibenet && pip install --no-deps musicnn
    python benchmarks/starters.py DATA

DATA holds `wild/genre.csv`. Times are on one core, from samples in memory.
"""

import sys
from pathlib import Path

import numpy as np
import vibenet
from measuring import data_folder, print_table, timed
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.similarity import genre_precisions
from sparsetone.models.distances import full_matrix
from sparsetone.models.files import starter
from sparsetone.pipeline.analysis import analyse
from sparsetone.tasks import TASKS

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from make_copies import decode
from musicnn_tags import Musicnn, windows
from starter_labels import GENRES

RATE = 22_050
SHARED = [name for name, tags in GENRES.items() if tags and tags[0].startswith("msd:")]


def genre_scores(examples, names, scores, distances):
    truth, guesses = np.array([e.genre for e in examples]), np.array(names)[scores.argmax(axis=1)]
    shares = scores / scores.sum(axis=1, keepdims=True)
    return [
        np.mean(guesses == truth),
        balanced_accuracy_score(truth, guesses),
        np.mean([roc_auc_score(truth == name, shares[:, names.index(name)]) for name in SHARED]),
        np.mean(guesses[truth == "rock"] == "rock"),
        np.nanmean(genre_precisions(distances, examples)[:, 4]),
        shares.max(axis=1).mean(),
    ]


def main():
    examples = read_sources([data_folder(__doc__) / "wild/genre.csv"], "genre").examples
    clips, truth = [decode(e.path) for e in examples], np.array([e.genre for e in examples])
    models, network, vibes = [starter(task) for task in TASKS], Musicnn("MSD"), vibenet.load_model()
    runs = {
        "Sparsetone": lambda clip: analyse(models, (clip, RATE), whole=False),
        "musicnn": lambda clip: np.mean(list(map(network, windows(clip))), axis=0),
        "VibeNet": lambda clip: vibes.predict(clip, RATE)[0],
    }
    seconds, found = {}, {}
    with threadpool_limits(1):
        for name, run in runs.items():
            run(clips[0])
            seconds[name], found[name] = timed(lambda run=run: list(map(run, clips)), 1)

    ours, tags = found["Sparsetone"], np.array(found["musicnn"])
    names, columns = list(models[0].classes), [f"msd:{tag}".lower() for tag in network.tags]
    own = np.array([[one.genre_probabilities[name] for name in names] for one in ours])
    theirs = np.array(
        [tags[:, [columns.index(t) for t in GENRES[name]]].max(axis=1) for name in SHARED]
    ).T
    vectors = np.array([one.similarity_vector for one in ours])
    roots = np.sqrt(tags) - np.sqrt(tags).mean(axis=0)
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    sizes, noise = np.array([np.sum(truth == name) for name in names]), np.random.default_rng(0)
    rows = {
        "Sparsetone": (names, own, full_matrix(models[2], vectors, "all", 1)),
        "musicnn": (SHARED, theirs, 1 - roots @ roots.T),
        "majority, random": (
            names,
            np.tile(sizes, (len(truth), 1)),
            noise.random((len(truth),) * 2),
        ),
    }
    header = [
        "",
        "accuracy",
        "balanced",
        "mean AUC",
        "rock found",
        "same genre in top 5",
        "confidence",
    ]
    print_table(header, [[name, *genre_scores(examples, *row)] for name, row in rows.items()])

    def mood(name, genre, *axes):
        return [
            np.mean([getattr(found[name][i], axis) for i in np.flatnonzero(truth == genre)])
            for axis in axes
        ]

    print_table(
        ["valence, arousal", "of metal", "", "of pop", ""],
        [
            [name, *mood(name, "metal", "valence", axis), *mood(name, "pop", "valence", axis)]
            for name, axis in [("Sparsetone", "arousal"), ("VibeNet", "energy")]
        ],
    )
    print(f"Taken for not music: {sum('music' in (one.note or '') for one in ours)}\n")
    print_table(
        ["", "ms a clip", "x Sparsetone"],
        [
            [name, 1e3 * own / len(clips), own / seconds["Sparsetone"]]
            for name, own in seconds.items()
        ],
    )


if __name__ == "__main__":
    main()
