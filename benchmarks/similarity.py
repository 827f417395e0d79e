"""Compare the similarity methods with Musly, and time the pair step of Lin's method.

    python benchmarks/similarity.py DATA

DATA holds `emotify` and `gtzan`. The pair step turns the histograms of two tracks into their
distance. It is timed against Musly, and against a version written with NumPy and SPAMS.
"""

import math

import numpy as np
import pymusly
import spams
from measuring import genre_precision_at_5, parse_data_folder, print_table, processor, timed
from threadpoolctl import threadpool_limits

from sparsetone.audio.recording import Recording
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.cross_validation import cross_validate
from sparsetone.evaluation.folds import make_split
from sparsetone.evaluation.similarity import SimilarityScoring
from sparsetone.models.distances import full_matrix, nearest
from sparsetone.models.registry import find_method
from sparsetone.papers.lin_2011 import measurer
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

MANY_TRACKS = 7000  # The size of MIREX's collection
PAIR_STEP_TRACKS = 3000  # The whole pair step is timed on all pairs of this many tracks.
LASSO_CHUNKS = 22  # Sparsetone's lasso is given the pairs in this many calls.
TEMPO_BINS = 981  # The similarity vector of a `coupled` model ends with its tempo histogram.
PAIR_ALPHA = 0.01  # The lasso penalty of a `coupled` model
TINY = 1e-30  # Avoids a division by zero.


def make_method(name, **settings):
    return find_method("similarity", name).configure(settings)


def read_train_set(examples, method):
    """Return a TrainSet with the features that the method needs."""
    return TrainSet.read(examples, [method.front_end()], Workers())


def similarity_vectors(train_set, model):
    """Return the model's similarity vector of each track, as rows."""
    return np.array([analysis.similarity_vector for analysis in train_set.predict(model)])


def analyse_with_musly(examples):
    """Return Musly's analysis of the first segment of each example."""
    jukebox = pymusly.MuslyJukebox()
    tracks = []
    for example in examples:
        samples = next(iter(Recording(example.path, whole=True))).samples
        tracks.append(jukebox.track_from_audiodata((samples / np.abs(samples).max()).tolist()))
    return tracks


def time_musly_distances(training_tracks, tracks):
    """Return a Timing whose result is the matrix of Musly's distances between the ``tracks``.

    Musly fits its correction for hubs to the ``training_tracks``. That is not timed.
    """
    jukebox = pymusly.MuslyJukebox()
    jukebox.set_style(training_tracks)
    entries = list(zip(jukebox.add_tracks(tracks), tracks, strict=True))  # Each is (id, track).

    def distance_matrix():
        return np.array([jukebox.compute_similarity(seed, entries) for seed in entries])

    return timed(distance_matrix, repeats=1)


def cross_validate_musly(examples):
    """Return Musly's result on the folds that ``cross_validate`` uses by default."""
    train_set = TrainSet.read(examples, [], Workers())
    folds = make_split(train_set, 5, 0, by_artist=True).folds
    tracks = analyse_with_musly(examples)
    scoring = SimilarityScoring(train_set.examples, folds)

    def judge_fold(fold):
        training_tracks = [tracks[i] for i in fold.train]
        test_tracks = [tracks[i] for i in fold.test]
        distances = time_musly_distances(training_tracks, test_tracks).result
        # Musly has only one kind of distance, so it is used for every facet.
        return scoring.judge(lambda _facet: distances, fold.test)

    return scoring.score("Musly", [judge_fold(fold) for fold in folds])


def compare_with_tags(dataset):
    """Print the cross-validated scores of each method and of Musly, on tracks that have tags."""
    methods = [
        make_method("multiscale"),
        make_method("multiscale", use_tags=False),
        make_method("coupled"),
        make_method("linear"),
    ]
    evaluation = cross_validate("similarity", dataset, methods, Workers())
    with_tags, without_tags, *other_results = evaluation.results
    without_tags.method += ", no tags"
    musly_result = cross_validate_musly(dataset.examples)
    score_names = ["spearman", "precision_at_5", "never_retrieved"]
    rows = []
    for result in [with_tags, without_tags, *other_results, musly_result]:
        rows.append([result.title, *(str(result.scores[name]) for name in score_names)])
    print_table(["Emotify, 5 folds by artist", *score_names], rows)


def compare_without_labels(examples, other_examples, musly_tracks):
    """Print how often a track's nearest tracks have its genre, for models that use no labels.

    Sparsetone is fitted once to ``examples`` and once to ``other_examples``. All models are scored
    on ``examples``, of which ``musly_tracks`` are Musly's analyses.
    """
    method = make_method("multiscale", use_tags=False)
    same_clips = read_train_set(examples, method)
    other_clips = read_train_set(other_examples, method)
    distances_by_name = {
        "Musly": time_musly_distances(musly_tracks, musly_tracks).result,
        "random": np.random.default_rng(0).random((len(examples), len(examples))),
    }
    for name, train_set in [("these clips", same_clips), ("Emotify", other_clips)]:
        model = method.fit(train_set, 0)
        distances = full_matrix(model, similarity_vectors(same_clips, model), "all", None)
        distances_by_name[f"multiscale, fitted on {name}"] = distances
    rows = [
        [name, genre_precision_at_5(distances, examples)]
        for name, distances in distances_by_name.items()
    ]
    print_table(["GTZAN, no labels", "same genre in the top 5"], rows)


def histogram_measures(p, q):
    """Return Lin's five measures between the histogram ``p`` and each row of ``q``."""
    cosine = q @ p / (np.linalg.norm(q, axis=1) * np.linalg.norm(p) + TINY)
    harmonic_mean = (2 * p * q / (p + q + TINY)).sum(axis=1)
    euclidean = np.linalg.norm(p - q, axis=1) / 2**0.5
    manhattan = np.abs(p - q).sum(axis=1) / 2
    intersection = np.minimum(p, q).sum(axis=1)
    return [harmonic_mean, euclidean, manhattan, intersection, 1 - cosine]


def numpy_pair_distances(model, vectors):
    """Return the distance of each pair, from a simple version of the pair step in NumPy and SPAMS.

    Each track is compared with all later tracks at once, so the order is that of np.triu_indices.
    """
    distances = []
    for i in range(len(vectors) - 1):
        measures = []
        for histograms in np.split(vectors, [-TEMPO_BINS], axis=1):
            measures += histogram_measures(histograms[i], histograms[i + 1 :])
        codes = spams.lasso(
            np.array(measures, float, order="F"),
            D=model.dictionary.atoms.T,
            lambda1=PAIR_ALPHA,
            numThreads=1,
        )
        distances.append(1 - codes.T @ model.head.weights[:, 0])
    return np.concatenate(distances)


def repeat_rows(vectors, n_rows):
    """Return ``n_rows`` vectors, by repeating the given vectors as often as needed."""
    return vectors[np.arange(n_rows) % len(vectors)]


def speed_row(name, seconds, peer_seconds):
    """Return a table row from Sparsetone's and the peer's seconds per pair."""
    return [name, 1e6 * seconds, 1e6 * peer_seconds, peer_seconds / seconds]


def compare_lasso(model, vectors):
    """Return the table row for the lasso alone, on the measures of all pairs."""
    measure_pairs = measurer(vectors)
    measures = measure_pairs(vectors, slice(0, len(vectors)))[np.triu_indices(len(vectors), 1)]

    def encode():
        return [model.dictionary(chunk) for chunk in np.array_split(measures, LASSO_CHUNKS)]

    def encode_with_spams():
        return spams.lasso(measures.T, D=model.dictionary.atoms.T, lambda1=PAIR_ALPHA, numThreads=1)

    with threadpool_limits(1):
        seconds = timed(encode).seconds / len(measures)
        spams_seconds = timed(encode_with_spams).seconds / len(measures)
    return speed_row("the lasso, against spams.lasso", seconds, spams_seconds)


def compare_pair_speed(model, vectors, musly_tracks):
    """Print the time per pair on one thread, and how closely the NumPy version agrees."""
    lasso_row = compare_lasso(model, vectors)
    sample = repeat_rows(vectors, min(PAIR_STEP_TRACKS, MANY_TRACKS))
    with threadpool_limits(1):
        numpy_step = timed(lambda: numpy_pair_distances(model, vectors), repeats=1)
        step = timed(lambda: full_matrix(model, sample, "all", 1), repeats=1)

    matrix = full_matrix(model, vectors, "all", None, clip=False)
    differences = np.abs(matrix[np.triu_indices(len(vectors), 1)] - numpy_step.result)
    print(f"Median difference from the peer's step: {np.nanmedian(differences):.0e}\n")

    seconds = step.seconds / math.comb(len(sample), 2)
    numpy_seconds = numpy_step.seconds / math.comb(len(vectors), 2)
    musly_step = time_musly_distances(musly_tracks, musly_tracks)
    musly_seconds = musly_step.seconds / len(musly_tracks) ** 2  # Musly computes both orders.
    rows = [
        lasso_row,
        speed_row("the whole step, against NumPy and SPAMS", seconds, numpy_seconds),
        speed_row("the whole step, against Musly", seconds, musly_seconds),
    ]
    print_table(["one thread", "µs a pair", "peer's", "ratio"], rows)


def time_large_collection(model, vectors):
    """Print the time of comparing all pairs in a collection of MIREX's size, on two threads."""
    collection = repeat_rows(vectors, MANY_TRACKS)
    matrix = timed(lambda: full_matrix(model, collection, "all", 2), repeats=1)
    top_100 = timed(lambda: nearest(model, collection, 100, "all", 2), repeats=1)
    rows = [["full matrix", matrix.seconds], ["top 100", top_100.seconds]]
    print_table([f"{MANY_TRACKS:,} tracks, two threads", "seconds"], rows)


def time_coupled_model(training_examples, examples, musly_tracks):
    """Train a `coupled` model, and print the speed of its pair step on the ``examples``."""
    method = make_method("coupled")
    model = method.fit(read_train_set(training_examples, method), 0)
    vectors = similarity_vectors(read_train_set(examples, method), model)
    compare_pair_speed(model, vectors, musly_tracks)
    time_large_collection(model, vectors)


def main():
    data = parse_data_folder(__doc__)
    print(processor())
    emotify = read_sources([data / "emotify/tags.csv"], "similarity")
    gtzan = read_sources([data / "gtzan/six.csv"], "similarity")
    compare_with_tags(emotify)
    musly_tracks = analyse_with_musly(gtzan.examples)
    compare_without_labels(gtzan.examples, emotify.examples, musly_tracks)
    time_coupled_model(emotify.examples, gtzan.examples, musly_tracks)


if __name__ == "__main__":
    main()
