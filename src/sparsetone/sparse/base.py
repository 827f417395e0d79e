"""Base classes of the dictionary estimators, with scikit-learn's conventions and ``transform``."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array, spans
from sparsetone.errors import as_input_error, check_count, check_jobs, check_number
from sparsetone.learn.seeds import Seed
from sparsetone.sparse.coder import MAX_ATOMS
from sparsetone.sparse.encoding import encode_checked
from sparsetone.sparse.inputs import CHUNK_ROWS, float_type
from sparsetone.sparse.lazy_rows import LazyRows
from sparsetone.sparse.learner import Schedule
from sparsetone.sparse.penalty import default_alpha, warn_if_codes_are_zero
from sparsetone.sparse.problems import Lasso, Problem
from sparsetone.sparse.validation import (
    rebuild_rows,
    validate_rows,
    validate_targets,
    validate_training_rows,
)


class CodeTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer whose output has one column for each atom of ``components_``."""

    def inverse_transform(self, codes: ArrayLike) -> Array:
        """Rebuild rows from their codes, which may be a SciPy sparse array."""
        check_is_fitted(self)
        return rebuild_rows(codes, self.components_)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return a name for each atom. ``input_features`` is checked, but not otherwise used."""
        check_is_fitted(self)
        with as_input_error("input_features"):
            names: Array = super().get_feature_names_out(input_features)
        return names

    def set_params(self, **params: Any) -> Self:
        """Set parameters by name."""
        with as_input_error("a parameter"):
            super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


class DictionaryEstimator(CodeTransformer):
    """The base class of the estimators that learn a dictionary.

    A subclass sets the parameters below in its constructor, and sets ``components_`` in ``fit``.
    """

    n_components: int | None
    alpha: float | None
    max_iter: int
    batch_size: int
    random_state: Seed
    n_jobs: int | None
    components_: Array
    alpha_: float | None

    _default_alpha_factor: ClassVar[float] = 1.0
    _data_alpha: float | None = None  # The default alpha for the training data, before that factor

    def transform(self, X: ArrayLike) -> Array:
        """Code ``X`` with the lasso that the dictionary was learned for. No labels are used."""
        check_is_fitted(self)
        return self._encode(*validate_rows(self, X, reset=False))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def _read_labelled(self, X: ArrayLike, y: ArrayLike, *, numeric: bool) -> tuple[Any, Array]:
        """Check the arguments of ``fit`` and set ``alpha_``. Return float rows and the targets."""
        check_jobs(self.n_jobs)
        rows = validate_training_rows(self, X)[0]
        targets = validate_targets(self, y, len(rows), numeric=numeric)
        self._choose_alpha(rows)
        if rows.dtype != float_type(rows):
            rows = LazyRows(rows, float_type(rows))
        return rows, targets

    def _choose_alpha(self, rows: Any, observed: Array | None = None) -> None:
        """Set ``alpha_``. If all rows are zero, they have no scale, so ``_data_alpha`` is None."""
        self._data_alpha = default_alpha(rows, observed) if self.alpha is None else None
        self.alpha_ = self._alpha()

    def _alpha(self) -> float:
        """Return ``alpha`` if it is set, and otherwise the default for the training data."""
        if self.alpha is not None:
            return check_number("alpha", self.alpha)
        return self._default_alpha_factor * (self._data_alpha or 1.0)

    def _warn_if_codes_are_zero(self, rows: Any, observed: Array | None = None) -> None:
        problem = self._problem()
        if self.alpha is not None and isinstance(problem, Lasso):
            warn_if_codes_are_zero(rows, observed, self.components_, problem)

    def _encode(self, rows: Any, observed: Array | None = None) -> Array:
        codes: Array = encode_checked(
            rows, self.components_, self._problem(), self.n_jobs, observed
        )
        return codes

    def _predict_from_codes(self, X: ArrayLike, weights: Array) -> Array:
        """Return ``transform(X) @ weights``, without holding all the codes in memory."""
        rows = validate_rows(self, X, reset=False)[0]
        chunks = (rows[span] for span in spans(len(rows), CHUNK_ROWS))
        return np.vstack([self._encode(chunk) @ weights for chunk in chunks])

    def _problem(self) -> Problem:
        """Return the problem that ``transform`` solves."""
        return self._lasso()

    def _lasso(self) -> Lasso:
        return Lasso(self._alpha())

    def _schedule(self) -> Schedule:
        return Schedule(
            check_count("max_iter", self.max_iter), check_count("batch_size", self.batch_size)
        )

    def _atom_count(self, default: int) -> int:
        """Return the checked ``n_components``, or ``default`` if that is None."""
        count = default if self.n_components is None else self.n_components
        return check_count("n_components", count, MAX_ATOMS)
