"""What must hold for every method of every task."""

from dataclasses import replace

import numpy as np
import pytest
import sklearn
from support import quick

from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation import run as runner
from sparsetone.evaluation.collection import write_collection
from sparsetone.models.files import model_from_bytes, model_to_bytes
from sparsetone.models.registry import METHODS
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

every_method = pytest.mark.parametrize(
    ("task", "kind"),
    [
        pytest.param(task, kind, id=f"{task}-{kind.name}")
        for task in METHODS
        for kind in METHODS[task]
    ],
)


def method(kind):
    return kind.configure(quick(kind))


def read(examples, n_jobs=None):
    return TrainSet.read(examples, [], Workers(n_jobs))


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    """64 tracks, with the features of every method already in the cache."""
    labels = write_collection(tmp_path_factory.mktemp("music"), n_artists=8, seconds=2)
    found = {task: read_sources([labels], task) for task in METHODS}
    front_ends = [method(kind).front_end() for kinds in METHODS.values() for kind in kinds]
    TrainSet.read(found["genre"].examples, front_ends, Workers())
    return found


def with_labels_of(example, other):
    return replace(example, genre=other.genre, emotion=other.emotion, tags=other.tags)


def answers(analyses):
    return [
        (a.genre_probabilities, a.valence, a.arousal, np.asarray(a.similarity_vector).tolist())
        for a in analyses
    ]


def skill(task, dataset, kind):
    """How far the method is ahead of the baseline: 0 is chance, and about 1 is perfect."""
    results = runner.evaluate(task, dataset, [method(kind)], Workers(), n_folds=2).results
    name = {"genre": "accuracy", "emotion": "arousal_r2", "similarity": "spearman"}[task]
    return results[0].scores[name].value - results[-1].scores[name].value


@every_method
def test_real_labels_are_learned_and_shuffled_ones_give_chance(task, kind, datasets):
    examples = datasets[task].examples
    others = np.random.default_rng(0).permutation(examples)
    shuffled = replace(datasets[task], examples=list(map(with_labels_of, examples, others)))
    assert skill(task, shuffled, kind) < 0.17
    assert kind.name == "mean" or skill(task, datasets[task], kind) > 0.25


@every_method
def test_held_out_labels_change_no_prediction(task, kind, datasets, monkeypatch):
    examples = [
        replace(e, split="train" if i % 8 < 4 else "test")
        for i, e in enumerate(datasets[task].examples)
    ]
    changed = [
        e if e.split == "train" else with_labels_of(e, examples[i - 16])
        for i, e in enumerate(examples)
    ]
    scoring, seen = runner._SCORINGS[task], []
    answer = scoring.answer

    def spy(self, model, analyses, *rest):
        seen.append(answers(analyses))
        return answer(self, model, analyses, *rest)

    monkeypatch.setattr(scoring, "answer", spy)
    for version in (examples, changed):
        runner.evaluate(task, replace(datasets[task], examples=version), [method(kind)], Workers())
    assert changed != examples
    assert len(seen[0]) == 32
    assert seen[0] == seen[len(seen) // 2]


@every_method
def test_threads_and_saving_change_nothing(task, kind, datasets):
    one, two = (read(datasets[task].examples[::4], n) for n in (1, 2))
    model = method(kind).fit(one, 0)
    loaded = model_from_bytes(model_to_bytes(method(kind).fit(two, 0)), "model")
    assert loaded.key == model.key
    assert answers(two.predict(loaded)) == answers(one.predict(model))


@every_method
def test_two_tracks_are_enough_to_train(task, kind, datasets):
    train_set = read(datasets[task].examples[::32])
    for analysis in train_set.predict(method(kind).fit(train_set, 0)):
        values = {"genre": analysis.genre_probabilities, "emotion": analysis.timeline}.get(
            task, analysis.similarity_vector
        )
        assert np.isfinite(list(values.values()) if task == "genre" else values).all()


@every_method
def test_data_frames_as_scikit_learns_output_change_nothing(task, kind, datasets):
    train_set = read(datasets[task].examples[::4])
    with sklearn.config_context(transform_output="pandas"):
        model = method(kind).fit(train_set, 0)
    assert model.key == method(kind).fit(train_set, 0).key
