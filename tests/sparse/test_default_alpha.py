"""The estimators' default alpha follows the scale of the data."""

import warnings

import numpy as np
import pytest
import scipy.sparse

import sparsetone as st
from sparsetone.arrays import unit_rows

X = unit_rows(np.random.default_rng(0).standard_normal((600, 12)))
LEARNERS = [
    st.OnlineDictionary,
    st.LabelConsistentDictionary,
    st.RegressionDictionary,
    st.CoupledDictionary,
]


def fitted(kind, rows, **options):
    if kind is st.SparseCoder:
        return kind(X[:24], **options).fit(rows)
    y = X[:, 0] > 0 if kind is st.LabelConsistentDictionary else X[:, 0]
    return kind(24, max_iter=8, random_state=0, n_jobs=1, **options).fit(rows, y)


def default_alpha(rows, mask=None):
    return st.OnlineDictionary(4, max_iter=1).fit(rows, mask=mask).alpha_


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("kind", [*LEARNERS, st.SparseCoder])
def test_the_default_rebuilds_and_predicts_at_any_scale(kind, scale):
    rows = (scale * X).astype(np.float32)
    model = fitted(kind, rows)
    share = 0.01 if kind is st.CoupledDictionary else 0.1
    assert model.alpha_ == pytest.approx(share * scale, rel=0.05, abs=0)
    assert model.alpha is None
    rebuilt = model.inverse_transform(model.transform(rows)) / scale
    assert np.square(rebuilt - X).sum(axis=1).mean() < 0.15
    if kind is st.LabelConsistentDictionary:
        assert model.score(rows, X[:, 0] > 0) > 0.85
    elif hasattr(model, "predict"):
        assert model.score(rows, X[:, 0]) > 0.85


@pytest.mark.parametrize(
    "rows",
    [X + 50, np.vstack([X, 1e6 * X[:20]]), np.pad(X[:200], ((1, 300_000), (0, 0))), X[:1]],
    ids=["offset", "outliers", "mostly zero rows", "one row"],
)
def test_the_default_is_not_misled(rows):
    assert default_alpha(rows) == pytest.approx(0.1, rel=0.15)


def test_the_default_for_sparse_masked_and_wide_rows():
    assert default_alpha(scipy.sparse.csr_array(X)) == default_alpha(X)
    wide = np.random.default_rng(0).standard_normal((200, 400))
    assert default_alpha(wide) == pytest.approx(1, rel=0.05)
    mask = np.random.default_rng(1).random(wide.shape) < 0.5
    assert default_alpha(np.where(mask, wide, np.nan), mask) == pytest.approx(0.5, rel=0.1)


def test_partial_fit_keeps_the_default_of_its_first_rows_that_are_not_zero():
    model = st.OnlineDictionary(24, random_state=0).partial_fit(np.zeros((10, 12)))
    alpha = model.partial_fit(1e-4 * X).alpha_
    assert alpha == pytest.approx(1e-5, rel=0.05)
    assert model.partial_fit(3e-4 * X).alpha_ == alpha
    assert model.score(X) == model.set_params(alpha=alpha).score(X)
    assert model.set_params(alpha=None).fit(X).alpha_ == pytest.approx(0.1, rel=0.05)


def test_sparse_coder_follows_its_atoms_and_needs_no_fit():
    codes = st.SparseCoder(X[:24]).fit(X).transform(X)
    np.testing.assert_allclose(st.SparseCoder(100 * X[:24]).transform(X), codes / 100, atol=1e-8)
    assert st.SparseCoder(X[:24], max_l1=1).fit(X).alpha_ is None


@pytest.mark.parametrize("kind", [*LEARNERS, st.SparseCoder])
@pytest.mark.parametrize(("alpha", "n_warnings"), [(1.0, 1), (0.3, 0)])
def test_an_alpha_that_zeroes_every_code_warns_once(kind, alpha, n_warnings):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = fitted(kind, X, alpha=alpha)
        model.transform(X)
    assert model.alpha_ == alpha
    assert ["every code is zero" in str(w.message) for w in caught] == [True] * n_warnings
