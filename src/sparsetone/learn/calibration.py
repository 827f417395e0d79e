"""Temperature scaling (Guo et al. 2017), which calibrates a classifier's probabilities."""

import numpy as np

from sparsetone.arrays import Array

_DEFAULT_TEMPERATURE = 0.5  # Used when no held-out track can be scored


def softmax(scores: Array) -> Array:
    """Convert scores to probabilities along the last axis."""
    exponentials = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    probabilities: Array = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities


def fit_temperature(held_out: Array, class_weights: Array, folds: Array) -> tuple[float, float]:
    """Return the temperature that minimises the held-out log loss, and that loss.

    ``held_out`` has cross-validated scores and ``class_weights`` has the true classes, both with
    shape (n_tracks, n_classes). The weights are one-hot for a track with one label. ``folds`` gives
    each track's fold.

    A track is skipped if all tracks of its class are in its fold, because the model that scored it
    was not trained on that class. The labels are smoothed as if there were one extra mistake.
    Without that, a perfect result on a few tracks would give probabilities of 0 and 1.
    """
    from scipy.optimize import minimize_scalar

    labels = class_weights.argmax(axis=1)
    counts = np.zeros((labels.max() + 1, folds.max() + 1), int)  # By class and fold
    np.add.at(counts, (labels, folds), 1)
    usable = counts[labels, folds] < counts.sum(axis=1)[labels]
    if not usable.any():
        return _DEFAULT_TEMPERATURE, 0.0
    scores = held_out[usable]
    smoothing = 1 / (usable.sum() + 2)
    targets = (1 - smoothing) * class_weights[usable] + smoothing / held_out.shape[1]

    def loss(exponent: float) -> float:
        """Return the log loss at the temperature ``10 ** -exponent``."""
        log_probabilities = np.log(softmax(10**exponent * scores) + 1e-300)
        return -float(np.sum(targets * log_probabilities)) / len(scores)

    best = minimize_scalar(loss, bounds=(-1, 2), method="bounded", options={"xatol": 1e-3})
    return float(10**-best.x), float(best.fun)
