import numpy as np
from sklearn.linear_model import Ridge

from sparsetone.learn.calibration import fit_temperature, softmax
from sparsetone.learn.ridge import fit_ridge

RNG = np.random.default_rng(0)


def test_fit_and_held_out_predictions_match_scikit_learn():
    X, weights, groups = RNG.normal(3, 1, (120, 30)), RNG.uniform(1, 2, 120), np.arange(120) // 4
    Y = X[:, :2] + RNG.standard_normal((120, 2))
    fit = fit_ridge(X, Y, groups, RNG, 2, weights=weights)
    assert all(len(set(fit.folds[groups == group])) == 1 for group in groups)

    def oracle(rows):
        energy = weights[rows] @ np.square(X[rows] - np.average(X[rows], 0, weights[rows])).sum(
            axis=1
        )
        return Ridge(fit.penalty * energy).fit(X[rows], Y[rows], weights[rows])

    np.testing.assert_allclose(fit.linear(X), oracle(slice(None)).predict(X), atol=1e-8)
    held = fit.folds == 0
    np.testing.assert_allclose(fit.held_out[held], oracle(~held).predict(X[held]), atol=1e-8)


def test_calibration_recovers_a_known_temperature():
    scores = RNG.standard_normal((5000, 4))
    labels = (RNG.random((5000, 1)) > softmax(3 * scores).cumsum(axis=1)).sum(axis=1)
    assert 2.7 < 1 / fit_temperature(scores, np.eye(4)[labels], np.arange(5000) % 5)[0] < 3.3
