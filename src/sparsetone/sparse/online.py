"""Unsupervised dictionary learning as a scikit-learn estimator."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from sparsetone.arrays import Array, spans
from sparsetone.errors import InputError, check_number
from sparsetone.learn.seeds import Seed, make_rng
from sparsetone.sparse.base import DictionaryEstimator
from sparsetone.sparse.coder import Lasso
from sparsetone.sparse.encoding import float_type
from sparsetone.sparse.learner import Learner, Schedule, draw_atoms


class OnlineDictionary(DictionaryEstimator):
    """Learn atoms in the unit ball that minimise, on average over the rows ``x``::

        0.5 * ||x - codes @ atoms||^2 + alpha * ||codes||_1 + 0.5 * l2 * ||codes||^2

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms; None means one for each feature.
    alpha, l2 : float, default=1 and 0
        The weights of the lasso and elastic-net terms.
    positive_codes, positive_atoms : bool, default=False
        Allow no negative values in the one or the other.
    max_iter, batch_size : int, default=80 and 512
        How many mini-batches ``fit`` takes, and of how many rows. Its cost does not grow with
        the number of samples; raise ``max_iter`` to make use of more of them.
    forgetting : float, default=5
        Batch ``t`` shrinks the running statistics by ``(1 - 1/t) ** forgetting``; 0 keeps all.
    init : shape (n_components, n_features), default=None
        The atoms to start from, in place of random rows.
    random_state : int, RandomState or Generator, default=None
        An int decides every bit of the result, on any number of threads.
    n_jobs : int, default=None
        Threads; None means all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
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
        alpha: float = 1.0,
        *,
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
        self.l2 = l2
        self.positive_codes = positive_codes
        self.positive_atoms = positive_atoms
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.forgetting = forgetting
        self.init = init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from random batches of ``X``, which may be memory-mapped."""
        rows, rng = self._validate(X), make_rng(self.random_state)
        batches = self._schedule().batches(len(rows), rng)
        self._learner = self._start(rows, rng)
        self._learner.learn(rows.__getitem__, batches, self.n_jobs)
        return self._publish()

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from each row of ``X`` once, in order, going on from earlier calls.

        Parameters that were set in between take effect, but the number of atoms is fixed.
        """
        started = hasattr(self, "_learner")
        rows = self._validate(X, reset=not started)
        cuts = spans(len(rows), self._schedule().batch_size)
        if not started:
            self._learner = self._start(rows, make_rng(self.random_state))
        elif self.n_components not in (None, len(self.components_)):
            raise InputError("n_components cannot change between calls of partial_fit")
        self._learner.configure(self._lasso(), self._forgetting(), self.positive_atoms)
        self._learner.learn(rows.__getitem__, (np.r_[cut] for cut in cuts), self.n_jobs)
        return self._publish()

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean objective on ``X``, negated so that higher is better."""
        rows, total = self._validate(X, reset=False), 0.0
        for span in spans(len(rows), 1 << 14):
            codes = self._encode(rows[span]).astype(np.float64)
            total += 0.5 * np.square(rows[span] - codes @ self.components_).sum()
            total += self.alpha * np.abs(codes).sum() + 0.5 * self.l2 * np.square(codes).sum()
        return -float(total) / len(rows)

    def _lasso(self) -> Lasso:
        return replace(
            super()._lasso(), l2=check_number("l2", self.l2), positive=bool(self.positive_codes)
        )

    def _start(self, rows: Array, rng: np.random.Generator) -> Learner:
        dtype = float_type(rows)
        if self.init is None:
            atoms = draw_atoms(rows, self._atom_count(rows.shape[1]), dtype, rng)
        else:
            atoms = check_array(self.init, dtype=dtype, input_name="init")
            shape = self._atom_count(len(atoms)), rows.shape[1]
            if atoms.shape != shape:
                raise InputError(f"init must have shape {shape}, not {atoms.shape}")
        return Learner(atoms, self._lasso(), self._forgetting(), positive_atoms=self.positive_atoms)

    def _forgetting(self) -> float:
        return check_number("forgetting", self.forgetting)

    def _publish(self) -> Self:
        self.components_ = self._learner.atoms
        self.history_ = np.array(self._learner.history)
        self.n_iter_ = len(self.history_)
        return self
