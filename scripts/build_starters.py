"""Rebuild the starter models, or measure them on collections that are left out.

    python scripts/build_starters.py DATA TAGS.csv SOUNDS [--without COLLECTION]

docs/starter-models.md says how to make the three. With --without the starters stay as they are:
models are trained without that collection, their dictionaries and tagger too, and are scored on it.
The similarity model is kept in the working folder, for benchmarks/few_tracks.py.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import starter_labels as labels
from sklearn.metrics import roc_auc_score

import sparsetone
from sparsetone.cli.messages import progress
from sparsetone.datasets.examples import Dataset
from sparsetone.evaluation.run import cross_validate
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
MUSIC_TO_TELL_FROM_SOUNDS = 1200
# musicnn's weights are softer than the chance of being right. With 4Q left out, this share of the
# fitted temperature brings the mean confidence near the accuracy.
TEMPERATURE_SHARE = 0.85


def train(task, examples, reuse=None, **settings):
    method = find_method(task, "multiscale").configure(settings, reuse)
    model = method.fit(TrainSet.read(examples, [method.front_end()], WORKERS), 0, reuse)
    return replace(model, info={**model.info, "terms": TERMS, "credit": CREDIT})


def train_genre(examples, reuse):
    model = train("genre", examples, reuse)
    return replace(model, temperature=TEMPERATURE_SHARE * model.temperature)


def not_music_detector(data, music, sounds, reuse):
    """A linear genre model with two classes. 4Q's spoken clips are left out of it."""
    spoken = {path for path, own in labels.allmusic_genres(data).items() if "Comedy/Spoken" in own}
    some = np.random.default_rng(0).permutation([e for e in music if e.path not in spoken])
    examples = [
        replace(e, genre="music", genre_weights={}) for e in some[:MUSIC_TO_TELL_FROM_SOUNDS]
    ]
    examples += labels.read(sounds, ["genre.csv"], "genre").values()
    model = train("genre", examples, reuse, kernel=False)
    return Linear(model.head.weights / model.temperature, model.head.intercept / model.temperature)


def score(task, model, examples):
    result = cross_validate(task, Dataset(examples), [], WORKERS, model=model)
    for name, own in result.results[0].scores.items():
        print(f"{task}, {name}: {own}; baseline {result.results[1].scores[name]}", flush=True)
    return result


def score_tags(model, examples):
    """How well each tag finds the tenth of the tracks that its labels rank highest."""
    found = TrainSet.read(examples, [], WORKERS).predict(model)
    for name in labels.TAGS:
        wanted = np.array([example.tags[name] for example in examples])
        area = roc_auc_score(wanted >= np.quantile(wanted, 0.9), [own.tags[name] for own in found])
        print(f"{name}: AUC {area:.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("data", "tags", "sounds"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--without", choices=["4q", "deam", "emotify", "gtzan", "soundtracks"])
    given = parser.parse_args()
    music, emotions = labels.music(given.data, given.tags), labels.emotions(given.data)

    originals = labels.clips(given.data)
    plain = [example for example in music if example.path in originals]

    def kept(examples):
        return [example for example in examples if example.source != given.without]

    def left_out(examples):
        return [example for example in examples if example.source == given.without]

    # The first model learns the embedder and the tags, and the others build on both.
    similarity = train("similarity", kept(music), link="logit", max_iter=150)
    if given.without:
        save_model(similarity, f"without-{given.without}.safetensors")
        humans = labels.human_genres(given.data)
        rated = [replace(e, genre=humans[e.path]) for e in left_out(plain) if e.path in humans]
        if left_out(emotions):
            score("emotion", train("emotion", kept(emotions), similarity), left_out(emotions))
        if rated:
            score("genre", train_genre(kept(music), similarity), rated)
        score_tags(similarity, left_out(plain))
        return
    folder = Path(sparsetone.__file__).parent / "starters"
    save_model(similarity, folder / "similarity.safetensors")
    detector = not_music_detector(given.data, plain, given.sounds, similarity)
    save_model(
        replace(train_genre(music, similarity), not_music=detector), folder / "genre.safetensors"
    )
    save_model(train("emotion", emotions, similarity), folder / "emotion.safetensors")


if __name__ == "__main__":
    main()
