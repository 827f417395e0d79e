"""scikit-learn's ``score`` methods, changed to raise InputError for unusable labels."""

from collections.abc import Callable
from typing import Any

import sklearn.base
from sklearn.metrics import accuracy_score, r2_score

from sparsetone.errors import as_input_error


class ClassifierMixin(sklearn.base.ClassifierMixin):  # type: ignore[misc]
    """Marks an estimator as a classifier, and scores it by accuracy."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the fraction of the samples in ``X`` whose predicted class matches ``y``."""
        return _score(accuracy_score, y, self.predict(X), sample_weight)


class RegressorMixin(sklearn.base.RegressorMixin):  # type: ignore[misc]
    """Marks an estimator as a regressor, and scores it by R²."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the R² of the predictions for ``X``, averaged over the columns of ``y``."""
        return _score(r2_score, y, self.predict(X), sample_weight)


def _score(metric: Callable[..., float], y: Any, predicted: Any, sample_weight: Any) -> float:
    with as_input_error("y" if sample_weight is None else "y or sample_weight"):
        return float(metric(y, predicted, sample_weight=sample_weight))
