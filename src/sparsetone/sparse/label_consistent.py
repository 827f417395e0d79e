"""A dictionary whose atoms each belong to a class (thesis eq. 18 and 22 to 31)."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.errors import InputError, check_number
from sparsetone.learn.scoring import ClassifierMixin
from sparsetone.learn.seeds import Seed, make_rng
from sparsetone.sparse.coder import MAX_ATOMS
from sparsetone.sparse.learner import Schedule, learn_dictionary
from sparsetone.sparse.profiles import Profiles
from sparsetone.sparse.stacking import StackedDictionary, sample_rows
from sparsetone.sparse.validation import validate_targets
from sparsetone.threads import thread_map

_ATOMS_PER_CLASS = 16


class LabelConsistentDictionary(ClassifierMixin, StackedDictionary):
    """Learn atoms that rebuild the rows and are used by one class each, minimising::

        0.5 * ||x - codes @ atoms||^2 + alpha * ||codes||_1
        + 0.5 * supervision * ||q - codes @ A||^2
        + 0.5 * classifier_weight * ||h - codes @ W||^2

    Here ``q`` marks the atoms of the row's class, and ``h`` marks the class. Learning starts from
    a small dictionary for each class.

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms, shared evenly, with at least one for each class; None means 16 each.
    alpha : float, default=None
        The weight of the lasso term. None chooses it from the scale of ``X``.
    supervision : float, default=None
        The papers' gamma. None chooses it so that ``q`` has ``label_share`` of the energy.
    label_share : float, default=0.1
        The labels' share of the energy, if ``supervision`` is None.
    classifier_weight : float, default=0
        The weight of the optional classifier term.
    ridge : float, default=0.01
        The ridge penalty for the initial ``A`` and the refit, relative to an atom's mean energy.
    readout : "refit" or "joint", default="refit"
        Predict by ridge regression on codes found without labels, or by the learned ``W``.
    max_iter, batch_size : int, default=40 and 512
        How many mini-batches to learn from, and of how many rows.
    random_state : int, RandomState or Generator, default=None
        An int decides every bit of the result, on any number of threads.
    n_jobs : int, default=None
        Threads; None means all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    atom_classes_ : ndarray of shape (n_components,)
    classes_ : ndarray of shape (n_classes,)
    coef_, intercept_ : ndarray
        The classifier on the codes, with a row for each class.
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
    Jiang, Lin and Davis (2011), label-consistent K-SVD; O'Brien (2015), equations 18 to 31.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((500, 8))
    >>> y = X[:, 0] > 0
    >>> st.LabelConsistentDictionary(16, random_state=0).fit(X, y).score(X, y) > 0.8
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        alpha: float | None = None,
        *,
        supervision: float | None = None,
        label_share: float = 0.1,
        classifier_weight: float = 0.0,
        ridge: float = 0.01,
        readout: str = "refit",
        max_iter: int = 40,
        batch_size: int = Schedule.batch_size,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.supervision = supervision
        self.label_share = label_share
        self.classifier_weight = classifier_weight
        self.ridge = ridge
        self.readout = readout
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the dictionary and the classifier."""
        rows, labels = self._read_labelled(X, y, numeric=False)
        self._check_supervision()
        classifier_weight = check_number("classifier_weight", self.classifier_weight)
        rng = make_rng(self.random_state)
        self.classes_, row_classes = np.unique(labels, return_inverse=True)
        n_classes = len(self.classes_)
        n_atoms = max(self._atom_count(_ATOMS_PER_CLASS * n_classes), n_classes)
        if n_atoms > MAX_ATOMS:
            raise InputError(f"y has {n_classes:,} classes, and the limit is {MAX_ATOMS:,}")
        atom_classes = np.sort(np.arange(n_atoms) % n_classes)
        atom_counts = np.bincount(atom_classes)

        # q repeats a class's column once for each atom of the class. A one-hot row, scaled by the
        # square root of that number of atoms, gives the same problem with fewer columns.
        one_hot = np.eye(n_classes, dtype=rows.dtype)[row_classes]
        self.supervision_ = self._label_weight(rows, np.sqrt(atom_counts)[row_classes, None], rng)
        # h has the same one-hot columns, so the classifier term only adds to their weight.
        weights = self.supervision_ * atom_counts + classifier_weight
        initial_atoms = self._class_dictionaries(rows, row_classes, atom_counts, rng)
        joint_coef = self._learn_stacked(
            rows, one_hot, weights, initial_atoms, rng, (atom_classes, row_classes)
        )

        self.atom_classes_ = self.classes_[atom_classes]
        if self.readout == "joint":
            coef, intercept = joint_coef, np.zeros(n_classes)
        else:
            coef, intercept = self._refit(rows, one_hot, rng)
        self.coef_: Array = coef.T
        self.intercept_: Array = intercept
        self._warn_if_codes_are_zero(rows)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return a score for each class. With two classes, return the second minus the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Predict the class of each row."""
        best = self._scores(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def activation_profiles(self, X: ArrayLike, y: ArrayLike) -> Profiles:
        """Return how much the rows of each class use each atom (thesis Figure 9)."""
        codes = np.asarray(self.transform(X))
        labels = validate_targets(self, y, len(codes), numeric=False)
        return Profiles.of(codes, labels, self.atom_classes_)

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        scores: Array = self._predict_from_codes(X, self.coef_.T) + self.intercept_
        return scores

    def _class_dictionaries(
        self, rows: Array, row_classes: Array, atom_counts: Array, rng: np.random.Generator
    ) -> Array:
        """Learn a small dictionary for each class, and return all their atoms in class order."""
        lasso, schedule = self._lasso(), self._schedule()
        schedule = replace(schedule, max_iter=max(schedule.max_iter // 4, 1))
        generators = rng.spawn(len(atom_counts))

        def learn(index: int) -> Array:
            class_rng = generators[index]
            members = np.flatnonzero(row_classes == index)
            max_rows = schedule.max_iter * schedule.batch_size
            sample = rows[members[sample_rows(len(members), max_rows, class_rng)]]
            return learn_dictionary(sample, atom_counts[index], lasso, schedule, class_rng, 1).atoms

        return np.vstack(thread_map(learn, range(len(atom_counts)), self.n_jobs))
