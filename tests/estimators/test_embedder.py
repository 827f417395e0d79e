import gc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from support import song

import sparsetone as st
from sparsetone.embedding.head import apply_head
from sparsetone.pipeline import cached

QUICK = {"max_iter": 5}


@pytest.fixture(scope="module")
def learned(paths):
    return st.TrackEmbedder(settings=QUICK, random_state=0).fit(paths[::2])


def test_it_is_the_embedding_that_the_heads_read(learned, paths, examples, tmp_path):
    genres = [example.genre for example in examples]
    classifier = st.GenreClassifier(reuse=learned, random_state=0).fit(paths, genres)
    X = learned.transform(paths[:3])
    model = classifier.model_
    scores = np.exp(apply_head(model.head, model.kernel, X) / model.temperature)
    expected = scores / scores.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(classifier.predict_proba(paths[:3]), expected, atol=1e-4)
    learned.save(tmp_path / "m")
    np.testing.assert_array_equal(st.load(tmp_path / "m").transform(paths[:3]), X)


def test_a_pipeline_learns_any_target_and_decodes_nothing_twice(
    learned, paths, examples, monkeypatch
):
    tempo = [example.tags["mood:lively"] for example in examples]
    learned.transform(paths)
    monkeypatch.setattr(cached, "_fill", lambda *_: pytest.fail("decoded again"))
    pipeline = make_pipeline(st.TrackEmbedder(reuse=learned), Ridge(0.1))
    folds = [(np.arange(0, 32, 2), np.arange(1, 32, 2))]
    assert cross_val_score(pipeline, paths, tempo, cv=folds, error_score="raise") > 0.7


def test_columns_have_names_and_atoms_have_axes(learned, paths):
    table = pd.DataFrame({"path": paths[:2], "year": [1990, 2000]})
    columns = make_column_transformer((st.TrackEmbedder(reuse=learned), ["path"]))
    X = columns.set_output(transform="pandas").fit_transform(table)
    assert X.columns[-1].endswith("__rhythm_band6_neg_atom255")
    assert (X.shape, X.columns.is_unique) == ((2, 13_568), True)
    for atoms in learned.atoms_.values():
        assert atoms.values.shape[1:] == tuple(axis.shape[-1] for axis in atoms.axes.values())


def test_a_tone_uses_atoms_of_its_own_band(learned):
    beats = np.arange(3 * 22_050)
    tone = np.sin(2 * np.pi * 2000 * beats / 22_050) * (beats % 5000 < 2500)
    [X], names = learned.transform([(tone, 22_050)]), learned.get_feature_names_out()
    used = [X[[name.startswith(f"attack_band{b}_") for name in names]].std() for b in range(8)]
    hertz = learned.atoms_["attack"].axes["frequency (Hz)"][np.argmax(used)]
    assert hertz[0] * 0.9 < 2000 < hertz[-1] * 1.1


def test_a_bad_track_is_named(learned, paths):
    with pytest.raises(st.TrackError, match=r"missing\.wav: No such file"):
        learned.transform([paths[0], "missing.wav"])


def test_settings_can_be_searched_and_a_reused_model_survives_cloning(learned, paths, examples):
    settings = {"n_mfcc": 10}
    grid = GridSearchCV(
        st.GenreClassifier("mfcc", settings=settings), {"settings__C": [1e-9, 10]}, cv=2
    )
    best = grid.fit(paths, [example.genre for example in examples]).best_estimator_
    assert best.model_.info["settings"] == {"n_mfcc": 10, "C": grid.best_params_["settings__C"]}
    assert (best.get_params()["settings__n_mfcc"], settings) == (10, {"n_mfcc": 10})
    assert clone(st.GenreClassifier(reuse=learned)).reuse.model_.key == learned.model_.key


def test_a_call_neither_runs_the_collector_nor_leaves_resamplers_for_it(learned):
    track = song(seconds=2), 16_000
    gc.collect()
    gc.disable()
    try:
        before = gc.get_stats()
        learned.analyze([track])
        assert gc.get_stats() == before
        assert not [one for one in gc.get_objects() if type(one).__name__ == "FilterContext"]
    finally:
        gc.enable()
