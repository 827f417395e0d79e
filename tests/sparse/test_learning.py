"""The learners must find a planted dictionary, wherever they start."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import sparsetone as st
from sparsetone.arrays import unit_rows

CODERS = {"lasso": {"alpha": 0.1}, "omp": {"n_nonzero": 2}}


def planted(seed, n_atoms=16, n_features=20, n_nonzero=2, n_rows=1500):
    """Rows that each mix a few atoms, and those atoms."""
    rng = np.random.default_rng(seed)
    atoms = unit_rows(rng.standard_normal((n_atoms, n_features)))
    used = rng.random((n_rows, n_atoms)).argsort(axis=1) < n_nonzero
    return (rng.standard_normal(used.shape) * used) @ atoms, atoms


def best_matches(targets, atoms):
    """For each target, its largest absolute cosine with an atom."""
    return np.abs(unit_rows(targets) @ unit_rows(atoms).T).max(axis=1)


def recovered_share(model, atoms):
    return np.mean(best_matches(atoms, model.components_) > 0.98)


def starting_atoms(start, X, atoms):
    if start == "good":
        return atoms + 0.1 * np.random.default_rng(0).standard_normal(atoms.shape)
    if start == "zero":
        return np.zeros_like(atoms)
    if start == "repeated":
        return np.tile(X[0], (len(atoms), 1))
    return None


@pytest.mark.parametrize("masked", [False, True], ids=["whole", "masked"])
@pytest.mark.parametrize("coder", CODERS)
@pytest.mark.parametrize("start", ["good", "random", "zero", "repeated"])
def test_a_planted_dictionary_is_recovered(start, coder, masked):
    shares = []
    for seed in range(3):
        X, atoms = planted(seed)
        init, mask = starting_atoms(start, X, atoms), None
        if masked:
            mask = np.random.default_rng(seed).random(X.shape) < 0.8
            X = np.where(mask, X, np.nan)
        model = st.OnlineDictionary(16, init=init, random_state=seed, n_jobs=1, **CODERS[coder])
        shares.append(recovered_share(model.fit(X, mask=mask), atoms))
    # Any start but a good one can end in a local minimum that misses an atom or two.
    assert np.mean(shares) >= (1 if start == "good" else 0.75)


@pytest.mark.parametrize("start", ["zero", "repeated"])
@pytest.mark.parametrize(("batch_size", "calls"), [(16, 1), (16, 100), (512, 1), (512, 60)])
def test_partial_fit_recovers_it_with_any_batch_size(batch_size, calls, start):
    X, atoms = planted(0, n_rows=max(60 * batch_size, 6000))
    init = starting_atoms(start, X, atoms)
    model = st.OnlineDictionary(alpha=0.1, init=init, batch_size=batch_size, forgetting=10)
    model.set_params(random_state=0, n_jobs=1)
    for part in np.array_split(X, calls):
        model.partial_fit(part)
    assert recovered_share(model, atoms) >= 0.75


def test_an_atom_that_is_unused_for_a_few_small_batches_is_kept():
    X, atoms = planted(0, n_atoms=8, n_nonzero=1)
    model = st.OnlineDictionary(alpha=0.1, init=atoms, batch_size=4, max_iter=200, random_state=0)
    np.testing.assert_allclose(model.fit(X).components_, atoms, atol=0.01)


@pytest.mark.parametrize("coder", CODERS)
@pytest.mark.parametrize(("n_atoms", "batch_size"), [(16, 64), (16, 512), (160, 1024)])
def test_atoms_that_no_row_uses_are_replaced_and_then_learn(n_atoms, batch_size, coder):
    X, atoms = planted(0, n_atoms, n_features=40, n_rows=4000)
    X, atoms = (np.pad(array, ((0, 0), (0, 4))) for array in (X, atoms))
    init = np.vstack([atoms[4:], np.eye(44)[40:]])  # The last four are orthogonal to every row.
    model = st.OnlineDictionary(init=init, batch_size=batch_size, forgetting=15, **CODERS[coder])
    model.set_params(random_state=0, n_jobs=1)
    assert np.sum(best_matches(atoms[:4], model.fit(X).components_) > 0.97) >= 2


@pytest.mark.parametrize(
    "kind", [st.OnlineDictionary, st.LabelConsistentDictionary, st.RegressionDictionary]
)
def test_replaced_atoms_go_on_learning(kind):
    """Many of these rows are nearly flat, so many starting atoms are duplicates."""
    rng = np.random.default_rng(0)
    X = 1 + rng.standard_normal((4000, 16)) * 10 ** rng.uniform(-2.5, -0.5, (4000, 1))
    model = kind(64, 0.1, random_state=0, n_jobs=1).fit(X, (X[:, 0] > 1).astype(int))
    assert np.sum(best_matches(model.components_, X) > 1 - 1e-12) <= 2


@threadpool_limits.wrap(1)  # Threads only slow these small products down.
def test_learning_with_a_mask_is_nearly_as_good_as_masked_least_squares():
    errors = {"online": 0.0, "least squares": 0.0}
    for seed in range(3):
        X, _ = planted(seed, n_atoms=30, n_features=16, n_nonzero=3)
        mask = np.random.default_rng(seed).random(X.shape) < 0.8
        reference = (X * mask)[:30]
        for _ in range(27):  # As many rows as the default 80 batches read
            codes = st.encode(X, reference, solver="omp", n_nonzero=3, mask=mask, n_jobs=1)
            columns = zip(X.T, mask.T, strict=True)
            normal_equations = ((codes[m].T @ codes[m], x[m] @ codes[m]) for x, m in columns)
            reference = unit_rows(np.transpose([np.linalg.lstsq(*e)[0] for e in normal_equations]))
        model = st.OnlineDictionary(30, n_nonzero=3, random_state=0).fit(X, mask=mask)
        for name, atoms in [("online", model.components_), ("least squares", reference)]:
            codes = st.encode(X, atoms, solver="omp", n_nonzero=3)
            errors[name] += np.square(X - codes @ atoms).sum()
    assert errors["online"] < 1.5 * errors["least squares"]
