"""Unsupervised dictionary learning as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array, dense, spans, unit_rows
from sparsetone.errors import InputError, check_flag, check_jobs, check_number
from sparsetone.learn.seeds import Seed, make_rng
from sparsetone.sparse.base import DictionaryEstimator
from sparsetone.sparse.inputs import (
    CHUNK_ROWS,
    as_atoms,
    check_finite,
    float_type,
    read_rows,
    read_rows_unchecked,
)
from sparsetone.sparse.learner import Learner, Schedule, draw_atoms, redundant_atoms
from sparsetone.sparse.problems import Problem, check_problem
from sparsetone.sparse.validation import validate_rows, validate_training_rows
from sparsetone.threads import single_blas_thread


class OnlineDictionary(DictionaryEstimator):
    """Learn atoms in the unit ball that minimise, on average over the rows ``x``::

        0.5 * ||x - codes @ atoms||^2 + alpha * ||codes||_1 + 0.5 * l2 * ||codes||^2

    ``X`` may be a memory map, an HDF5 or Zarr array, or a SciPy sparse array. The methods also take
    a ``mask`` of the entries that are observed, as :func:`encode` does.

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms; None means one for each feature.
    alpha : float, default=None
        The weight of the lasso term. None chooses it from the scale of ``X``.
    l2 : float, default=0
        The weight of the elastic-net term.
    n_nonzero : int, default=None
        In place of those terms, give each row at most this many atoms, by orthogonal matching
        pursuit. This is the problem that K-SVD solves, and the atoms then have unit length.
    positive_codes, positive_atoms : bool, default=False
        Allow no negative codes, or no negative values in the atoms.
    max_iter, batch_size : int, default=80 and 512
        How many mini-batches ``fit`` takes, and of how many rows. Its cost does not grow with
        the number of samples; raise ``max_iter`` to make use of more of them.
    forgetting : float, default=5
        Batch ``t`` multiplies the running statistics by ``(1 - 1/t) ** forgetting``; 0 keeps all.
        With a mask, the exponent is up to eight times larger.
    init : shape (n_components, n_features), default=None
        The atoms to start from, in place of random rows. Zero and repeated atoms are replaced.
    random_state : int, RandomState or Generator, default=None
        An int decides every bit of the result, on any number of threads.
    n_jobs : int, default=None
        Threads; None means all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    alpha_ : float or None
        The alpha that was used; None with ``n_nonzero``.
    history_ : ndarray of shape (n_iter_,)
        The mean objective of each batch, measured before it was learned from.
    n_iter_ : int
    n_features_in_ : int

    References
    ----------
    Mairal, Bach, Ponce and Sapiro (2009), "Online dictionary learning for sparse coding".

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((500, 8))
    >>> st.OnlineDictionary(16, alpha=0.5, random_state=0).fit_transform(X).shape
    (500, 16)
    """

    def __init__(
        self,
        n_components: int | None = None,
        alpha: float | None = None,
        *,
        n_nonzero: int | None = None,
        l2: float = 0.0,
        positive_codes: bool = False,
        positive_atoms: bool = False,
        max_iter: int = Schedule.max_iter,
        batch_size: int = Schedule.batch_size,
        forgetting: float = Schedule.forgetting,
        init: ArrayLike | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.n_nonzero = n_nonzero
        self.l2 = l2
        self.positive_codes = positive_codes
        self.positive_atoms = positive_atoms
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.forgetting = forgetting
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Self:
        """Learn from random batches of ``X``."""
        rows, observed = validate_training_rows(self, X, mask)
        rng = make_rng(self.random_state)
        self._choose_alpha(rows, observed)
        batches = self._schedule().batches(rows.shape[0], rng)
        self._learner = self._start(rows, observed, rng)
        return self._learn(rows, observed, batches)

    def partial_fit(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Self:
        """Learn from each row of ``X`` once, in order, continuing from earlier calls.

        Parameters that were set between calls take effect, but the number of atoms is fixed. The
        default ``alpha`` is chosen in the first call whose rows are not all zero, and is then kept.
        """
        started = hasattr(self, "_learner")
        rows, observed = validate_training_rows(self, X, mask, reset=not started)
        if self._data_alpha is None:
            self._choose_alpha(rows, observed)
        batch_spans = spans(rows.shape[0], self._schedule().batch_size)
        if not started:
            self._learner = self._start(rows, observed, make_rng(self.random_state))
        elif self._atom_count(len(self._learner.atoms)) != len(self._learner.atoms):
            raise InputError("n_components cannot change between calls of partial_fit")
        self._learner.configure(self._problem(), self._forgetting(), self._positive_atoms())
        batches = (np.arange(span.start, span.stop) for span in batch_spans)
        return self._learn(rows, observed, batches)

    def transform(self, X: ArrayLike, mask: ArrayLike | None = None) -> Array:
        """Code ``X`` in the way that the dictionary was learned for."""
        check_is_fitted(self)
        return self._encode(*validate_rows(self, X, mask, reset=False))

    def fit_transform(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> Array:
        """Learn from ``X``, and code it."""
        return self.fit(X, mask=mask).transform(X, mask)

    def score(self, X: ArrayLike, y: object = None, mask: ArrayLike | None = None) -> float:
        """Return the mean objective on ``X``, negated so that higher is better."""
        check_is_fitted(self)
        rows, observed = validate_rows(self, X, mask, reset=False)
        problem = self._problem()
        total = 0.0
        for span in spans(rows.shape[0], CHUNK_ROWS):
            chunk, chunk_mask = read_rows(rows, span, observed)
            codes = self._encode(chunk, chunk_mask).astype(np.float64)
            errors = np.square(dense(chunk) - codes @ self.components_)
            total += 0.5 * (errors if chunk_mask is None else errors[chunk_mask]).sum()
            total += problem.alpha * np.abs(codes).sum() + 0.5 * problem.l2 * np.square(codes).sum()
        return -float(total / rows.shape[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _problem(self) -> Problem:
        needs_no_alpha = self.n_nonzero is not None and self.alpha is None
        return check_problem(
            1,
            None if needs_no_alpha else self._alpha(),
            l2=self.l2,
            positive=check_flag("positive_codes", self.positive_codes),
            solver="auto" if self.n_nonzero is None else "omp",
            n_nonzero=self.n_nonzero,
        )

    def _start(self, rows: Any, observed: Array | None, rng: np.random.Generator) -> Learner:
        """Return a learner whose atoms come from ``init``, or from random rows."""
        if self.init is None:
            atoms = draw_atoms(rows, self._atom_count(rows.shape[1]), rng, observed)
        else:
            atoms = as_atoms("init", self.init).astype(float_type(rows))
            check_finite("init", atoms)
            shape = self._atom_count(len(atoms)), rows.shape[1]
            if atoms.shape != shape:
                raise InputError(f"init must have shape {shape}, not {atoms.shape}")
            with single_blas_thread():
                redundant = redundant_atoms(atoms, self._problem().positive)
            if len(redundant):
                atoms[redundant] = draw_atoms(rows, len(redundant), rng, observed)
        return Learner(
            atoms, self._problem(), self._forgetting(), positive_atoms=self._positive_atoms()
        )

    def _positive_atoms(self) -> bool:
        return check_flag("positive_atoms", self.positive_atoms)

    def _forgetting(self) -> float:
        return check_number("forgetting", self.forgetting)

    def _learn(self, rows: Any, observed: Array | None, batches: Iterable[Array]) -> Self:
        """Learn from the batches, and set the fitted attributes."""

        def read(indices: Array) -> Array:
            # validate_training_rows has already checked every value.
            return dense(read_rows_unchecked(rows, indices, observed)[0])

        check_jobs(self.n_jobs)
        self._learner.learn(read, batches, self.n_jobs, observed=observed)
        atoms = self._learner.atoms
        self.components_ = atoms if self.n_nonzero is None else unit_rows(atoms)
        self.history_ = np.array(self._learner.history)
        self.n_iter_ = len(self.history_)
        self.alpha_ = self._alpha() if self.n_nonzero is None else None
        self._warn_if_codes_are_zero(rows, observed)
        return self
