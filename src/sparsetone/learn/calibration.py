"""Temperature scaling (Guo et al. 2017): from a classifier's scores to honest probabilities."""

import numpy as np

from sparsetone.arrays import Array

_UNTESTED_TEMPERATURE = 0.5


def softmax(scores: Array) -> Array:
    """Probabilities from scores, along the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    shares: Array = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def fit_temperature(held_out: Array, shares: Array, folds: Array) -> tuple[float, float]:
    """The temperature under which held-out tracks' classes are likeliest, and that log loss.

    ``shares`` has class weights for each track, which are one-hot for a plain label. A track whose
    class lay wholly in its own fold says nothing about the final model, and is skipped. Label
    smoothing by one imagined mistake keeps a perfect record on few tracks from meaning certainty.
    """
    from scipy.optimize import minimize_scalar

    labels = shares.argmax(axis=1)
    cells = np.zeros((labels.max() + 1, folds.max() + 1), int)
    np.add.at(cells, (labels, folds), 1)
    fair = cells[labels, folds] < cells.sum(axis=1)[labels]
    if not fair.any():
        return _UNTESTED_TEMPERATURE, 0.0
    scores, doubt = held_out[fair], 1 / (fair.sum() + 2)
    targets = (1 - doubt) * shares[fair] + doubt / held_out.shape[1]

    def loss(exponent: float) -> float:
        logs = np.log(softmax(10**exponent * scores) + 1e-300)
        return -float(np.sum(targets * logs)) / len(scores)

    best = minimize_scalar(loss, bounds=(-1, 2), method="bounded", options={"xatol": 1e-3})
    return float(10**-best.x), float(best.fun)
