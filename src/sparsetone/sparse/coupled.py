"""Two dictionaries that share their codes (Lin, Cheng and Wu 2011, section 4)."""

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

_SWEEPS = 20
_PATIENCE = 3


class CoupledDictionary(MultiOutputMixin, RegressorMixin, DictionaryEstimator):  # type: ignore[misc]
    """Map ``X`` to ``Y``: code a row in one dictionary, and rebuild it in the other.

    Each round takes the paper's steps (ii) to (vi), which code ``X`` and ``Y`` in turn and fit
    each dictionary to the other's codes. They do not descend steadily, so the round that best
    predicts ``Y`` from ``X`` alone is kept. Learning holds all rows and their codes in memory.

    Parameters
    ----------
    n_components : int, default=64
        The number of atoms in each dictionary.
    alpha : float, default=None
        The weight of the lasso term. None chooses it from the scale of ``X``. ``Y`` is then
        brought to that scale while learning, since one alpha codes both.
    max_iter : int, default=10
        The most rounds. Learning also ends after three with no gain.
    refit : bool, default=True
        Fit the ``Y`` dictionary by ridge regression on the codes of ``X`` after each round, free
        of the unit ball. False is the paper's method.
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
        Their counterparts for ``Y``.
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

    _default_alpha_factor = 0.1  # Prediction needs codes that lose little of each row.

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
        given_x, given_y = self._read_labelled(X, y, numeric=True)
        rounds, ridge = check_count("max_iter", self.max_iter), check_number("ridge", self.ridge)
        refit = check_flag("refit", self.refit)
        # The atoms are often nearly parallel, which float32 would not resolve.
        inputs = np.asarray(given_x[:], np.float64)
        targets = given_y.reshape(len(inputs), -1)
        unit = self._target_unit(targets)
        targets = targets / unit
        atoms_x = draw_atoms(inputs, self._atom_count(64), make_rng(self.random_state))  # (i)
        atoms_y = np.zeros((len(atoms_x), targets.shape[1]))
        errors: list[float] = []
        with single_blas_thread():
            codes = self._code(inputs, atoms_x)  # (ii)
            while len(errors) < rounds and (
                not errors or len(errors) - np.argmin(errors) <= _PATIENCE
            ):
                atoms_y = _fit_atoms(codes, targets, atoms_y)  # (iii)
                codes = self._code(targets, atoms_y)  # (iv)
                atoms_x = _fit_atoms(codes, inputs, atoms_x)  # (v)
                codes = self._code(inputs, atoms_x)
                atoms_x = _fit_atoms(codes, inputs, atoms_x)  # (vi)
                atoms_y = _fit_atoms(codes, targets, atoms_y)

                codes = self._code(inputs, atoms_x)  # (ii) of the next round, and a prediction
                used = (
                    solve_ridge(codes.T @ codes, codes.T @ targets, ridge / len(atoms_x))
                    if refit
                    else atoms_y
                )
                errors.append(unit**2 * float(np.mean(np.square(codes @ used - targets))))
                if errors[-1] == min(errors):
                    self.components_ = atoms_x
                    self.target_components_ = unit * used.reshape(len(used), *given_y.shape[1:])
        self.history_, self.n_iter_ = np.array(errors), len(errors)
        self._warn_if_codes_are_zero(inputs)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The ``Y`` of each row."""
        check_is_fitted(self)
        weights = self.target_components_
        found = self._read_out(X, weights.reshape(len(weights), -1))
        return found.reshape(len(found), *weights.shape[1:])

    def _target_unit(self, targets: Array) -> float:
        """What to divide the targets by, so that the default alpha suits them as it suits ``X``."""
        if self._data_alpha is None:
            return 1.0
        return (default_alpha(targets) or self._data_alpha) / self._data_alpha

    def _code(self, rows: Array, atoms: Array) -> Array:
        return encode(rows, atoms, self._alpha(), tol=1e-6, n_jobs=self.n_jobs)


def _fit_atoms(codes: Array, rows: Array, start: Array) -> Array:
    """The atoms in the unit ball that best rebuild the rows from fixed codes (eq. 5)."""
    atoms = widened(start)
    statistics = Statistics(atoms)
    statistics.A[:, : len(atoms)], statistics.B[:, : rows.shape[1]] = (
        codes.T @ codes,
        codes.T @ rows,
    )
    for _ in range(_SWEEPS):
        statistics.sweep(atoms)
    return atoms[:, : start.shape[1]].copy()
