"""Online dictionary learning (Mairal et al. 2009; thesis eq. 14 to 17), without input checks.

Coding a batch takes about as long as updating the dictionary from the previous batch, so the two
run in parallel. A batch is therefore coded with a dictionary that is one update old. This is also
true on one thread, so that the result does not depend on the number of threads.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array, dense, row_norms, spans, unit_rows
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.inputs import float_type, read_rows
from sparsetone.sparse.kernels.gram import gram_of
from sparsetone.sparse.kernels.padding import aligned, widened
from sparsetone.sparse.kernels.update import Statistics
from sparsetone.sparse.problems import Lasso, Problem
from sparsetone.threads import Threads

_LEARNING_TOL = 0.2  # Exact codes take four times as long, and hardly improve the dictionary.
_CHUNK_ROWS = 256
_DUPLICATE_CORRELATION = 0.999
_DUPLICATE_PERIOD = 8  # Duplicate atoms are looked for in the first batch, and then this often.
# An atom is dead when it has been unused for as many rows as the largest of these three limits.
_IDLE_ROWS = 512
_IDLE_ROWS_PER_ATOM = 4
_IDLE_SHARE_OF_AGE = 0.25
# With a mask, old batches are forgotten faster.
_MASK_SPEEDUP = 8  # The largest factor on the forgetting exponent
_MASK_MISSING_SHARE = 0.2  # The fraction of missing entries at which that factor is reached
_MASK_ROWS_PER_ATOM = 8  # The statistics still cover at least this many rows for each atom.


@dataclass(frozen=True)
class Schedule:
    """The number and size of the mini-batches, and how fast old ones are forgotten.

    Batch ``t`` multiplies the statistics of the earlier batches by ``(1 - 1/t) ** forgetting``.
    """

    max_iter: int = 80
    batch_size: int = 512
    forgetting: float = 5.0

    def batches(self, n_rows: int, rng: np.random.Generator) -> Iterator[Array]:
        """Yield the row indices of each batch, from shuffled passes over the rows.

        Each batch is sorted, which makes reading from a memory map faster.
        """
        size = min(self.batch_size, n_rows)
        order = np.empty(0, np.intp)
        for n_done in range(self.max_iter):
            if len(order) < size:
                n_needed = min(n_rows, size * (self.max_iter - n_done))
                order = np.concatenate([order, rng.choice(n_rows, n_needed, replace=False)])
            yield np.sort(order[:size])
            order = order[size:]


class _Batch(NamedTuple):
    """One mini-batch and its codes. The columns are padded for the kernels."""

    indices: Array  # (n_rows,): the position of each row in the training data
    rows: Array  # (n_rows, n_padded_features)
    codes: Array  # (n_rows, n_padded_atoms)
    objectives: Array  # (n_rows,)
    observed: Array | None  # The mask, with the same shape as rows


class Learner:
    """A dictionary in training, with all the state that is needed to continue later.

    If ``atom_groups`` is given, an atom is replaced only by a row from the same group as the atom.
    """

    def __init__(
        self,
        atoms: Array,
        problem: Problem,
        forgetting: float,
        *,
        positive_atoms: bool = False,
        atom_groups: Array | None = None,
    ) -> None:
        self.configure(problem, forgetting, positive_atoms)
        self.atom_groups = atom_groups
        self.history: list[float] = []
        self._n_features = atoms.shape[1]
        self._atoms = widened(self._as_atoms(atoms))
        self._statistics = Statistics(self._atoms)
        self._steps = 0
        self._age_rows = np.zeros(len(atoms), np.int64)
        self._idle_rows = np.zeros(len(atoms), np.int64)
        self._fresh = np.empty(0, np.intp)  # The atoms that the last update replaced

    def configure(self, problem: Problem, forgetting: float, positive_atoms: bool) -> None:
        """Set the parameters for the batches that follow."""
        self.problem = (
            replace(problem, tol=_LEARNING_TOL) if isinstance(problem, Lasso) else problem
        )
        self.forgetting = forgetting
        self.positive_atoms = positive_atoms

    @property
    def atoms(self) -> Array:
        """A copy of the current dictionary, with shape (n_atoms, n_features)."""
        return self._atoms[:, : self._n_features].copy()

    def seed(self, codes: Array, rows: Array, steps: int) -> None:
        """Initialise the statistics from known codes, as if ``steps`` batches had been learned."""
        self._statistics.add(widened(codes), widened(rows))
        self._steps = steps

    def learn(
        self,
        read: Callable[[Array], Array],
        batches: Iterable[Array],
        n_jobs: int | None,
        row_groups: Array | None = None,
        observed: Array | None = None,
    ) -> None:
        """Learn from batches of row indices. ``read(indices)`` must return those rows.

        ``read`` must return zeros for entries that are not ``observed``. These entries are then
        filled in from the batch's reconstruction, as in expectation-maximisation.
        """
        with Threads(n_jobs) as threads:
            coder = self._coder(masked=observed is not None)
            previous_batch = None  # The last coded batch, which has not been learned from yet
            for indices in batches:
                batch = self._empty_batch(indices, coder, observed)
                jobs: list[Callable[[], Any]] = [
                    partial(self._code, coder, read, batch, span)
                    for span in spans(len(indices), _CHUNK_ROWS)
                ]
                if previous_batch is None:
                    list(threads.stream(operator.call, jobs))
                else:
                    jobs.insert(
                        0, partial(self._update_and_prepare, previous_batch, coder, row_groups)
                    )
                    coder, *_ = threads.stream(operator.call, jobs)
                previous_batch = batch
            if previous_batch is not None:
                self._update(previous_batch, coder, row_groups)
        self._fresh = self._fresh[:0]

    def _coder(self, masked: bool) -> Coder:
        """Return a coder for a copy of the current atoms."""
        return Coder(self._atoms.copy(), self.problem, self._atoms.dtype, masked)

    def _empty_batch(self, indices: Array, coder: Coder, observed: Array | None) -> _Batch:
        """Allocate a batch, which :meth:`_code` then fills."""
        rows = aligned((len(indices), self._atoms.shape[1]), coder.dtype)
        codes = aligned((len(indices), len(coder.unit_atoms)), coder.dtype)
        mask = None
        if observed is not None:
            mask = np.zeros(rows.shape, np.bool_)
            mask[:, : self._n_features] = observed[indices]
        return _Batch(indices, rows, codes, np.empty(len(indices)), mask)

    def _code(
        self, coder: Coder, read: Callable[[Array], Array], batch: _Batch, span: slice
    ) -> None:
        """Read and code the rows ``span`` of a batch (the sparse coding step)."""
        rows, codes, indices = batch.rows[span], batch.codes[span], batch.indices[span]
        rows[:, : self._n_features] = read(indices)
        rows[:, self._n_features :] = 0
        codes[:] = 0
        mask = None if batch.observed is None else batch.observed[span]
        gains = coder.solve(rows, codes, observed=mask).gains
        batch.objectives[span] = 0.5 * row_norms(rows) ** 2 - gains
        if mask is not None:
            rows[:] = np.where(mask, rows, codes[:, : len(coder.atoms)] @ coder.atoms)

    def _update_and_prepare(self, batch: _Batch, coder: Coder, row_groups: Array | None) -> Coder:
        """Update the dictionary from a batch, and return a coder for the new atoms."""
        self._update(batch, coder, row_groups)
        return self._coder(masked=coder.gram is None)

    def _update(self, batch: _Batch, coder: Coder, row_groups: Array | None) -> None:
        """Add a batch to the statistics, update the atoms, and replace the useless ones."""
        self._steps += 1
        self.history.append(float(batch.objectives.mean()))
        batch.codes[:, self._fresh] = 0  # These codes were for atoms that have been replaced.
        use_counts = self._statistics.add(batch.codes, batch.rows, self._share_to_keep(batch))
        self._statistics.sweep(self._atoms, positive=self.positive_atoms)
        self._idle_rows = np.where(use_counts > 0, 0, self._idle_rows + len(batch.rows))
        self._idle_rows[self._fresh] = 0  # This batch was coded before the new atoms existed.
        self._age_rows += len(batch.rows)
        self._replace(self._useless_atoms(coder), batch, row_groups)

    def _share_to_keep(self, batch: _Batch) -> float:
        """Return the weight that the earlier statistics keep when this batch is added.

        Missing entries were filled in from earlier atoms, so they pull the dictionary back towards
        those atoms. Batches with missing entries are therefore forgotten faster.
        """
        keep: float = (1 - 1 / self._steps) ** self.forgetting
        if batch.observed is None:
            return keep
        missing_share = 1 - float(batch.observed[:, : self._n_features].mean())
        speedup = float(np.interp(missing_share, [0, _MASK_MISSING_SHARE], [1, _MASK_SPEEDUP]))
        min_keep = 1 - len(batch.rows) / (_MASK_ROWS_PER_ATOM * len(self._atoms))
        return min(keep, max(float(keep**speedup), min_keep))

    def _useless_atoms(self, coder: Coder) -> Array:
        """Return the indices of dead atoms, zero atoms, and the less used of two duplicates."""
        n_atoms = len(self._atoms)
        min_idle_rows = max(_IDLE_ROWS, _IDLE_ROWS_PER_ATOM * n_atoms)
        useless = self._idle_rows >= np.maximum(min_idle_rows, _IDLE_SHARE_OF_AGE * self._age_rows)
        useless |= coder.scales == 0
        if self._steps % _DUPLICATE_PERIOD == 1:
            gram = gram_of(coder.unit_atoms) if coder.gram is None else coder.gram
            later, earlier = _duplicate_pairs(gram[:n_atoms, :n_atoms], self.problem.positive)
            energy = self._statistics.A.diagonal()
            useless[np.where(energy[later] > energy[earlier], earlier, later)] = True
        return np.flatnonzero(useless)

    def _replace(self, useless: Array, batch: _Batch, row_groups: Array | None) -> None:
        """Replace the useless atoms by the rows of the batch that have the highest objectives."""
        if not len(useless):
            self._fresh = useless
            return
        available = batch.objectives > 0
        worst_first = np.argsort(-batch.objectives, kind="stable")
        replaced = []
        for atom in useless:
            candidates = available
            if row_groups is not None and self.atom_groups is not None:
                candidates = available & (row_groups[batch.indices] == self.atom_groups[atom])
            if candidates.any():
                row = worst_first[candidates[worst_first].argmax()]
                self._atoms[atom] = self._as_atoms(batch.rows[row])
                available[row] = False
                replaced.append(atom)
        self._fresh = np.array(replaced, np.intp)
        self._statistics.forget(self._fresh)
        self._idle_rows[self._fresh] = self._age_rows[self._fresh] = 0

    def _as_atoms(self, rows: Array) -> Array:
        """Scale rows to unit length, after clipping negative values if atoms must be positive."""
        return unit_rows(np.maximum(rows, 0) if self.positive_atoms else rows)


def _duplicate_pairs(gram: Array, positive_codes: bool) -> tuple[Array, Array]:
    """Return the higher and the lower index of each pair of nearly equal unit atoms.

    If codes may be negative, an atom and its negation also count as equal.
    """
    is_duplicate = (gram if positive_codes else abs(gram)) > _DUPLICATE_CORRELATION
    first, second = np.divmod(np.flatnonzero(is_duplicate), len(gram))
    return first[first > second], second[first > second]


def redundant_atoms(atoms: Array, positive_codes: bool) -> Array:
    """Return the indices of the atoms that are zero, or that repeat an earlier atom."""
    unit_atoms = unit_rows(atoms)
    redundant = row_norms(unit_atoms) == 0
    redundant[_duplicate_pairs(unit_atoms @ unit_atoms.T, positive_codes)[0]] = True
    return np.flatnonzero(redundant)


def draw_atoms(
    X: Any, count: int, rng: np.random.Generator, observed: Array | None = None
) -> Array:
    """Return ``count`` random rows of ``X``, scaled to unit length, as initial atoms.

    Random noise is used in place of zero rows, and for the remaining atoms if ``X`` has too few
    rows.
    """
    chosen = np.sort(rng.choice(X.shape[0], min(count, X.shape[0]), replace=False))
    atoms = np.zeros((count, X.shape[1]), float_type(X))
    atoms[: len(chosen)] = dense(read_rows(X, chosen, observed)[0])
    empty = ~atoms.any(axis=1)
    atoms[empty] = rng.standard_normal((int(empty.sum()), X.shape[1]))
    return unit_rows(atoms)


def learn_dictionary(
    X: Array,
    count: int,
    lasso: Lasso,
    schedule: Schedule,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Learner:
    """Learn ``count`` atoms for the float rows of ``X``, starting from random rows."""
    learner = Learner(draw_atoms(X, count, rng), lasso, schedule.forgetting)
    learner.learn(X.__getitem__, schedule.batches(len(X), rng), n_jobs)
    return learner
