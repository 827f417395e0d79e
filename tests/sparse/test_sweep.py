"""Seeded problems of any rank, noise, scale, alpha and float type, against scikit-learn's LARS."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import lars_path

from sparsetone import encode
from sparsetone.arrays import unit_rows

pytestmark = pytest.mark.filterwarnings("error")


def objective(X, atoms, codes, alpha):
    X, atoms, codes = (np.asarray(array, float) for array in (X, atoms, codes))
    return 0.5 * np.square(X - codes @ atoms).sum(axis=1) + alpha * np.abs(codes).sum(axis=1)


def oracle(X, atoms, alpha, positive):
    """Any codes bound the optimum from above, so where LARS fails it can only be lenient."""
    X, atoms = X.astype(float), atoms.astype(float)
    size, length = np.linalg.norm(X[0]), np.linalg.norm(atoms[0])
    options = {"alpha_min": alpha / size / length / X.shape[1], "positive": positive}
    with warnings.catch_warnings(action="ignore"):
        paths = [lars_path(atoms.T / length, x / size, method="lasso", **options)[2] for x in X]
    return (
        np.array([path[:, -1] for path in paths]).clip(0 if positive else -np.inf) * size / length
    )


def problem(seed):
    rng = np.random.default_rng(seed)
    n_atoms, n_features, rank = (
        rng.choice([12, 64, 200]),
        rng.choice([8, 40]),
        rng.choice([1, 5, 40]),
    )
    atoms = unit_rows(rng.normal(size=(n_atoms, rank)) @ rng.normal(size=(rank, n_features)))
    atoms += rng.choice([0, 1e-7, 1e-5, 1e-4, 1e-2]) * unit_rows(rng.normal(size=atoms.shape))
    size, length = rng.choice([1e-8, 1, 1e8]), rng.choice([1e-4, 1, 1e4])
    dtype, X = [np.float32, np.float64][seed % 2], rng.normal(size=(rng.choice([1, 4]), n_features))
    alpha = rng.choice([0, 1e-8, 1e-6, 1e-4, 1e-2, 0.3]) * size * length
    return (size * X).astype(dtype), (length * atoms).astype(dtype), alpha


@pytest.mark.parametrize("seed", range(160))
def test_every_row_reaches_the_optimum_and_none_is_worse_than_zero(seed):
    (X, atoms, alpha), positive = problem(seed), seed % 7 == 0
    expected = oracle(X, atoms, alpha, positive)
    best, zero = (objective(X, atoms, codes, alpha) for codes in (expected, 0 * expected))
    # What it costs merely to round the optimum to the rows' type
    slack = np.finfo(X.dtype).eps * np.abs(expected).sum(axis=1) * np.linalg.norm(atoms[0])
    for options in [{}, {"solver": "exact"}, {"tol": 1e-3}, {"tol": 0.2}, {"tol": 5}]:
        reached = objective(X, atoms, encode(X, atoms, alpha, positive=positive, **options), alpha)
        assert (reached <= zero * (1 + 1e-6)).all()
        assert (reached <= best * (1 + 2 * options.get("tol", 5e-5)) + slack**2 + 1e-5 * zero).all()
    pursued = encode(X, atoms, solver="omp", n_nonzero=30)
    assert (objective(X, atoms, pursued, 0) <= zero * (1 + 1e-6)).all()


@pytest.mark.parametrize("alpha", [3e-4, 1e-5, 0])
def test_float32_on_nearly_dependent_atoms_agrees_with_float64(alpha):
    rng = np.random.default_rng(0)
    atoms = unit_rows(rng.normal(size=(256, 20)) @ rng.normal(size=(20, 64)))
    atoms = (atoms + 2e-5 * rng.normal(size=atoms.shape)).astype(np.float32)
    X = rng.normal(size=(20, 64)).astype(np.float32)
    narrow, wide = (
        objective(X, atoms, encode(x, atoms, alpha), alpha) for x in (X, X.astype(float))
    )
    np.testing.assert_allclose(narrow, wide, rtol=1e-4, atol=1e-3)
