import multiprocessing
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.decomposition import sparse_encode
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, orthogonal_mp
from sparse.problems import AWKWARD, FLOATS, assert_optimal, problem
from threadpoolctl import threadpool_info, threadpool_limits

from sparsetone import encode
from sparsetone.sparse.ordering import order_by_similarity

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def test_orthonormal_atoms_give_soft_thresholding():
    codes = encode([[3.0, -0.5, -2.0]], np.eye(3), alpha=1)
    np.testing.assert_allclose(codes, [[2, 0, -1]], atol=1e-12)


@pytest.mark.parametrize("solver", ["auto", "exact"])
def test_agrees_with_lars(solver):
    X, atoms = problem()
    expected = sparse_encode(X, atoms, algorithm="lasso_lars", alpha=0.3)
    assert (expected != 0).sum(axis=1).min() > 5
    np.testing.assert_allclose(encode(X, atoms, 0.3, solver=solver), expected, atol=1e-7)


@pytest.mark.parametrize("positive", [False, True])
def test_elastic_net_agrees_with_scikit_learn(positive):
    X, atoms = problem()
    net = ElasticNet(
        (0.3 + 0.2) / 24, l1_ratio=0.6, fit_intercept=False, positive=positive, tol=1e-12
    )
    expected = net.fit(atoms.T, X.T).coef_
    np.testing.assert_allclose(
        encode(X, atoms, 0.3, l2=0.2, positive=positive), expected, atol=1e-7
    )


def test_omp_agrees_with_scikit_learn_and_stops_when_exact():
    X, atoms = problem()
    expected = orthogonal_mp(atoms.T, X.T, n_nonzero_coefs=7).T
    np.testing.assert_allclose(encode(X, atoms, solver="omp", n_nonzero=7), expected, atol=1e-9)
    codes = encode(3 * atoms[:5], np.vstack([2 * atoms, atoms]), solver="omp", n_nonzero=500)
    assert ((codes != 0).sum(axis=1) == 1).all()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("solver", ["auto", "exact"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_atoms_reach_the_optimum(kind, solver, dtype):
    X, atoms = problem()
    X, atoms = X.round().astype(dtype), AWKWARD[kind](atoms, np.random.default_rng(1)).astype(dtype)
    for alpha in (0.5, 0.01):
        codes = encode(X, atoms, alpha, solver=solver)
        assert codes.any()
        assert_optimal(X, atoms, codes, alpha)


@pytest.mark.parametrize("seed", range(60))
def test_random_problems_reach_the_optimum(seed):
    rng = np.random.default_rng(seed)
    shape = (
        rng.choice([1, 2, 30]),
        rng.choice([1, 15, 16, 17, 100, 700]),
        rng.choice([1, 5, 33, 120]),
    )
    X, atoms = problem(*shape, seed)
    atoms = list(AWKWARD.values())[seed % 8](atoms, rng) if seed % 3 and shape[2] > 2 else atoms
    X, atoms = (array.astype(FLOATS[seed % 2]) for array in (X, atoms))
    alpha = rng.choice([0, 1e-3, 0.05, 0.5]) * float(np.abs(X @ atoms.T).max())
    options = {"l2": rng.choice([0, 0, 0.1]), "positive": bool(rng.integers(2))}
    assert_optimal(X, atoms, encode(X, atoms, alpha, **options), alpha, **options)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("kind", AWKWARD)
def test_rows_that_start_from_their_neighbours_reach_the_optimum(kind, positive, dtype):
    rng, (_, atoms) = np.random.default_rng(0), problem(n_features=10)
    X = rng.normal(size=(9000, 3)) @ rng.normal(size=(3, 10)) + rng.normal(0, 0.05, (9000, 10))
    X[::100] = 0
    X, atoms = X.astype(dtype), AWKWARD[kind](atoms, rng).astype(dtype)
    assert sorted(order_by_similarity(X[:1125])) == list(range(1125))
    assert_optimal(X, atoms, encode(X, atoms, 0.05, positive=positive), 0.05, positive=positive)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_scale_changes_nothing(scale, dtype):
    X, atoms = problem(dtype=dtype)
    expected = encode(X, atoms, 0.3)
    np.testing.assert_allclose(encode(X * scale, atoms, 0.3 * scale) / scale, expected, atol=2e-3)
    np.testing.assert_allclose(encode(X, atoms * scale, 0.3 * scale) * scale, expected, atol=2e-3)


def test_nothing_to_code_gives_zeros():
    X, atoms = problem()
    assert not encode(0 * X, atoms, 0.1).any()
    assert not encode(X, atoms, 1.01 * np.abs(X @ atoms.T).max()).any()
    assert not encode(X, 0 * atoms, 0).any()
    assert encode(X[:0], atoms, 0.1).shape == encode(X[:0], atoms, sparse=True).shape == (0, 60)


def test_layout_and_type_change_nothing(tmp_path):
    X, atoms = problem()
    X = (4 * X).round()
    expected = encode(X, atoms, 1)
    np.save(tmp_path / "rows.npy", X)
    frozen = X.copy()
    frozen.flags.writeable = False
    forms = [
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        frozen,
        X.astype(int),
        X.astype(">f8"),
    ]
    for form in [*forms, np.load(tmp_path / "rows.npy", mmap_mode="r"), X.tolist()]:
        np.testing.assert_array_equal(encode(form, np.asfortranarray(atoms), 1), expected)
    narrow = encode(X.astype(np.float32), atoms, 1)
    assert narrow.dtype == np.float32
    assert encode(X, atoms.astype(np.float32), 1).dtype == np.float64
    np.testing.assert_allclose(narrow, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"X": [[np.nan, 0]]}, "X"),
        ({"X": [[1j, 0]]}, "X"),
        ({"X": [1, 0]}, "X"),
        ({"X": [[1, 0, 0]]}, "dictionary"),
        ({"dictionary": [[np.inf, 0]]}, "dictionary"),
        ({"dictionary": np.r_[np.ones((900, 2)), [[1, np.inf]]]}, "dictionary contains"),
        ({"dictionary": np.ones((20_000, 2))}, "16,384"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": np.nan}, "alpha"),
        ({"l2": -1}, "l2"),
        ({"solver": "lars"}, "solver"),
        ({"solver": "omp"}, "n_nonzero"),
        ({"solver": "omp", "n_nonzero": 1, "tol": 0.1}, "tol does not apply"),
        ({"solver": "omp", "n_nonzero": 1, "max_iter": 3}, "max_iter does not apply"),
        ({"solver": "omp", "n_nonzero": 1, "alpha": 0.5}, "alpha does not apply"),
        ({"X": np.ma.masked_equal([[1, 0]], 0)}, "X has masked"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_errors_name_the_argument(change, name):
    with pytest.raises(ValueError, match=name):
        encode(**{"X": [[1, 0]], "dictionary": np.eye(2), **change})


def test_unconverged_rows_give_one_warning():
    X, atoms = problem(600)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        encode(X, atoms, 0.01, max_iter=1)
    assert [warning.category for warning in caught] == [ConvergenceWarning]
    assert "600 of 600 rows" in str(caught[0].message)
    assert "max_iter" in str(caught[0].message)


def test_sparse_output_is_the_same_and_never_dense():
    X, atoms = problem(20_000, 1000, 8, dtype=np.float32)
    expected = encode(X, atoms, 2)
    tracemalloc.start()
    codes = encode(X, atoms, 2, sparse=True, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(codes.toarray(), expected)
    assert codes.nnz > 10_000
    assert peak < expected.nbytes / 4


def test_threads_change_neither_the_result_nor_blas():
    X, atoms = problem(1500, dtype=np.float32)
    expected = encode(X, atoms, 0.3, n_jobs=1)
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for codes in pool.map(lambda jobs: encode(X, atoms, 0.3, n_jobs=jobs), [1, 2, 3, -1] * 2):
            np.testing.assert_array_equal(codes, expected)
        assert threadpool_info() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers_give_the_same_result():
    X, atoms = problem(500)
    expected = encode(X, atoms, 0.3)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(encode, (X, atoms, 0.3)).get(60), expected)
