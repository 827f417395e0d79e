"""Rebuild the starter models from the pooled data sets, and measure them for the model card.

python scripts/build_starters.py DATA [--card]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import sparsetone
from sparsetone.cli.messages import progress
from sparsetone.cli.rows import write_table
from sparsetone.datasets.examples import Example
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.emotion import EmotionScoring
from sparsetone.evaluation.folds import make_split
from sparsetone.evaluation.genre import GenreScoring
from sparsetone.evaluation.records import Fold
from sparsetone.evaluation.similarity import SimilarityScoring
from sparsetone.models.base import Method
from sparsetone.models.files import save_model
from sparsetone.models.registry import find_method
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

SOURCES = {
    "similarity": [
        "gtzan/six.csv",
        "gtzan/other.csv",
        "emotify/tags.csv",
        "deam/genre.csv",
        "soundtracks/static.csv",
    ],
    "genre": ["gtzan/six.csv", "gtzan/other.csv", "emotify/genre.csv", "deam/genre.csv"],
    "emotion": ["deam/static.csv", "soundtracks/static.csv"],
}
SETTINGS = {"similarity": {}, "genre": {}, "emotion": {"degraded": 1}}
RENAMED = {"hiphop": "hip-hop", "international": None}  # The latter names no sound.
TERMS = "trained on data for non-commercial research only; see docs/starter-models.md"
SCORES = {
    "genre": (GenreScoring, ["accuracy", "balanced_accuracy", "mean_confidence"]),
    "emotion": (
        EmotionScoring,
        ["valence_rmse", "arousal_rmse", "valence_correlation", "arousal_correlation"],
    ),
    "similarity": (SimilarityScoring, ["spearman", "precision_at_5"]),
}


def read_examples(data: Path, task: str) -> list[Example]:
    examples = []
    for source in SOURCES[task]:
        for example in read_sources([data / source], task).examples:
            genre = RENAMED.get(example.genre, example.genre)
            if genre or task != "genre":
                examples.append(replace(example, genre=genre, source=source.split("/")[0]))
    return examples


def measure(task: str, train_set: TrainSet, method: Method) -> None:
    """Score each collection on held-out artists, and again with all of it held out.

    Were the model merely telling collections apart, the second score would fall to its baseline.
    """
    kind, names = SCORES[task]
    sources = np.array([example.source for example in train_set.examples])
    folds = make_split(train_set, 3, 0, by_artist=True).folds
    models = [method.fit(train_set.subset(fold.train), 0) for fold in folds]
    rows = []

    def score(label: str, folds: list[Fold], models: list) -> None:
        scoring = kind(train_set.examples, folds)
        answers = [
            scoring.answer(model, train_set.subset(fold.test).predict(model), fold, None)
            for model, fold in zip(models, folds, strict=True)
        ]
        guesses = scoring.baselines() or {"mean": [mean_answer(fold) for fold in folds]}
        for name, given in {"model": answers, **guesses}.items():
            scores = scoring.score(name, given).scores
            rows.append([label, name, *(str(scores[key]) for key in names)])

    def mean_answer(fold: Fold) -> list[np.ndarray]:
        mean = np.mean([train_set.examples[track].emotion for track in fold.train], axis=0)
        return [np.array([[0, *train_set.examples[track].emotion, *mean]]) for track in fold.test]

    for source in dict.fromkeys(sources):
        own = [Fold(fold.train, fold.test[sources[fold.test] == source]) for fold in folds]
        score(f"{source}, other artists", own, models)
        if task != "similarity":
            rest = np.flatnonzero(~np.isin(train_set.groups, train_set.groups[sources == source]))
            known = {train_set.examples[track].genre for track in rest}
            test = [
                t for t in np.flatnonzero(sources == source) if train_set.examples[t].genre in known
            ]
            score(
                f"{source}, never heard",
                [Fold(rest, np.array(test))],
                [method.fit(train_set.subset(rest), 0)],
            )
    write_table([task, "", *names], rows)
    if task == "genre":
        scoring = GenreScoring(train_set.examples, folds)
        answers = [
            scoring.answer(m, train_set.subset(f.test).predict(m), f, None)
            for m, f in zip(models, folds, strict=True)
        ]
        details = scoring.score("model", answers).details
        counts = np.array(details["confusion"])
        recalls = zip(details["classes"], counts.diagonal(), counts.sum(axis=1), strict=True)
        print(
            "recall:",
            ", ".join(f"{name} {hits / size:.2f} of {size}" for name, hits, size in recalls),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--card", action="store_true", help="measure held-out scores; write nothing"
    )
    arguments = parser.parse_args()
    shared = None  # The first model hears all the audio, and the others reuse its coder.
    for task in SOURCES:
        method = find_method(task, "multiscale").configure(SETTINGS[task])
        train_set = TrainSet.read(
            read_examples(arguments.data, task), [method.front_end()], Workers(progress=progress)
        )
        if arguments.card:
            measure(task, train_set, method)
            continue
        model = method.fit(train_set, 0, shared)
        shared = shared or model
        path = Path(sparsetone.__file__).parent / "starters" / f"{task}.safetensors"
        save_model(replace(model, info={**model.info, "terms": TERMS}), path)
        print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
