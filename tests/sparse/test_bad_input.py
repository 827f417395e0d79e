"""Whatever is wrong with an argument, the engine raises InputError with one short line."""

import inspect

import numpy as np
import pytest
import scipy.sparse

import sparsetone as st

RNG = np.random.default_rng(0)
X, ATOMS, Y = RNG.standard_normal((12, 4)), RNG.standard_normal((5, 4)), np.arange(12) % 2
ESTIMATORS = {
    st.SparseCoder: {"dictionary": ATOMS},
    st.OnlineDictionary: {"n_components": 5, "max_iter": 2},
    st.LabelConsistentDictionary: {"n_components": 5, "max_iter": 2},
    st.RegressionDictionary: {"n_components": 5, "max_iter": 2},
    st.CoupledDictionary: {"n_components": 5, "max_iter": 2},
}


def bad_values():
    """Values that no argument accepts."""
    arrays = [np.ones((12, 4, 2)), X * np.nan, X * 1j, X * 1e200, np.full((12, 4), "a")]
    return [*arrays, "text", object(), np.nan, [[1, 2], [3]], (row for row in X)]


def assert_refused(function, *arguments, **options):
    with pytest.raises(st.InputError) as caught:
        function(*arguments, **options)
    [line] = str(caught.value).splitlines()
    assert len(line) < 300


@pytest.mark.parametrize("name", inspect.signature(st.encode).parameters)
def test_encode_refuses_bad_arguments(name):
    for value in bad_values():
        assert_refused(st.encode, **{"X": X, "dictionary": ATOMS, name: value})


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_estimators_refuse_bad_parameters(kind):
    assert_refused(kind(**ESTIMATORS[kind]).set_params, misspelt=1)
    for name in inspect.signature(kind).parameters:
        for value in bad_values():
            assert_refused(kind(**ESTIMATORS[kind] | {name: value}).fit_transform, X, Y)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_estimators_refuse_bad_data(kind):
    model = kind(**ESTIMATORS[kind]).fit(X, Y)
    for value in [*bad_values(), X[:, :3], X[:0]]:
        assert_refused(model.transform, value)
        assert_refused(model.inverse_transform, value)
    for value in [*bad_values(), (1e30 * X).astype(np.float32)]:
        assert_refused(kind(**ESTIMATORS[kind]).fit, value, Y)
    assert_refused(model.get_feature_names_out, ["a"])
    if hasattr(model, "predict"):
        assert_refused(model.score, X, Y[:5])
        for value in [*bad_values(), None, Y[:5]]:
            assert_refused(kind(**ESTIMATORS[kind]).fit, X, value)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.coo_matrix, list])
def test_inverse_transform_takes_sparse_codes(kind, form):
    model = kind(**ESTIMATORS[kind]).fit(X, Y)
    codes = model.transform(X)
    rebuilt = model.inverse_transform(form(codes))
    assert type(rebuilt) is np.ndarray
    np.testing.assert_allclose(rebuilt, codes @ model.components_)
    np.testing.assert_allclose(model.inverse_transform(codes[0]), rebuilt[0])
