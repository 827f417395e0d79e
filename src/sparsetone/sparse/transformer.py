"""Coding with a given dictionary, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from sparsetone.arrays import Array, dense
from sparsetone.sparse.encoding import encode
from sparsetone.sparse.inputs import refuse_masked
from sparsetone.sparse.problems import Solver


class SparseCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """:func:`encode` as a transformer. It learns nothing, so ``fit`` may be left out.

    Parameters
    ----------
    dictionary : shape (n_atoms, n_features)
    alpha, l2, positive, solver, n_nonzero, max_error, max_l1, tol, max_iter, n_jobs
        As in :func:`encode`.

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_features)
        The dictionary.
    n_features_in_ : int

    Examples
    --------
    >>> st.SparseCoder(np.eye(3), alpha=1).transform([[3.0, -0.5, -2.0]]).round(6)
    array([[ 2.,  0., -1.]])
    """

    def __init__(
        self,
        dictionary: ArrayLike,
        alpha: ArrayLike | None = None,
        *,
        l2: float = 0.0,
        positive: bool = False,
        solver: Solver = "auto",
        n_nonzero: int | None = None,
        max_error: float | None = None,
        max_l1: float | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.alpha = alpha
        self.l2 = l2
        self.positive = positive
        self.solver = solver
        self.n_nonzero = n_nonzero
        self.max_error = max_error
        self.max_l1 = max_l1
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @property
    def components_(self) -> Array:
        return dense(self.dictionary)

    def fit(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Self:
        """Check ``X`` and the parameters."""
        encode(self._validate(X, mask, reset=True)[:0], **self.get_params())
        return self

    def transform(self, X: ArrayLike, mask: ArrayLike | None = None) -> Array:
        """The codes of ``X``. ``mask`` says which of its entries are observed."""
        codes: Array = encode(self._validate(X, mask, reset=False), mask=mask, **self.get_params())
        return codes

    def fit_transform(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Array:
        """The codes of ``X``."""
        return self.fit(X, mask=mask).transform(X, mask)

    def inverse_transform(self, codes: ArrayLike) -> Array:
        """Rebuild rows from their codes."""
        rebuilt: Array = np.asarray(codes) @ self.components_
        return rebuilt

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.sparse = False, True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _validate(self, X: ArrayLike, mask: ArrayLike | None, reset: bool) -> Any:
        refuse_masked("X", X)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", ensure_all_finite=mask is None
        )
