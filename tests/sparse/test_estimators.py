import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsetone as st
from sparsetone.arrays import row_norms, unit_rows
from sparsetone.sparse.kernels.padding import widened
from sparsetone.sparse.kernels.update import Statistics


def planted(n_rows=3000, n_atoms=24, n_features=20, seed=0):
    rng = np.random.default_rng(seed)
    atoms = unit_rows(rng.standard_normal((n_atoms, n_features)))
    codes = rng.standard_normal((n_rows, n_atoms)) * (rng.random((n_rows, n_atoms)) < 0.1)
    return codes @ atoms, codes, atoms


def subspace_classes(n_rows=900):
    """Classes that no hyperplane separates: each lies in a subspace, on one side of the origin."""
    rng = np.random.default_rng(0)
    labels, bases = rng.integers(3, size=n_rows), rng.standard_normal((3, 4, 30))
    X = np.einsum("ij,ijk->ik", rng.random((n_rows, 4)), bases[labels])
    return unit_rows(X + 0.2 * rng.standard_normal(X.shape)), np.array(["a", "b", "c"])[labels]


@parametrize_with_checks(
    [
        st.OnlineDictionary(max_iter=5),
        st.OnlineDictionary(max_iter=5, n_nonzero=2),
        st.LabelConsistentDictionary(max_iter=8),
        st.RegressionDictionary(max_iter=8),
        st.CoupledDictionary(max_iter=3),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_sweep_is_equation_16():
    X, codes, _ = planted(400, 70)
    start = unit_rows(np.random.default_rng(1).standard_normal((70, 20)))
    A, B, expected = codes.T @ codes, codes.T @ X, start.copy()
    for j in range(70):
        moved = expected[j] + (B[j] - A[j] @ expected) / A[j, j]
        expected[j] = moved / max(np.linalg.norm(moved), 1)
    atoms = widened(start)
    statistics = Statistics(atoms)
    statistics.add(widened(codes[:100] + 1), widened(X[:100]))
    statistics.add(widened(codes), widened(X), keep=0)
    statistics.sweep(atoms)
    np.testing.assert_allclose(atoms[:, :20], expected, atol=1e-10)


def test_recovers_planted_atoms():
    X, _, atoms = planted()
    model = st.OnlineDictionary(32, alpha=0.15, max_iter=150, random_state=0).fit(X)
    assert (np.abs(atoms @ model.components_.T).max(axis=1) > 0.98).mean() > 0.9
    assert model.history_[-10:].mean() < 0.95 * model.history_[0]
    assert model.history_[-10:].mean() == pytest.approx(-model.score(X), rel=0.05)
    assert (row_norms(model.components_) < 1 + 1e-9).all()


def test_a_seed_decides_the_result_on_any_threads_and_storage(tmp_path):
    X = planted()[0].astype(np.float32)
    np.save(tmp_path / "rows.npy", X)
    first = st.OnlineDictionary(24, 0.1, max_iter=10, random_state=3, n_jobs=1).fit(X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    second = st.OnlineDictionary(24, 0.1, max_iter=10, random_state=3, n_jobs=3).fit(mapped)
    assert first.components_.dtype == np.float32
    np.testing.assert_array_equal(first.components_, second.components_)


def test_partial_fit_goes_on_learning_even_after_pickling():
    X = planted()[0]
    model = st.OnlineDictionary(24, 0.1, random_state=0).partial_fit(X[:200])
    before = model.score(X)
    model = pickle.loads(pickle.dumps(model))
    for part in np.array_split(X, 30):
        model.partial_fit(part)
    assert model.n_iter_ == 31
    assert model.score(X) > before + 0.01


def test_unused_and_duplicate_atoms_are_replaced():
    X = np.pad(planted()[0], ((0, 0), (0, 1)))
    start = np.vstack([np.tile(X[X.any(axis=1)][0], (8, 1)), np.tile(np.eye(21)[20], (8, 1))])
    atoms = st.OnlineDictionary(alpha=0.1, init=start, random_state=0).fit(X).components_
    assert np.abs(atoms[:, 20]).max() < 0.01
    assert np.abs(np.triu(atoms @ atoms.T, 1)).max() < 0.99


def test_non_negative_atoms_and_codes():
    X = np.abs(planted()[0])
    model = st.OnlineDictionary(24, 0.05, positive_atoms=True, positive_codes=True, random_state=0)
    codes = model.fit_transform(X)
    assert min(model.components_.min(), codes.min()) >= 0
    assert np.square(X - model.inverse_transform(codes)).sum() < 0.05 * np.square(X).sum()


@pytest.mark.parametrize("X", [np.zeros((5, 4)), np.ones((1, 4)), np.eye(4) * 1e-3])
def test_degenerate_data_gives_finite_atoms(X):
    model = st.OnlineDictionary(16, random_state=0).fit(X)
    assert np.isfinite(model.components_).all()
    assert np.isfinite(model.transform(X)).all()


@pytest.mark.filterwarnings("ignore:alpha is so large")
def test_works_in_a_grid_search():
    X, codes, _ = planted(600)
    pipeline = make_pipeline(st.OnlineDictionary(32, max_iter=20, random_state=0), Ridge())
    search = GridSearchCV(pipeline, {"onlinedictionary__alpha": [0.05, 50]}, cv=2).fit(
        X, codes[:, 0]
    )
    assert search.best_params_ == {"onlinedictionary__alpha": 0.05}


@pytest.mark.parametrize("options", [{}, {"readout": "joint"}, {"classifier_weight": 0.5}])
def test_label_consistent_atoms_serve_their_own_class(options):
    X, y = subspace_classes()
    model = st.LabelConsistentDictionary(14, 0.05, random_state=0, **options).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.97
    assert np.unique(model.atom_classes_, return_counts=True)[1].tolist() == [5, 5, 4]
    assert model.activation_profiles(X[600:], y[600:]).own_shares.mean() > 0.8
    np.testing.assert_allclose(row_norms(model.components_), 1)


def test_supervision_makes_atoms_follow_labels_that_the_rows_hardly_show():
    X = np.random.default_rng(0).standard_normal((3000, 12)) * np.r_[[3] * 11, 1]
    y = X[:, -1] > 0

    def score(**options):
        model = st.LabelConsistentDictionary(8, 0.1, random_state=0, **options)
        return model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])

    assert score(supervision=0) < 0.62 < 0.7 < score(label_share=0.6)


def test_label_share_is_the_labels_share_of_the_energy():
    X, y = subspace_classes()
    model = st.LabelConsistentDictionary(12, label_share=0.2, max_iter=2).fit(X, y)
    assert 4 * model.supervision_ / (1 + 4 * model.supervision_) == pytest.approx(0.2)


def test_fit_transform_uses_no_labels():
    X, y = subspace_classes()
    model = st.LabelConsistentDictionary(12, label_share=0.5, random_state=0)
    codes = model.fit_transform(X, y)
    np.testing.assert_array_equal(codes, st.encode(X, model.components_, model.alpha_))


@pytest.mark.parametrize("readout", ["refit", "joint"])
def test_supervision_keeps_what_a_small_dictionary_would_drop(readout):
    X = np.random.default_rng(0).standard_normal((3000, 12)) * np.r_[[3] * 9, [1] * 3]
    y = X[:, 9:] + 5

    def score(share):
        model = st.RegressionDictionary(9, 0.05, label_share=share, readout=readout, random_state=0)
        return model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])

    assert score(0) < 0.2
    assert score(0.6) > 0.5


@pytest.mark.parametrize("refit", [True, False])
def test_coupled_dictionaries_learn_a_map_and_keep_their_best_round(refit):
    rng = np.random.default_rng(0)
    X = rng.random((1500, 6))
    Y = X @ rng.random((6, 3)) / 6
    model = st.CoupledDictionary(24, 0.01, refit=refit, random_state=0).fit(X[:1000], Y[:1000])
    assert model.score(X[1000:], Y[1000:]) > 0.9
    error = np.square(model.predict(X[:1000]) - Y[:1000]).mean()
    assert error == pytest.approx(model.history_.min(), rel=1e-3)
    assert refit or (row_norms(model.target_components_) < 1 + 1e-9).all()


@pytest.mark.filterwarnings("ignore:alpha is so large")
def test_parameters_set_between_partial_fits_take_effect():
    X = planted()[0]

    def learned(**changes):
        model = st.OnlineDictionary(24, 0.1, random_state=0).partial_fit(X[:512])
        return model.set_params(**changes).partial_fit(X[512:1024])

    # With so large an alpha every code is zero, and the objective is the rows' energy.
    assert learned(alpha=99).history_[1] == pytest.approx(np.mean(row_norms(X[512:1024]) ** 2) / 2)
    assert learned(positive_atoms=True).components_.min() >= 0 > learned().components_.min()
    with pytest.raises(ValueError, match="n_components cannot change"):
        learned(n_components=30)


def test_masked_rows_are_refused():
    with pytest.raises(ValueError, match="X has masked"):
        st.OnlineDictionary(4).fit(np.ma.masked_greater(planted()[0], 1))


def recovered(model, atoms):
    return np.mean(np.abs(atoms @ unit_rows(model.components_).T).max(axis=1) > 0.97)


def test_learning_with_omp_recovers_planted_atoms_and_codes_with_omp():
    X, _, atoms = planted()
    model = st.OnlineDictionary(32, n_nonzero=3, max_iter=150, random_state=0).fit(X)
    assert recovered(model, atoms) > 0.9
    np.testing.assert_allclose(row_norms(model.components_), 1)
    codes = model.transform(X)
    assert (codes != 0).sum(axis=1).max() == 3
    errors = np.square(X - model.inverse_transform(codes)).sum(axis=1)
    assert model.score(X) == pytest.approx(-0.5 * errors.mean())
    with pytest.raises(ValueError, match="alpha does not apply"):
        model.set_params(alpha=0.1).fit(X)


@pytest.mark.parametrize("options", [{"alpha": 0.1}, {"n_nonzero": 3}])
def test_learning_with_a_mask_recovers_planted_atoms_and_fills_the_gaps(options):
    X, _, atoms = planted()
    mask = np.random.default_rng(1).random(X.shape) < 0.7
    gappy, model = np.where(mask, X, np.nan), st.OnlineDictionary(32, max_iter=200, **options)
    filled = model.inverse_transform(
        model.set_params(random_state=0).fit_transform(gappy, mask=mask)
    )
    assert recovered(model, atoms) > 0.7
    assert np.square(filled - X)[~mask].mean() < 0.4 * np.square(X).mean()
    assert model.score(gappy, mask=mask) > model.score(X)
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(gappy, mask=~mask)


def test_sparse_rows_teach_the_same_dictionary():
    X = planted(600)[0].clip(0)
    model = st.OnlineDictionary(16, 0.1, max_iter=5, random_state=0)
    expected = clone(model).fit(X)
    np.testing.assert_array_equal(
        model.fit(scipy.sparse.csc_matrix(X)).components_, expected.components_
    )
    assert model.score(scipy.sparse.csr_array(X)) == pytest.approx(expected.score(X))


@pytest.mark.filterwarnings("ignore:alpha is so large")
def test_sparse_coder_is_encode_in_a_pipeline():
    X, codes, atoms = planted(300)
    coder, mask = st.SparseCoder(atoms, alpha=0.1), X > -0.5
    np.testing.assert_array_equal(coder.transform(X), st.encode(X, atoms, 0.1))
    codes = clone(coder).fit_transform(np.where(mask, X, np.nan), mask=mask)
    np.testing.assert_array_equal(codes, st.encode(X, atoms, 0.1, mask=mask))
    search = GridSearchCV(make_pipeline(coder, Ridge()), {"sparsecoder__alpha": [0.01, 9]})
    assert search.fit(X, codes[:, 0]).best_params_ == {"sparsecoder__alpha": 0.01}
    assert list(coder.set_output(transform="pandas").transform(X))[-1] == "sparsecoder23"
    with pytest.raises(ValueError, match="alpha does not apply"):
        coder.set_params(max_l1=1).fit(X)
