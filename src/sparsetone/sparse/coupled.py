"""Two dictionaries that share their codes (Lin, Cheng and Wu 2011, section 4)."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.errors import check_count, check_flag, check_number
from sparsetone.learn.ridge import solve_ridge
from sparsetone.learn.scoring import RegressorMixin
from sparsetone.learn.seeds import Seed, make_rng
from sparsetone.sparse.base import DictionaryEstimator
from sparsetone.sparse.encoding import encode
from sparsetone.sparse.kernels.padding import widened
from sparsetone.sparse.kernels.update import Statistics
from sparsetone.sparse.learner import draw_atoms
from sparsetone.sparse.penalty import default_alpha
from sparsetone.threads import single_blas_thread

_SWEEPS = 20  # The passes of block coordinate descent in each dictionary update
_PATIENCE = 3  # Learning stops after this many rounds without improvement.


class CoupledDictionary(MultiOutputMixin, RegressorMixin, DictionaryEstimator):  # type: ignore[misc]
    """Map ``X`` to ``Y``: code a row in one dictionary, and rebuild it in the other.

    Each round takes the paper's steps (ii) to (vi), which code ``X`` and ``Y`` in turn and fit
    each dictionary to the other's codes. These steps do not always lower the error, so the round
    that best predicts ``Y`` from ``X`` is kept. Learning holds all rows and their codes in memory.

    Parameters
    ----------
    n_components : int, default=64
        The number of atoms in each dictionary.
    alpha : float, default=None
        The weight of the lasso term. None chooses it from the scale of ``X``. ``Y`` is then
        brought to that scale while learning, since one alpha codes both.
    max_iter : int, default=10
        The most rounds. Learning also ends after three rounds without improvement.
    refit : bool, default=True
        Fit the ``Y`` dictionary by ridge regression on the codes of ``X`` after each round, with
        no limit on the atoms' length. False is the paper's method.
    ridge : float, default=1e-4
        The refit's penalty, relative to an atom's mean energy.
    random_state : int, RandomState or Generator, default=None
        An int decides every bit of the result, on any number of threads.
    n_jobs : int, default=None
        Threads; None means all cores.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    target_components_ : ndarray of shape (n_components, n_targets)
        The matching atoms for ``Y``.
    alpha_ : float
        The alpha that was used.
    history_ : ndarray of shape (n_iter_,)
        The mean squared error of ``Y`` after each round.
    n_iter_ : int
    n_features_in_ : int

    References
    ----------
    Lin, Cheng and Wu (2011), section 4.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((500, 8))
    >>> st.CoupledDictionary(16, random_state=0).fit(X, X[:, :2]).predict(X).shape
    (500, 2)
    """

    _default_alpha_factor = 0.1  # Prediction needs codes that reconstruct each row closely.

    def __init__(
        self,
        n_components: int = 64,
        alpha: float | None = None,
        *,
        max_iter: int = 10,
        refit: bool = True,
        ridge: float = 1e-4,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.max_iter = max_iter
        self.refit = refit
        self.ridge = ridge
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn both dictionaries. ``y`` has one or two dimensions."""
        rows, checked_y = self._read_labelled(X, y, numeric=True)
        max_rounds = check_count("max_iter", self.max_iter)
        ridge = check_number("ridge", self.ridge)
        refit = check_flag("refit", self.refit)
        # The atoms are often nearly parallel, and float32 is not precise enough for that.
        inputs = np.asarray(rows[:], np.float64)
        targets = checked_y.reshape(len(inputs), -1)
        y_scale = self._target_scale(targets)
        targets = targets / y_scale
        atoms_x = draw_atoms(inputs, self._atom_count(64), make_rng(self.random_state))  # (i)
        atoms_y = np.zeros((len(atoms_x), targets.shape[1]))
        errors: list[float] = []
        with single_blas_thread():
            codes = self._code(inputs, atoms_x)  # (ii)
            for round_ in range(max_rounds):
                atoms_y = _fit_atoms(codes, targets, atoms_y)  # (iii)
                codes = self._code(targets, atoms_y)  # (iv)
                atoms_x = _fit_atoms(codes, inputs, atoms_x)  # (v)
                codes = self._code(inputs, atoms_x)
                atoms_x = _fit_atoms(codes, inputs, atoms_x)  # (vi)
                atoms_y = _fit_atoms(codes, targets, atoms_y)

                codes = self._code(inputs, atoms_x)  # (ii) of the next round, and a prediction
                if refit:
                    readout = solve_ridge(codes.T @ codes, codes.T @ targets, ridge / len(atoms_x))
                else:
                    readout = atoms_y
                errors.append(y_scale**2 * float(np.mean(np.square(codes @ readout - targets))))
                if errors[-1] == min(errors):
                    self.components_ = atoms_x
                    shape = len(readout), *checked_y.shape[1:]
                    self.target_components_ = y_scale * readout.reshape(shape)
                if round_ - np.argmin(errors) >= _PATIENCE:
                    break
        self.history_ = np.array(errors)
        self.n_iter_ = len(errors)
        self._warn_if_codes_are_zero(inputs)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Predict ``Y`` for each row of ``X``."""
        check_is_fitted(self)
        weights = self.target_components_
        predictions = self._predict_from_codes(X, weights.reshape(len(weights), -1))
        return predictions.reshape(len(predictions), *weights.shape[1:])

    def _target_scale(self, targets: Array) -> float:
        """Return the divisor that brings the targets to the scale of ``X``.

        The default alpha then suits both. If the user set ``alpha``, the divisor is one.
        """
        if self._data_alpha is None:
            return 1.0
        return (default_alpha(targets) or self._data_alpha) / self._data_alpha

    def _code(self, rows: Array, atoms: Array) -> Array:
        return encode(rows, atoms, self._alpha(), tol=1e-6, n_jobs=self.n_jobs)


def _fit_atoms(codes: Array, rows: Array, start: Array) -> Array:
    """Return the atoms in the unit ball that best reconstruct the rows from fixed codes (eq. 5)."""
    atoms = widened(start)
    statistics = Statistics(atoms)
    statistics.A[:, : len(atoms)] = codes.T @ codes
    statistics.B[:, : rows.shape[1]] = codes.T @ rows
    for _ in range(_SWEEPS):
        statistics.sweep(atoms)
    return atoms[:, : start.shape[1]].copy()
