"""Coding with a given dictionary, as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array, row_norms
from sparsetone.sparse.base import CodeTransformer
from sparsetone.sparse.encoding import encode
from sparsetone.sparse.inputs import as_atoms
from sparsetone.sparse.penalty import default_alpha, warn_if_codes_are_zero
from sparsetone.sparse.problems import Lasso, Solver
from sparsetone.sparse.validation import validate_rows, validate_training_rows


class SparseCoder(CodeTransformer):
    """:func:`encode` as a transformer. It learns no atoms, so ``fit`` may be left out.

    Parameters
    ----------
    dictionary : shape (n_atoms, n_features)
    alpha : float or shape (n_atoms,), default=None
        The weight of the lasso term. None chooses it from the scale of the atoms and of the rows
        given to ``fit``. Without ``fit``, each ``transform`` chooses it from the rows it is given.
    l2, positive, solver, n_nonzero, max_error, max_l1, tol, max_iter, n_jobs
        As in :func:`encode`.

    Attributes
    ----------
    components_ : ndarray of shape (n_atoms, n_features)
        The dictionary.
    alpha_ : float, array or None
        The alpha that ``transform`` uses; None for OMP and under a bound.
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
        return as_atoms("dictionary", self.dictionary)

    def fit(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Self:
        """Check ``X`` and the parameters, and choose ``alpha_``."""
        rows, observed = validate_training_rows(self, X, mask)
        alpha = self._alpha_for(rows, observed)
        self._encode(rows[:0], None, alpha)  # Coding no rows checks the parameters.
        self.alpha_ = alpha
        return self

    def transform(self, X: ArrayLike, mask: ArrayLike | None = None) -> Array:
        """Return the codes of ``X``. ``mask`` is True for the entries that are observed."""
        rows, observed = validate_rows(self, X, mask, reset=False)
        alpha = getattr(self, "alpha_", None)
        if alpha is None or not self._uses_default_alpha():
            alpha = self._alpha_for(rows, observed)
        codes = self._encode(rows, observed, alpha)
        if self.alpha is not None and not codes.any():
            lasso = Lasso(np.asarray(alpha), positive=self.positive)
            warn_if_codes_are_zero(rows, observed, self.components_, lasso)
        return codes

    def fit_transform(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Array:
        """Choose ``alpha_`` for ``X``, and return the codes of ``X``."""
        return self.fit(X, mask=mask).transform(X, mask)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _uses_default_alpha(self) -> bool:
        bounded = self.max_error is not None or self.max_l1 is not None
        return self.alpha is None and not bounded and str(self.solver) != "omp"

    def _alpha_for(self, rows: Any, observed: Array | None) -> ArrayLike | None:
        """Return ``alpha`` or, if the lasso needs a default, the default for these rows."""
        if not self._uses_default_alpha():
            return self.alpha
        lengths = row_norms(self.components_.astype(np.float64))
        lengths = lengths[(lengths > 0) & np.isfinite(lengths)]  # encode refuses NaN and infinity.
        atom_length = float(np.median(lengths)) if len(lengths) else 1.0
        return atom_length * (default_alpha(rows, observed) or 1.0)

    def _encode(self, rows: Any, observed: Array | None, alpha: ArrayLike | None) -> Array:
        options = self.get_params(deep=False) | {"alpha": alpha}
        codes: Array = encode(rows, mask=observed, **options)
        return codes
