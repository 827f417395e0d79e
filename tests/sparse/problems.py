"""Seeded problems for the solvers, and the check of their answers."""

import numpy as np

from sparsetone.arrays import unit_rows

FLOATS = [np.float32, np.float64]


def problem(n_rows=40, n_atoms=60, n_features=24, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    atoms = unit_rows(rng.standard_normal((n_atoms, n_features)))
    return rng.standard_normal((n_rows, n_features)).astype(dtype), atoms.astype(dtype)


def assert_optimal(X, atoms, codes, alpha, l2=0.0, positive=False, slack=1):
    """Check the optimality conditions, allowing for the rounding of the codes themselves."""
    eps = np.finfo(codes.dtype).eps
    X, atoms, codes = (np.asarray(array, float) for array in (X, atoms, codes))
    slopes = (X - codes @ atoms) @ atoms.T - l2 * codes
    inactive = np.maximum((slopes if positive else np.abs(slopes)) - alpha, 0)
    violations = np.where(codes != 0, np.abs(slopes - alpha * np.sign(codes)), inactive)
    norms = np.linalg.norm(atoms, axis=1)
    rounding = 64 * eps * np.outer(np.abs(codes) @ norms + np.linalg.norm(X, axis=1), norms)
    assert (violations <= (1e-4 if eps > 1e-10 else 1e-8) * slack * alpha + rounding).all()
    assert not positive or (codes >= 0).all()


AWKWARD = {
    "duplicate": lambda atoms, rng: np.vstack([atoms, atoms[:20], atoms[:5]]),
    "negated": lambda atoms, rng: np.vstack([atoms, -atoms]),
    "zero": lambda atoms, rng: np.vstack([0 * atoms[:3], atoms]),
    "nearly parallel": lambda atoms, rng: np.vstack(
        [atoms, atoms + 1e-4 * rng.normal(size=atoms.shape)]
    ),
    "all nearly parallel": lambda atoms, rng: atoms[0] + 0.01 * atoms,
    "tied": lambda atoms, rng: np.sign(atoms).round(),
    "any length": lambda atoms, rng: atoms * 10 ** rng.uniform(-2, 2, (len(atoms), 1)),
    "low rank": lambda atoms, rng: atoms[:, :3] @ rng.normal(size=(3, atoms.shape[1])),
}
