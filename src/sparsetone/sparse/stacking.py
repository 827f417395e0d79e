"""Supervised dictionary learning, by appending the targets to the rows as extra columns.

Adding ``supervision * ||y - codes @ W||^2`` to the squared error is the same as learning a plain
dictionary ``[atoms, sqrt(supervision) * W]`` for the rows ``[x, sqrt(supervision) * y]`` (thesis
eq. 22 to 27, 32 and 33). After learning, the dictionary is split into the atoms and ``W``.
"""

import numpy as np

from sparsetone.arrays import Array, row_norms, spans
from sparsetone.errors import InputError, check_choice, check_number
from sparsetone.learn.ridge import fit_moments, moments, solve_ridge
from sparsetone.sparse.base import DictionaryEstimator
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.encoding import chunk_rows
from sparsetone.sparse.learner import Learner
from sparsetone.sparse.problems import LOOSE_TOL, Lasso
from sparsetone.threads import Threads, single_blas_thread

_SEED_STEPS = 8  # The statistics of the initial codes count as this many batches.
_ENERGY_SAMPLE_ROWS = 4096


class StackedDictionary(DictionaryEstimator):
    """The base class of the supervised dictionaries.

    A subclass sets the parameters below, and supplies the initial atoms and the targets.
    """

    supervision: float | None
    label_share: float
    ridge: float
    readout: str

    def _check_supervision(self) -> None:
        check_number("ridge", self.ridge)
        if self.supervision is not None:
            check_number("supervision", self.supervision)
        if check_number("label_share", self.label_share) >= 1:
            raise InputError(f"label_share must be below 1, not {self.label_share}")
        check_choice("readout", self.readout, ("refit", "joint"))

    def _label_weight(self, X: Array, Y: Array, rng: np.random.Generator) -> float:
        """Return ``supervision`` or, if that is None, the weight that meets ``label_share``."""
        if self.supervision is not None:
            return float(self.supervision)
        sample = sample_rows(len(X), _ENERGY_SAMPLE_ROWS, rng)
        data_energy = float(np.square(row_norms(X[sample])).mean())
        label_energy = float(np.square(row_norms(Y[sample])).mean())
        if not label_energy:
            return 0.0
        return self.label_share / (1 - self.label_share) * data_energy / label_energy

    def _learn_stacked(
        self,
        X: Array,
        Y: Array,
        weights: Array,
        initial_atoms: Array,
        rng: np.random.Generator,
        groups: tuple[Array, Array] | None = None,
    ) -> Array:
        """Learn ``components_``, and return ``W`` with shape (n_atoms, n_targets).

        ``weights`` has the supervision weight of each column of ``Y``. ``groups`` is a pair of
        arrays: the class of each atom, and the class of each row.
        """
        lasso = self._lasso()
        schedule = self._schedule()
        target_scales = np.sqrt(weights)

        def read(indices: Array) -> Array:
            return np.hstack([X[indices], (Y[indices] * target_scales).astype(X.dtype)])

        sample_size = max(_SEED_STEPS * schedule.batch_size // 2, 4 * len(initial_atoms))
        sample = sample_rows(len(X), sample_size, rng)
        with single_blas_thread():
            codes = Coder(initial_atoms, Lasso(lasso.alpha, tol=LOOSE_TOL), X.dtype)(X[sample])
            penalty = self.ridge / len(initial_atoms)
            initial_coef = solve_ridge(codes.T @ codes, codes.T @ Y[sample], penalty)  # Eq. 29
        stacked = np.hstack([initial_atoms, initial_coef * target_scales]).astype(X.dtype)

        atom_groups, row_groups = groups or (None, None)
        learner = Learner(stacked, lasso, schedule.forgetting, atom_groups=atom_groups)
        learner.seed(codes * row_norms(stacked), read(sample), _SEED_STEPS)
        learner.learn(read, schedule.batches(len(X), rng), self.n_jobs, row_groups)

        atoms, scaled_coef = np.hsplit(learner.atoms, [X.shape[1]])
        norms = row_norms(atoms)[:, None]
        norms[norms == 0] = 1
        self.components_ = atoms / norms  # Eq. 31
        self.history_ = np.array(learner.history)
        self.n_iter_ = len(self.history_)
        # A column with zero weight was not learned, so it keeps its initial value.
        unscaled = scaled_coef / norms / np.where(target_scales > 0, target_scales, 1)
        return np.where(target_scales > 0, unscaled, initial_coef)

    def _refit(self, X: Array, Y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the weights and intercept of a ridge regression from the codes to ``Y``.

        The codes are computed without the labels, as they are during prediction.
        """
        n_atoms, n_features = self.components_.shape
        sample = sample_rows(len(X), max(self.max_iter * self.batch_size // 4, 20 * n_atoms), rng)
        chunk_size = chunk_rows(len(sample), n_atoms, n_features)
        chunks = [sample[span] for span in spans(len(sample), chunk_size)]
        with Threads(self.n_jobs) as threads:
            coder = Coder(self.components_, self._lasso(), X.dtype)
            sums = sum(threads.stream(lambda rows: moments(coder(X[rows]), Y[rows]), chunks))
            [fit] = fit_moments(np.asarray(sums), n_atoms, [self.ridge / n_atoms])
        return fit.weights, fit.intercept


def sample_rows(n_rows: int, max_rows: int, rng: np.random.Generator) -> Array:
    """Return at most ``max_rows`` distinct random row indices, in increasing order."""
    return np.sort(rng.choice(n_rows, min(max_rows, n_rows), replace=False))
