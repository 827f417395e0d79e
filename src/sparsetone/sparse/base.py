"""What the dictionary estimators share: scikit-learn's conventions, and coding as ``transform``."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsetone.arrays import Array, spans
from sparsetone.errors import check_count, check_number
from sparsetone.learn.seeds import Seed
from sparsetone.sparse.coder import MAX_ATOMS
from sparsetone.sparse.encoding import encode_checked
from sparsetone.sparse.inputs import float_type, refuse_masked
from sparsetone.sparse.learner import Schedule
from sparsetone.sparse.problems import Lasso, Problem


class DictionaryEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Subclasses set the parameters named here in their constructors, and learn ``components_``."""

    n_components: int | None
    alpha: float | None
    max_iter: int
    batch_size: int
    random_state: Seed
    n_jobs: int | None
    components_: Array

    def transform(self, X: ArrayLike) -> Array:
        """Code ``X`` with the lasso that the dictionary was learned for. No labels are used."""
        check_is_fitted(self)
        return self._encode(self._validate(X, reset=False))

    def inverse_transform(self, codes: ArrayLike) -> Array:
        """Rebuild rows from their codes."""
        check_is_fitted(self)
        rebuilt: Array = np.asarray(codes) @ self.components_
        return rebuilt

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _validate(self, X: ArrayLike, *y: ArrayLike, **options: Any) -> Any:
        for name, values in zip("Xy", (X, *y), strict=False):
            refuse_masked(name, values)
        return validate_data(self, X, *y, **options)

    def _encode(self, rows: Any, observed: Array | None = None) -> Array:
        codes: Array = encode_checked(
            rows, self.components_, self._problem(), self.n_jobs, observed
        )
        return codes

    def _read_out(self, X: ArrayLike, weights: Array) -> Array:
        """``transform(X) @ weights``, without ever holding all the codes."""
        rows = self._validate(X, reset=False)
        return np.vstack([self._encode(rows[span]) @ weights for span in spans(len(rows), 1 << 14)])

    def _problem(self) -> Problem:
        return self._lasso()

    def _lasso(self) -> Lasso:
        return Lasso(check_number("alpha", self.alpha))

    def _schedule(self) -> Schedule:
        return Schedule(
            check_count("max_iter", self.max_iter), check_count("batch_size", self.batch_size)
        )

    def _atom_count(self, default: int) -> int:
        count = default if self.n_components is None else self.n_components
        return check_count("n_components", count, MAX_ATOMS)

    def _floats(self, X: Array) -> Array:
        """``X`` in the type that it is coded in. A float memory map stays where it is."""
        return X.astype(float_type(X), copy=False)
