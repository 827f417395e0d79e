"""Rebuild the starter models, or score them on a collection that is left out of training.

    python scripts/build_starters.py DATA TAGS.csv SOUNDS [--without COLLECTION]

docs/starter-models.md says how to prepare DATA, TAGS.csv and SOUNDS.

With --without, the starter models in the package are not changed. New models, including their
dictionaries and their tagger, are trained without that collection and are then scored on it. The
new similarity model is saved in the working folder, for use with benchmarks/few_tracks.py.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import starter_labels as labels
from common import make_parser
from sklearn.metrics import roc_auc_score

import sparsetone
from sparsetone.console import progress
from sparsetone.datasets.examples import Dataset
from sparsetone.evaluation.cross_validation import cross_validate
from sparsetone.learn.linear import Linear
from sparsetone.models.files import save_model
from sparsetone.models.registry import find_method
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

TERMS = (
    "Trained on data sets that are for non-commercial research only, and to be treated alike. "
    "For other uses, train on music and labels that you have the right to. It holds no audio."
)
CREDIT = (
    "GTZAN (Tzanetakis and Cook 2002); DEAM and 1000 Songs (Soleymani et al. 2013; Aljanaki, Yang "
    "and Soleymani 2017); Emotify (Aljanaki, Wiering and Veltkamp 2015); Soundtracks (Eerola and "
    "Vuoskoski 2011); 4Q (Panda, Malheiro and Paiva 2018). Most genres and tags are "
    "model-labelled, by musicnn (Pons and Serra 2019). Altered copies count as tracks."
)
WORKERS = Workers(progress=progress)
DETECTOR_MUSIC_CLIPS = 1200  # How many clips of music the not-music detector is trained on
# The genre model is calibrated on musicnn's soft labels, so its confidence is lower than its
# accuracy. Multiplying the fitted temperature by this factor brings the two close together, as
# measured with 4Q left out.
TEMPERATURE_FACTOR = 0.85
POSITIVE_QUANTILE = 0.9  # When a tag is scored, labels from this quantile up count as positive.


def train(task, examples, reuse=None, **settings):
    """Return a multiscale model for the task, with the terms of use and the credit in its info."""
    method = find_method(task, "multiscale").configure(settings, reuse)
    train_set = TrainSet.read(examples, [method.front_end()], WORKERS)
    model = method.fit(train_set, 0, reuse)
    return replace(model, info={**model.info, "terms": TERMS, "credit": CREDIT})


def train_similarity(examples):
    """Return the model that learns the embedder and the tags. The other models reuse both."""
    return train("similarity", examples, link="logit", max_iter=150)


def train_genre(examples, reuse):
    """Return a genre model whose temperature is corrected by TEMPERATURE_FACTOR."""
    model = train("genre", examples, reuse)
    return replace(model, temperature=TEMPERATURE_FACTOR * model.temperature)


def train_not_music_detector(data, music_clips, sounds_folder, reuse):
    """Return the head of a linear genre model with two classes, "music" and "not music".

    The spoken clips of 4Q are not used as examples of music.
    """
    spoken_paths = {
        path for path, genres in labels.allmusic_genres(data).items() if "Comedy/Spoken" in genres
    }
    candidates = [clip for clip in music_clips if clip.path not in spoken_paths]
    sample = np.random.default_rng(0).permutation(candidates)[:DETECTOR_MUSIC_CLIPS]
    examples = [replace(clip, genre="music", genre_weights={}) for clip in sample]
    examples += labels.read_examples(sounds_folder, ["genre.csv"], "genre").values()
    model = train("genre", examples, reuse, kernel=False)
    return Linear(model.head.weights / model.temperature, model.head.intercept / model.temperature)


def print_scores(task, model, examples):
    """Print each score of the model on the examples, next to the score of the baseline."""
    evaluation = cross_validate(task, Dataset(examples), [], WORKERS, model=model)
    result, baseline = evaluation.results
    for name, score in result.scores.items():
        print(f"{task}, {name}: {score}; baseline {baseline.scores[name]}", flush=True)


def print_tag_scores(model, examples):
    """Print each tag's AUC for finding the 10% of the tracks with the highest label for the tag."""
    analyses = TrainSet.read(examples, [], WORKERS).predict(model)
    for name in labels.TAGS:
        targets = np.array([example.tags[name] for example in examples])
        is_positive = targets >= np.quantile(targets, POSITIVE_QUANTILE)
        predictions = [analysis.tags[name] for analysis in analyses]
        print(f"{name}: AUC {roc_auc_score(is_positive, predictions):.2f}", flush=True)


def without_copies(data, examples):
    """Return the examples that are original clips, and not altered copies."""
    originals = labels.read_clips(data)
    return [example for example in examples if example.path in originals]


def split_by_collection(examples, collection):
    """Return the examples from all other collections, and the examples from this collection."""
    training = [example for example in examples if example.source != collection]
    testing = [example for example in examples if example.source == collection]
    return training, testing


def score_left_out_collection(data, music_examples, emotion_examples, collection):
    """Train the models without one collection, and print their scores on that collection."""
    music_training, music_testing = split_by_collection(music_examples, collection)
    emotion_training, emotion_testing = split_by_collection(emotion_examples, collection)
    test_clips = without_copies(data, music_testing)
    genres = labels.human_genres(data)
    genre_testing = [
        replace(clip, genre=genres[clip.path]) for clip in test_clips if clip.path in genres
    ]

    similarity = train_similarity(music_training)
    save_model(similarity, f"without-{collection}.safetensors")
    if emotion_testing:
        print_scores("emotion", train("emotion", emotion_training, similarity), emotion_testing)
    if genre_testing:
        print_scores("genre", train_genre(music_training, similarity), genre_testing)
    print_tag_scores(similarity, test_clips)


def rebuild_starters(data, music_examples, emotion_examples, sounds_folder):
    """Train the three starter models, and replace their files in the package."""
    folder = Path(sparsetone.__file__).parent / "starters"
    similarity = train_similarity(music_examples)
    save_model(similarity, folder / "similarity.safetensors")

    music_clips = without_copies(data, music_examples)
    detector = train_not_music_detector(data, music_clips, sounds_folder, similarity)
    genre = train_genre(music_examples, similarity)
    save_model(replace(genre, not_music=detector), folder / "genre.safetensors")

    emotion = train("emotion", emotion_examples, similarity)
    save_model(emotion, folder / "emotion.safetensors")


def main():
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    parser.add_argument("tags", type=Path, help="the CSV file that musicnn_tags.py wrote")
    parser.add_argument("sounds", type=Path, help="the folder that make_sounds.py wrote")
    parser.add_argument(
        "--without",
        choices=["4q", "deam", "emotify", "gtzan", "soundtracks"],
        help="the collection to leave out of training and to score on",
    )
    arguments = parser.parse_args()
    data = arguments.data
    music_examples = labels.music_examples(data, arguments.tags)
    emotion_examples = labels.emotion_examples(data)
    if arguments.without:
        score_left_out_collection(data, music_examples, emotion_examples, arguments.without)
    else:
        rebuild_starters(data, music_examples, emotion_examples, arguments.sounds)


if __name__ == "__main__":
    main()
