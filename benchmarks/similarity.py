"""Similarity against Musly, and the paper's pair step against NumPy and SPAMS.

python benchmarks/similarity.py DATA
"""

import math

import numpy as np
import pymusly
import spams
from measuring import parse_data_folder, print_table, processor, timed
from threadpoolctl import threadpool_limits

from sparsetone.audio.recording import Recording
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.folds import make_split
from sparsetone.evaluation.run import cross_validate
from sparsetone.evaluation.similarity import SimilarityScoring, genre_precisions
from sparsetone.models.distances import full_matrix, nearest
from sparsetone.models.registry import find_method
from sparsetone.papers.lin_2011 import measurer
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

MANY_TRACKS = 7000


def method(name, **settings):
    return find_method("similarity", name).configure(settings)


def musly_tracks(examples):
    def analyse(example):
        samples = next(iter(Recording(example.path, whole=True))).samples
        return box.track_from_audiodata((samples / np.abs(samples).max()).tolist())

    box = pymusly.MuslyJukebox()
    return [analyse(example) for example in examples]


def musly_matrix(style, tracks):
    """Musly's distances, with its hub correction fitted on ``style``, and the time they took."""
    box = pymusly.MuslyJukebox()
    box.set_style(style)
    pairs = list(zip(box.add_tracks(tracks), tracks, strict=True))
    return timed(lambda: np.array([box.compute_similarity(seed, pairs) for seed in pairs]), 1)[::-1]


def vectors(train_set, model):
    return np.array([analysis.similarity_vector for analysis in train_set.predict(model)])


def with_tags(dataset):
    methods = [
        method("multiscale"),
        method("multiscale", use_tags=False),
        method("coupled"),
        method("linear"),
    ]
    results = cross_validate("similarity", dataset, methods, Workers()).results
    results[1].method += ", no tags"
    train_set = TrainSet.read(dataset.examples, [], Workers())
    folds, tracks = (
        make_split(train_set, 5, 0, by_artist=True).folds,
        musly_tracks(dataset.examples),
    )
    scoring, answers = SimilarityScoring(train_set.examples, folds), []
    for fold in folds:
        distances, _ = musly_matrix([tracks[i] for i in fold.train], [tracks[i] for i in fold.test])
        answers.append(scoring.judge(lambda _, found=distances: found, fold.test))
    names = ["spearman", "precision_at_5", "never_retrieved"]
    rows = [
        [r.title, *(str(r.scores[name]) for name in names)]
        for r in [*results, scoring.score("Musly", answers)]
    ]
    print_table(["Emotify, 5 folds by artist", *names], rows)


def without_labels(examples, others):
    unlabelled = method("multiscale", use_tags=False)
    train_set, elsewhere = (
        TrainSet.read(some, [unlabelled.front_end()], Workers()) for some in (examples, others)
    )
    tracks = musly_tracks(examples)
    found = {
        "Musly": musly_matrix(tracks, tracks)[0],
        "random": np.random.default_rng(0).random((len(examples), len(examples))),
    }
    for name, source in [("fitted on these clips", train_set), ("fitted on Emotify", elsewhere)]:
        model = unlabelled.fit(source, 0)
        found[f"multiscale, {name}"] = full_matrix(model, vectors(train_set, model), "all", None)
    rows = [[name, np.nanmean(genre_precisions(d, examples)[:, 4])] for name, d in found.items()]
    print_table(["GTZAN, no labels", "same genre in the top 5"], rows)
    return tracks


def numpy_step(model, rows):
    """The pair step as one would first write it: a row of the triangle at a time."""
    for i in range(len(rows) - 1):
        measures = []
        for part in np.split(rows, [-981], axis=1):
            p, q = part[i], part[i + 1 :]
            cosine = q @ p / (np.linalg.norm(q, axis=1) * np.linalg.norm(p) + 1e-30)
            measures += [
                (2 * p * q / (p + q + 1e-30)).sum(axis=1),
                np.linalg.norm(p - q, axis=1) / 2**0.5,
            ]
            measures += [np.abs(p - q).sum(axis=1) / 2, np.minimum(p, q).sum(axis=1), 1 - cosine]
        codes = spams.lasso(
            np.array(measures, float, order="F"),
            D=model.dictionary.atoms.T,
            lambda1=0.01,
            numThreads=1,
        )
        yield 1 - codes.T @ model.head.weights[:, 0]


def pair_speed(training, examples, tracks):
    coupled = method("coupled")
    model = coupled.fit(TrainSet.read(training, [coupled.front_end()], Workers()), 0)
    rows = vectors(TrainSet.read(examples, [coupled.front_end()], Workers()), model)
    measures = measurer(rows)(rows, slice(0, len(rows)))[np.triu_indices(len(rows), 1)]
    many, atoms = rows[np.arange(MANY_TRACKS) % len(rows)], model.dictionary.atoms
    with threadpool_limits(1):
        ours = timed(lambda: [model.dictionary(part) for part in np.array_split(measures, 22)])[0]
        peer = timed(lambda: spams.lasso(measures.T, D=atoms.T, lambda1=0.01, numThreads=1))[0]
        naive, expected = timed(lambda: np.concatenate(list(numpy_step(model, rows))), 1)
        sample = many[:3000]
        step = timed(lambda: full_matrix(model, sample, "all", 1), 1)[0] / math.comb(len(sample), 2)
    found = full_matrix(model, rows, "all", None, clip=False)[np.triu_indices(len(rows), 1)]
    print(f"Median difference from the peer's step: {np.nanmedian(np.abs(found - expected)):.0e}\n")
    musly = musly_matrix(tracks, tracks)[1] / len(tracks) ** 2
    print_table(
        ["one thread", "µs a pair", "peer's", "ratio"],
        [
            [
                "the lasso, against spams.lasso",
                1e6 * ours / len(measures),
                1e6 * peer / len(measures),
                peer / ours,
            ],
            [
                "the whole step, against NumPy and SPAMS",
                1e6 * step,
                1e6 * naive / len(measures),
                naive / len(measures) / step,
            ],
            ["the whole step, against Musly", 1e6 * step, 1e6 * musly, musly / step],
        ],
    )
    jobs = {
        "full matrix": lambda: full_matrix(model, many, "all", 2),
        "top 100": lambda: nearest(model, many, 100, "all", 2),
    }
    print_table(
        [f"{MANY_TRACKS:,} tracks, two threads", "seconds"],
        [[name, timed(job, 1)[0]] for name, job in jobs.items()],
    )


def main():
    data = parse_data_folder(__doc__)
    print(processor())
    emotify, gtzan = (
        read_sources([data / name], "similarity") for name in ("emotify/tags.csv", "gtzan/six.csv")
    )
    with_tags(emotify)
    tracks = without_labels(gtzan.examples, emotify.examples)
    pair_speed(emotify.examples, gtzan.examples, tracks)


if __name__ == "__main__":
    main()
