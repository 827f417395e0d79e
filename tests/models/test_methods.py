"""What must hold for every method of every task."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from support import encode, quick, song

from sparsetone.datasets.examples import Example
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation import cross_validation
from sparsetone.evaluation.collection import write_collection
from sparsetone.models.distances import full_matrix
from sparsetone.models.files import model_from_bytes, model_to_bytes
from sparsetone.models.registry import METHODS
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import Dictionary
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
    by_task = {task: read_sources([labels], task) for task in METHODS}
    front_ends = [method(kind).front_end() for kinds in METHODS.values() for kind in kinds]
    TrainSet.read(by_task["genre"].examples, front_ends, Workers())
    return by_task


@pytest.fixture(scope="module")
def other_audio(tmp_path_factory, datasets):
    folder = tmp_path_factory.mktemp("other")
    paths = [str(encode(folder / f"{n}.wav", song("metal", n, 3))) for n in range(2)]
    front_ends = [method(kind).front_end() for kinds in METHODS.values() for kind in kinds]
    TrainSet.read(list(map(Example, paths)), front_ends, Workers())
    return paths


def with_labels_of(example, other):
    return replace(example, genre=other.genre, emotion=other.emotion, tags=other.tags)


def answers(analyses):
    return [
        (a.genre_probabilities, a.valence, a.arousal, np.asarray(a.similarity_vector).tolist())
        for a in analyses
    ]


def skill(task, dataset, kind):
    """How far the method is ahead of the baseline: 0 is chance, and about 1 is perfect."""
    results = cross_validation.cross_validate(
        task, dataset, [method(kind)], Workers(), n_folds=2
    ).results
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
def test_held_out_labels_and_audio_change_nothing_else(
    task, kind, datasets, other_audio, monkeypatch
):
    examples = [
        replace(e, split="train" if i % 8 < 4 else "test")
        for i, e in enumerate(datasets[task].examples)
    ]
    changed = [
        e if e.split == "train" else with_labels_of(e, examples[i - 16])
        for i, e in enumerate(examples)
    ]
    test = [index for index, example in enumerate(examples) if example.split == "test"]
    for index, path in zip(test[16:], itertools.cycle(other_audio), strict=False):
        changed[index].path = path
    scoring, seen = cross_validation._SCORINGS[task], []
    answer = scoring.answer

    def spy(self, model, analyses, *rest):
        seen.append((model.key, answers(analyses)))
        return answer(self, model, analyses, *rest)

    monkeypatch.setattr(scoring, "answer", spy)
    for version in (examples, changed):
        cross_validation.cross_validate(
            task, replace(datasets[task], examples=version), [method(kind)], Workers()
        )
    (key, first), (same_key, second) = seen[0], seen[len(seen) // 2]
    assert (key, first[:16]) == (same_key, second[:16])
    assert kind.name == "mean" or first[16:] != second[16:]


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
def test_a_model_says_whether_its_analysis_uses_the_solver(task, kind, datasets, monkeypatch):
    train_set = read(datasets[task].examples[::32])
    model = method(kind).fit(train_set, 0)
    calls, code = [], Dictionary.__call__
    monkeypatch.setattr(Dictionary, "__call__", lambda *args: calls.append(1) or code(*args))
    train_set.predict(model)
    assert model.analysis_uses_solver == bool(calls)


@every_method
def test_data_frames_as_scikit_learns_output_change_nothing(task, kind, datasets):
    train_set = read(datasets[task].examples[::4])
    with sklearn.config_context(transform_output="pandas"):
        model = method(kind).fit(train_set, 0)
    assert model.key == method(kind).fit(train_set, 0).key


OTHER_VALUES = {
    "spectrum": "cqt",
    "pooling": "mean",
    "readout": "joint",
    "max_pairs": 20,
    "C": 0.01,
    "degraded": 1,
    "link": "logit",
}


@pytest.mark.parametrize(
    ("task", "kind", "name"),
    [
        pytest.param(task, kind, name, id=f"{task}-{kind.name}-{name}")
        for task, kinds in METHODS.items()
        for kind in kinds
        for name in kind.setting_names()
        if not any(
            issubclass(kind, k) and k is not kind and name in k.setting_names() for k in kinds
        )
    ],
)
def test_every_setting_changes_the_answers(task, kind, name, datasets):
    fixed = {"alpha": 0.03, "label_share": 0.05, "readout": "refit"}  # In place of a search
    base = replace(method(kind), **{k: v for k, v in fixed.items() if getattr(kind, k, 0) is None})
    old = getattr(base, name)
    new = OTHER_VALUES.get(name) or (
        not old if isinstance(old, bool) else type(old)(old / 3) or 0.5
    )
    # Landmarks pull only if there are enough of them.
    train_set = read(datasets[task].examples[:: 1 if name == "pull" else 8])
    probe_set = train_set.subset(np.arange(0, len(train_set), len(train_set) // 4))

    def outputs(model):
        analyses = probe_set.predict(model)
        if task != "similarity":
            return answers(analyses)
        return full_matrix(
            model, np.array([a.similarity_vector for a in analyses]), "all", 1
        ).tolist()

    assert outputs(base.fit(train_set, 0)) != outputs(
        replace(base, **{name: new}).fit(train_set, 0)
    )
