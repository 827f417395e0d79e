"""Bounds, masks, weights, warm starts and sparse rows, by their optimality conditions."""

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import linprog, nnls
from sparse import reference
from sparse.problems import AWKWARD, FLOATS, assert_optimal, problem

from sparsetone import encode

pytestmark = pytest.mark.filterwarnings("error")


def errors(X, atoms, codes):
    return np.square(X.astype(float) - codes.astype(float) @ atoms).sum(axis=1)


def assert_on_the_path(X, atoms, codes, positive=False):
    """Each row solves the lasso for some penalty, which is then its largest correlation."""
    for x, z in zip(X, codes, strict=True):
        slopes = atoms @ (x - z.astype(float) @ atoms)
        alpha = (slopes if positive else np.abs(slopes)).max()
        assert_optimal(x[None], atoms, z[None], max(alpha, 0), positive=positive, slack=4)


@pytest.mark.parametrize("seed", range(8))
def test_the_kernel_agrees_with_its_numpy_twin(seed):
    (X, atoms), rng = problem(6, seed=seed), np.random.default_rng(seed)
    atoms *= rng.uniform(0.5, 2, (60, 1))
    alpha, options = rng.uniform(0.05, 0.5, 60), {"l2": seed % 2 * 0.3, "positive": seed % 4 > 1}
    expected = [reference.lasso(x, atoms, alpha, **options) for x in X]
    assert np.count_nonzero(expected) > 40
    np.testing.assert_allclose(encode(X, atoms, alpha, **options), expected, atol=1e-7)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(30, 60, 24), (1, 900, 40), (600, 4, 3)])
def test_each_atom_may_have_its_own_penalty_or_none(shape, dtype):
    X, atoms = problem(*shape, dtype=dtype)
    alpha = np.r_[0, 50, np.random.default_rng(0).uniform(0.2, 1, shape[1] - 2)]
    codes = encode(X, atoms, alpha)
    assert codes[:, 0].all()
    assert not codes[:, 1].any()
    assert_optimal(X, atoms, codes, alpha)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("kind", ["plain", "duplicate", "zero", "any length", "nearly parallel"])
def test_bounds_are_met_exactly_by_a_lasso_solution(kind, positive, dtype):
    X, atoms = problem(12, 120, dtype=dtype)
    atoms = AWKWARD.get(kind, lambda a, _: a)(atoms, np.random.default_rng(0)).astype(dtype)
    close = 3e-4 if dtype == np.float32 else 1e-7
    for limit in (4, 0.2, 1e-3):
        codes = encode(X, atoms, max_error=limit, positive=positive)
        np.testing.assert_allclose(errors(X, atoms, codes), limit, rtol=close)
        assert_on_the_path(X, atoms, codes, positive)
    for limit in (1e-3, 0.1):
        codes = encode(X, atoms, max_l1=limit, positive=positive)
        np.testing.assert_allclose(np.abs(codes).sum(axis=1), limit, rtol=close, atol=close / 100)
        assert_on_the_path(X, atoms, codes, positive)


@pytest.mark.parametrize("dtype", FLOATS)
def test_bounds_that_cannot_bind_or_cannot_be_met(dtype):
    X, atoms = problem(8, dtype=dtype)
    for options in [{"max_error": 1e3}, {"max_l1": 0}, {"solver": "omp", "max_error": 1e3}]:
        assert not encode(X, atoms, **options).any()
    assert not encode(0 * X, atoms, max_error=0).any()
    assert not encode(X, 0 * atoms, max_l1=1).any()
    both = np.vstack([atoms, -atoms]).T
    least = [linprog(np.ones(120), A_eq=both, b_eq=x).fun for x in X]  # Basis pursuit
    for options in [{"max_error": 0}, {"max_l1": 1e3}]:
        codes = encode(X, atoms, **options)
        np.testing.assert_allclose(np.abs(codes).sum(axis=1), least, rtol=1e-5)
        assert errors(X, atoms, codes).max() < 1e-9
        few = atoms[:9]
        np.testing.assert_allclose(encode(X, few, **options), X @ np.linalg.pinv(few), atol=1e-4)
        expected = [nnls(few.T, x)[0] for x in X]
        np.testing.assert_allclose(encode(X, few, positive=True, **options), expected, atol=1e-4)


def test_a_bound_on_nearly_dependent_atoms():
    X, atoms = problem(2, 30, 8)
    atoms[:, 4:] *= 1e-6
    limit = 0.5 * np.square(X[:, 4:]).sum(axis=1).min()
    codes = encode(X, atoms, max_error=limit)
    assert np.abs(codes).sum() > 1e5
    np.testing.assert_allclose(errors(X, atoms, codes), limit, rtol=1e-4)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "limits",
    [{"max_error": 3}, {"max_error": 1e-7}, {"max_error": 3, "n_nonzero": 8}, {"n_nonzero": 13}],
)
def test_omp_stops_at_the_first_limit(limits, dtype):
    X, atoms = problem(dtype=dtype)
    atoms *= np.linspace(0.5, 2, 60, dtype=dtype)[:, None]
    expected = [reference.omp(x, atoms.astype(float), **limits) for x in X.astype(float)]
    np.testing.assert_allclose(encode(X, atoms, solver="omp", **limits), expected, atol=1e-4)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0.2},
        {"alpha": 0.2, "l2": 0.5, "positive": True},
        {"alpha": np.linspace(0.1, 1, 70)},
        {"alpha": 0.2, "solver": "exact"},
        {"max_error": 1},
        {"max_l1": 2},
        {"solver": "omp", "n_nonzero": 4},
        {"solver": "omp", "max_error": 1},
    ],
)
def test_a_mask_is_the_same_as_leaving_features_out(options, dtype):
    X, atoms = problem(12, 70, dtype=dtype)
    mask = np.random.default_rng(0).random(X.shape) < 0.6
    mask[0], mask[1], atoms[5, mask[2]] = False, True, 0
    codes = encode(np.where(mask, X, np.nan), atoms, mask=mask, **options)
    assert not codes[0].any()
    assert codes[1:].any(axis=1).all()
    for x, observed, z in zip(X[1:], mask[1:], codes[1:], strict=True):
        np.testing.assert_allclose(
            z, encode([x[observed]], atoms[:, observed], **options)[0], atol=2e-3
        )
    shared = encode(X, atoms, mask=mask[3].astype(int), **options)
    np.testing.assert_allclose(shared[3], codes[3], atol=1e-5)


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_start_reaches_the_optimum_and_a_good_one_sooner(dtype):
    X, atoms = problem(dtype=dtype)
    atoms[7] = 0
    good, wild = encode(X, atoms, 0.1001), np.random.default_rng(0).normal(0, 9, (40, 60))
    for start in good, wild, -good, scipy.sparse.csr_array(good):
        for positive in False, True:
            codes = encode(X, atoms, 0.1, init=start, positive=positive)
            assert_optimal(X, atoms, codes, 0.1, positive=positive)
    np.testing.assert_array_equal(good, encode(X, atoms, 0.1001))
    assert_optimal(X, atoms, encode(X, atoms, 0.1, init=good, max_iter=3), 0.1)
    mask = X > -1
    np.testing.assert_allclose(
        encode(X, atoms, 0.1, mask=mask, init=good), encode(X, atoms, 0.1, mask=mask), atol=2e-3
    )


@pytest.mark.parametrize("form", ["csr_array", "csc_matrix", "coo_array", "lil_matrix"])
@pytest.mark.parametrize("dtype", [np.float32, int])
def test_sparse_rows_give_the_same_codes(form, dtype):
    X, atoms = problem(300)
    X, make = (3 * X * (X > 1)).astype(dtype), getattr(scipy.sparse, form)
    for options in [{}, {"max_error": 2}, {"solver": "omp", "max_error": 2}, {"mask": X < 5}]:
        codes, expected = encode(make(X), make(atoms), **options), encode(X, atoms, **options)
        assert codes.dtype == expected.dtype
        np.testing.assert_allclose(codes, expected, atol=2e-3)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (3, 12), (33, 2), (128, 4)])
def test_tiny_systems_reach_the_optimum(shape, positive, dtype):
    X, atoms = problem(2500, *shape, dtype=dtype)
    X[::7], X[1::7] = 0, X[1]
    for alpha in (0.3, 1e-3, 0):
        codes = encode(X, atoms, alpha, positive=positive)
        assert codes.any()
        assert_optimal(X, atoms, codes, alpha, positive=positive)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 1, "alpha": 1}, "alpha does not apply"),
        ({"max_error": 1, "max_l1": 1}, "max_l1 does not apply"),
        ({"max_l1": 1, "l2": 1}, "l2 does not apply"),
        ({"max_l1": 1, "init": [[0, 0]]}, "init does not apply"),
        ({"max_l1": -1}, "max_l1 must"),
        ({"solver": "omp", "max_error": 1, "max_l1": 1}, "max_l1 does not apply"),
        ({"solver": "omp", "max_error": 1, "positive": True}, "positive does not apply"),
        ({"solver": "omp", "n_nonzero": 1, "init": [[0, 0]]}, "init does not apply"),
        ({"n_nonzero": 1}, "only to solver='omp'"),
        ({"alpha": [1, 1, 1]}, "each of the 2 atoms"),
        ({"alpha": [1, -1]}, "every alpha"),
        ({"init": [[0]]}, "init must have shape"),
        ({"init": [[0, np.nan]]}, "init contains NaN"),
        ({"mask": [True]}, "mask must have shape"),
        ({"mask": [0.5, 1]}, "mask must hold"),
        ({"mask": [True, False], "X": [[np.nan, 0]]}, "X contains NaN"),
        ({"X": scipy.sparse.csr_array([[np.inf, 0]])}, "X contains NaN"),
    ],
)
def test_what_does_not_apply_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        encode(**{"X": [[1, 0]], "dictionary": np.eye(2), **options})


@pytest.mark.parametrize("seed", range(12))
def test_an_l1_bound_holds_on_atoms_that_only_rounding_keeps_apart(seed):
    X, atoms = problem(20, 33, 8, seed)
    atoms = AWKWARD["low rank"](atoms, np.random.default_rng(seed)).astype(np.float32)
    for limit in (3, 30):
        codes = encode(X.astype(np.float32), atoms, max_l1=limit)
        assert np.abs(codes).sum(axis=1).max() <= 1.001 * limit
        least = errors(X, atoms, X @ np.linalg.pinv(atoms, rtol=1e-5))
        assert limit < 30 or (errors(X, atoms, codes) <= 1.001 * least).all()
