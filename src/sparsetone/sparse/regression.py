"""A dictionary learned together with a linear read-out (thesis eq. 32 and 33)."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.learn.scoring import RegressorMixin
from sparsetone.learn.seeds import Seed, make_rng
from sparsetone.sparse.learner import Schedule, learn_dictionary
from sparsetone.sparse.stacking import StackedDictionary


class RegressionDictionary(MultiOutputMixin, RegressorMixin, StackedDictionary):  # type: ignore[misc]
    """Learn atoms whose codes rebuild the rows and predict any number of targets, minimising::

        0.5 * ||x - codes @ atoms||^2 + alpha * ||codes||_1
        + 0.5 * supervision * ||y - mean(y) - codes @ W||^2

    Learning starts from an unsupervised dictionary, and from ridge regression on its codes.

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms; None means one for each feature.
    alpha : float, default=None
        The weight of the lasso term. None chooses it from the scale of ``X``.
    supervision : float, default=None
        The thesis's gamma. None chooses it so that ``y`` has ``label_share`` of the energy.
    label_share : float, default=0.1
        The labels' share of the energy, if ``supervision`` is None.
    ridge : float, default=0.01
        The ridge penalty for the initial ``W`` and the refit, relative to an atom's mean energy.
    readout : "refit" or "joint", default="refit"
        Predict by ridge regression on codes found without targets, or by the learned ``W``.
    max_iter, batch_size : int, default=80 and 512
        How many mini-batches to learn from, and of how many rows. The initial dictionary is
        learned from half as many batches.
    random_state : int, RandomState or Generator, default=None
        An int decides every bit of the result, on any number of threads.
    n_jobs : int, default=None
        Threads; None means all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    coef_, intercept_ : ndarray
        The chosen read-out.
    joint_coef_ : ndarray of shape (n_targets, n_components)
        ``W``, whichever read-out is chosen.
    supervision_ : float
        The gamma that was used.
    alpha_ : float
        The alpha that was used.
    history_ : ndarray of shape (n_iter_,)
        The mean objective of each batch, measured before it was learned from.
    n_iter_ : int
    n_features_in_ : int

    References
    ----------
    O'Brien (2015), equations 32 and 33.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((500, 8))
    >>> st.RegressionDictionary(16, 0.1, random_state=0).fit(X, X[:, :2]).predict(X).shape
    (500, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        alpha: float | None = None,
        *,
        supervision: float | None = None,
        label_share: float = 0.1,
        ridge: float = 0.01,
        readout: str = "refit",
        max_iter: int = Schedule.max_iter,
        batch_size: int = Schedule.batch_size,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.supervision = supervision
        self.label_share = label_share
        self.ridge = ridge
        self.readout = readout
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the dictionary and the read-out. ``y`` has one or two dimensions."""
        rows, checked_y = self._read_labelled(X, y, numeric=True)
        self._check_supervision()
        rng = make_rng(self.random_state)
        schedule = self._schedule()
        targets = checked_y.reshape(len(rows), -1)
        mean = targets.mean(axis=0)
        centred = targets - mean

        n_atoms = self._atom_count(rows.shape[1])
        short_schedule = replace(schedule, max_iter=max(schedule.max_iter // 2, 1))
        initial_atoms = learn_dictionary(
            rows, n_atoms, self._lasso(), short_schedule, rng, self.n_jobs
        ).atoms
        self.supervision_ = self._label_weight(rows, centred, rng)
        weights = np.full(len(mean), self.supervision_)
        joint_coef = self._learn_stacked(rows, centred, weights, initial_atoms, rng)

        if self.readout == "joint":
            coef, intercept = joint_coef, np.zeros(len(mean))
        else:
            coef, intercept = self._refit(rows, centred, rng)
        target_shape = checked_y.shape[1:]
        self.joint_coef_ = joint_coef.T.reshape(*target_shape, n_atoms)
        self.coef_ = coef.T.reshape(*target_shape, n_atoms)
        self.intercept_ = (mean + intercept).reshape(target_shape)
        self._warn_if_codes_are_zero(rows)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predict the targets of each row."""
        check_is_fitted(self)
        outputs = self._predict_from_codes(X, np.atleast_2d(self.coef_).T) + self.intercept_
        predicted: Array = outputs.reshape(len(outputs), *self.intercept_.shape)
        return predicted
