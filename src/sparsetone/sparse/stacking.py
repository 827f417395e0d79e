"""The one learner behind every supervised dictionary: stack, learn, split.

Adding ``supervision * ||y - codes @ W||^2`` to the squared error is the same as learning a plain
dictionary ``[atoms, sqrt(supervision) * W]`` for the rows ``[x, sqrt(supervision) * y]`` (thesis
eq. 22 to 27, 32 and 33).
"""

import numpy as np

from sparsetone.arrays import Array, row_norms, spans
from sparsetone.errors import InputError, check_choice, check_number
from sparsetone.learn.ridge import fit_moments, moments, solve_ridge
from sparsetone.sparse.base import DictionaryEstimator
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.encoding import chunk_rows
from sparsetone.sparse.learner import Learner
from sparsetone.sparse.problems import Lasso
from sparsetone.threads import Threads, single_blas_thread

_SEED_STEPS = 8


class StackedDictionary(DictionaryEstimator):
    """Subclasses supply the starting atoms and the targets, and the parameters named here."""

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
        """``supervision``, or the weight that gives ``Y`` its share of the stacked energy."""
        if self.supervision is not None:
            return float(self.supervision)
        some = sample_rows(len(X), 4096, rng)
        data, labels = (float(np.square(row_norms(part[some])).mean()) for part in (X, Y))
        return self.label_share / (1 - self.label_share) * data / labels if labels else 0.0

    def _learn_stacked(
        self,
        X: Array,
        Y: Array,
        weights: Array,
        start: Array,
        rng: np.random.Generator,
        groups: tuple[Array, Array] | None = None,
    ) -> Array:
        """Learn ``components_`` with a weight for each column of ``Y``, and return ``W``.

        ``groups`` gives the class of each atom and of each row.
        """
        lasso, schedule, roots = self._lasso(), self._schedule(), np.sqrt(weights)

        def read(indices: Array) -> Array:
            return np.hstack([X[indices], (Y[indices] * roots).astype(X.dtype)])

        some = sample_rows(len(X), max(_SEED_STEPS * schedule.batch_size // 2, 4 * len(start)), rng)
        with single_blas_thread():
            codes = Coder(start, Lasso(lasso.alpha, tol=0.1), X.dtype)(X[some])
            first = solve_ridge(
                codes.T @ codes, codes.T @ Y[some], self.ridge / len(start)
            )  # Eq. 29
        stacked = np.hstack([start, first * roots]).astype(X.dtype)

        atom_groups, row_groups = groups or (None, None)
        learner = Learner(stacked, lasso, schedule.forgetting, atom_groups=atom_groups)
        learner.seed(codes * row_norms(stacked), read(some), _SEED_STEPS)
        learner.learn(read, schedule.batches(len(X), rng), self.n_jobs, row_groups)

        atoms, learned = np.hsplit(learner.atoms, [X.shape[1]])
        norms = row_norms(atoms)[:, None]
        norms[norms == 0] = 1
        self.components_ = atoms / norms  # Eq. 31
        self.history_ = np.array(learner.history)
        self.n_iter_ = len(self.history_)
        # A column with no weight has learned nothing, and keeps its start.
        return np.where(roots > 0, learned / norms / np.where(roots > 0, roots, 1), first)

    def _refit(self, X: Array, Y: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Ridge weights and intercept on codes found without labels, as prediction sees them."""
        most = max(self.max_iter * self.batch_size // 4, 20 * len(self.components_))
        some, (count, n_features) = sample_rows(len(X), most, rng), self.components_.shape
        chunks = [some[span] for span in spans(len(some), chunk_rows(len(some), count, n_features))]
        with Threads(self.n_jobs) as threads:
            coder = Coder(self.components_, self._lasso(), X.dtype)
            sums = sum(threads.stream(lambda rows: moments(coder(X[rows]), Y[rows]), chunks))
            [fit] = fit_moments(np.asarray(sums), count, [self.ridge / count])
        return fit.weights, fit.intercept


def sample_rows(n_rows: int, most: int, rng: np.random.Generator) -> Array:
    """At most ``most`` distinct row numbers, in order."""
    return np.sort(rng.choice(n_rows, min(most, n_rows), replace=False))
