"""Compare the starter models with musicnn and VibeNet, on music that none of them was trained on.

    pip install tensorflow-cpu vibenet && pip install --no-deps musicnn
    python benchmarks/starters.py DATA

DATA holds `wild/genre.csv`. Times are measured on one core, on samples that are already in memory.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import vibenet
from measuring import genre_precision_at_5, parse_data_folder, print_table, timed
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from sparsetone.audio.decode import RATE
from sparsetone.datasets.sources import read_sources
from sparsetone.models.distances import full_matrix
from sparsetone.models.files import starter
from sparsetone.pipeline.analysis import analyse
from sparsetone.tasks import TASKS

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from common import decode
from musicnn_tags import Musicnn, log_mel_windows, mean_tags, msd_columns
from starter_labels import GENRES

# The genres that both the starter model and musicnn's MSD network can predict
SHARED = [genre for genre, tags in GENRES.items() if any(tag.startswith("msd:") for tag in tags)]


class Predictions(NamedTuple):
    """One model's answers for all clips."""

    genres: list[str]
    genre_scores: np.ndarray  # (n_clips, n_genres)
    distances: np.ndarray  # (n_clips, n_clips)


def time_on_clips(predict, clips):
    """Return a Timing whose result is the prediction for each clip. A warm-up call is not timed."""
    predict(clips[0])
    return timed(lambda: [predict(clip) for clip in clips], repeats=1)


def run_models(clips, network):
    """Return the Timing of each model on all clips, by name."""
    models = [starter(task) for task in TASKS]
    vibenet_model = vibenet.load_model()

    def run_sparsetone(clip):
        return analyse(models, (clip, RATE), whole=False)

    def run_musicnn(clip):
        return mean_tags(network, log_mel_windows(clip))

    def run_vibenet(clip):
        [prediction] = vibenet_model.predict(clip, RATE)
        return prediction

    with threadpool_limits(1):
        return {
            "Sparsetone": time_on_clips(run_sparsetone, clips),
            "musicnn": time_on_clips(run_musicnn, clips),
            "VibeNet": time_on_clips(run_vibenet, clips),
        }


def sparsetone_predictions(analyses):
    genres = list(starter("genre").classes)
    probabilities = []
    for analysis in analyses:
        probabilities.append([analysis.genre_probabilities[genre] for genre in genres])
    vectors = np.array([analysis.similarity_vector for analysis in analyses])
    distances = full_matrix(starter("similarity"), vectors, "all", 1)
    return Predictions(genres, np.array(probabilities), distances)


def musicnn_predictions(network, tags):
    """Return Predictions from musicnn's tags, which have a row for each clip.

    A genre's score is the largest of its tags. The distance is the cosine distance between the
    centred square roots of all tags.
    """
    column_names = msd_columns(network)
    scores_by_genre = []
    for genre in SHARED:
        columns = [column_names.index(tag) for tag in GENRES[genre]]
        scores_by_genre.append(tags[:, columns].max(axis=1))
    vectors = np.sqrt(tags) - np.sqrt(tags).mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Predictions(SHARED, np.array(scores_by_genre).T, 1 - vectors @ vectors.T)


def baseline_predictions(genres, true_genres):
    """Return Predictions with the size of each genre as its score, and with random distances."""
    n_clips = len(true_genres)
    genre_sizes = [np.sum(true_genres == genre) for genre in genres]
    distances = np.random.default_rng(0).random((n_clips, n_clips))
    return Predictions(genres, np.tile(genre_sizes, (n_clips, 1)), distances)


def score_predictions(predictions, examples, true_genres):
    """Return one model's genre and similarity scores, by column name."""
    genres, scores, distances = predictions
    predicted_genres = np.array(genres)[scores.argmax(axis=1)]
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    aucs = [
        roc_auc_score(true_genres == genre, probabilities[:, genres.index(genre)])
        for genre in SHARED
    ]
    return {
        "accuracy": np.mean(predicted_genres == true_genres),
        "balanced": balanced_accuracy_score(true_genres, predicted_genres),
        "mean AUC": np.mean(aucs),
        "rock found": np.mean(predicted_genres[true_genres == "rock"] == "rock"),
        "same genre in top 5": genre_precision_at_5(distances, examples),
        "confidence": probabilities.max(axis=1).mean(),
    }


def print_genre_scores(predictions_by_model, examples, true_genres):
    rows = []
    for name, predictions in predictions_by_model.items():
        scores = score_predictions(predictions, examples, true_genres)
        rows.append([name, *scores.values()])
    print_table(["", *scores.keys()], rows)


def print_emotions(analyses, vibenet_results, true_genres):
    """Print the mean valence and arousal of metal and of pop. VibeNet's energy is its arousal."""
    emotions_by_model = {
        "Sparsetone": np.array([(analysis.valence, analysis.arousal) for analysis in analyses]),
        "VibeNet": np.array([(result.valence, result.energy) for result in vibenet_results]),
    }
    rows = []
    for name, emotions in emotions_by_model.items():
        metal = emotions[true_genres == "metal"].mean(axis=0)
        pop = emotions[true_genres == "pop"].mean(axis=0)
        rows.append([name, *metal, *pop])
    print_table(["valence, arousal", "of metal", "", "of pop", ""], rows)


def print_not_music_count(analyses):
    count = sum(analysis.is_music is False for analysis in analyses)
    print(f"Classified as not music: {count}\n")


def print_times(timings, n_clips):
    """Print each model's time per clip, and that time as a multiple of Sparsetone's."""
    sparsetone_seconds = timings["Sparsetone"].seconds
    rows = [
        [name, 1e3 * timing.seconds / n_clips, timing.seconds / sparsetone_seconds]
        for name, timing in timings.items()
    ]
    print_table(["", "ms a clip", "x Sparsetone"], rows)


def main():
    examples = read_sources([parse_data_folder(__doc__) / "wild/genre.csv"], "genre").examples
    clips = [decode(example.path) for example in examples]
    true_genres = np.array([example.genre for example in examples])
    network = Musicnn("MSD")
    timings = run_models(clips, network)

    analyses = timings["Sparsetone"].result
    starter_predictions = sparsetone_predictions(analyses)
    predictions_by_model = {
        "Sparsetone": starter_predictions,
        "musicnn": musicnn_predictions(network, np.array(timings["musicnn"].result)),
        "majority, random": baseline_predictions(starter_predictions.genres, true_genres),
    }
    print_genre_scores(predictions_by_model, examples, true_genres)
    print_emotions(analyses, timings["VibeNet"].result, true_genres)
    print_not_music_count(analyses)
    print_times(timings, len(clips))


if __name__ == "__main__":
    main()
