"""Online dictionary learning (Mairal et al. 2009; thesis eq. 14 to 17), unchecked.

Coding a batch and updating the dictionary from the batch before it cost about the same, so the
two run side by side. The codes are thus always one update old, on one thread as on many.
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

_LOOSE_TOL = 0.2  # Exact codes cost four times as much, and teach little more.
_CHUNK_ROWS = 256
_TWIN_CORRELATION = 0.999
_TWIN_PERIOD = 8  # Duplicate atoms are looked for in the first batch, and then this often.
# An atom is dead when it has been unused for as many rows as the largest of these three limits.
_IDLE_ROWS = 512
_IDLE_ROWS_PER_ATOM = 4
_IDLE_SHARE_OF_AGE = 0.25
# With a mask, forgetting is up to this many times faster. It is fastest from this share of missing
# entries up, and it never leaves fewer than this many rows for each atom.
_MASK_SPEEDUP = 8
_MASK_MISSING_SHARE = 0.2
_MASK_ROWS_PER_ATOM = 8


@dataclass(frozen=True)
class Schedule:
    """How long to learn. Batch ``t`` shrinks the past by ``(1 - 1/t) ** forgetting``."""

    max_iter: int = 80
    batch_size: int = 512
    forgetting: float = 5.0

    def batches(self, n_rows: int, rng: np.random.Generator) -> Iterator[Array]:
        """Row numbers for each batch, from shuffled passes. Sorting them suits memory maps."""
        size, order = min(self.batch_size, n_rows), np.empty(0, np.intp)
        for done in range(self.max_iter):
            if len(order) < size:
                wanted = min(n_rows, size * (self.max_iter - done))
                order = np.concatenate([order, rng.choice(n_rows, wanted, replace=False)])
            yield np.sort(order[:size])
            order = order[size:]


class _Coded(NamedTuple):
    indices: Array
    rows: Array
    codes: Array
    objectives: Array
    observed: Array | None


class Learner:
    """A dictionary in training, with all that is needed to go on later.

    If ``atom_groups`` is given, a dead atom is replaced only by a row of its own group.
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
        self._fresh = np.empty(0, np.intp)

    def configure(self, problem: Problem, forgetting: float, positive_atoms: bool) -> None:
        """Set what later batches are learned with."""
        self.problem = replace(problem, tol=_LOOSE_TOL) if isinstance(problem, Lasso) else problem
        self.forgetting = forgetting
        self.positive_atoms = positive_atoms

    @property
    def atoms(self) -> Array:
        """A copy of the dictionary as it stands."""
        return self._atoms[:, : self._n_features].copy()

    def seed(self, codes: Array, rows: Array, steps: int) -> None:
        """Start from the statistics of known codes, as if ``steps`` batches had gone before."""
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
        """Learn from batches of row numbers, which ``read`` turns into rows.

        Entries that are not ``observed`` must be read as zeros. Each batch has them filled in from
        its own codes, as in expectation-maximisation.
        """
        with Threads(n_jobs) as threads:
            coder, waiting = self._coder(observed is not None), None
            for indices in batches:
                batch = self._empty_batch(indices, coder, observed)
                jobs: list[Callable[[], Any]] = [
                    partial(self._code, coder, read, batch, span)
                    for span in spans(len(indices), _CHUNK_ROWS)
                ]
                if waiting is None:
                    list(threads.stream(operator.call, jobs))
                else:
                    jobs.insert(0, partial(self._update_and_prepare, waiting, coder, row_groups))
                    coder, *_ = threads.stream(operator.call, jobs)
                waiting = batch
            if waiting is not None:
                self._update(waiting, coder, row_groups)
        self._fresh = self._fresh[:0]

    def _coder(self, masked: bool) -> Coder:
        return Coder(self._atoms.copy(), self.problem, self._atoms.dtype, masked)

    def _empty_batch(self, indices: Array, coder: Coder, observed: Array | None) -> _Coded:
        rows = aligned((len(indices), self._atoms.shape[1]), coder.dtype)
        codes = aligned((len(indices), len(coder.unit)), coder.dtype)
        seen = None
        if observed is not None:
            seen = np.zeros(rows.shape, np.bool_)
            seen[:, : self._n_features] = observed[indices]
        return _Coded(indices, rows, codes, np.empty(len(indices)), seen)

    def _code(
        self, coder: Coder, read: Callable[[Array], Array], batch: _Coded, span: slice
    ) -> None:
        rows, codes, indices = batch.rows[span], batch.codes[span], batch.indices[span]
        rows[:, : self._n_features], rows[:, self._n_features :] = read(indices), 0
        codes[:] = 0
        seen = None if batch.observed is None else batch.observed[span]
        gains = coder.solve(rows, codes, observed=seen).gains
        batch.objectives[span] = 0.5 * row_norms(rows) ** 2 - gains
        if seen is not None:
            rows[:] = np.where(seen, rows, codes[:, : len(coder.atoms)] @ coder.atoms)

    def _update_and_prepare(self, batch: _Coded, coder: Coder, row_groups: Array | None) -> Coder:
        self._update(batch, coder, row_groups)
        return self._coder(coder.gram is None)

    def _update(self, batch: _Coded, coder: Coder, row_groups: Array | None) -> None:
        self._steps += 1
        self.history.append(float(batch.objectives.mean()))
        batch.codes[:, self._fresh] = 0  # These codes were for atoms that have been replaced.
        uses = self._statistics.add(batch.codes, batch.rows, self._share_to_keep(batch))
        self._statistics.sweep(self._atoms, positive=self.positive_atoms)
        self._idle_rows = np.where(uses > 0, 0, self._idle_rows + len(batch.rows))
        self._idle_rows[self._fresh] = 0  # This batch was coded before they existed.
        self._age_rows += len(batch.rows)
        self._replace(self._useless_atoms(coder), batch, row_groups)

    def _share_to_keep(self, batch: _Coded) -> float:
        """The weight that the statistics of earlier batches keep when this batch is added.

        Gaps were filled in from earlier atoms, so they pull the dictionary back to those atoms.
        Batches with gaps are therefore forgotten faster.
        """
        keep: float = (1 - 1 / self._steps) ** self.forgetting
        if batch.observed is None:
            return keep
        missing = 1 - float(batch.observed[:, : self._n_features].mean())
        speedup = float(np.interp(missing, [0, _MASK_MISSING_SHARE], [1, _MASK_SPEEDUP]))
        least = 1 - len(batch.rows) / (_MASK_ROWS_PER_ATOM * len(self._atoms))
        return min(keep, max(float(keep**speedup), least))

    def _useless_atoms(self, coder: Coder) -> Array:
        """Atoms that are dead or zero, and the less used one of each pair of duplicates."""
        count = len(self._atoms)
        least = max(_IDLE_ROWS, _IDLE_ROWS_PER_ATOM * count)
        useless = self._idle_rows >= np.maximum(least, _IDLE_SHARE_OF_AGE * self._age_rows)
        useless |= coder.scales == 0
        if self._steps % _TWIN_PERIOD == 1:
            gram = (gram_of(coder.unit) if coder.gram is None else coder.gram)[:count, :count]
            later, earlier = _duplicate_pairs(gram, self.problem.positive)
            energy = self._statistics.A.diagonal()
            useless[np.where(energy[later] > energy[earlier], earlier, later)] = True
        return np.flatnonzero(useless)

    def _replace(self, useless: Array, batch: _Coded, row_groups: Array | None) -> None:
        """Put the rows that the dictionary serves worst in the place of useless atoms."""
        if not len(useless):
            self._fresh = useless
            return
        free = batch.objectives > 0
        worst_first = np.argsort(-batch.objectives, kind="stable")
        replaced = []
        for atom in useless:
            fitting = free
            if row_groups is not None and self.atom_groups is not None:
                fitting = free & (row_groups[batch.indices] == self.atom_groups[atom])
            if fitting.any():
                row = worst_first[fitting[worst_first].argmax()]
                self._atoms[atom], free[row] = self._as_atoms(batch.rows[row]), False
                replaced.append(atom)
        self._fresh = np.array(replaced, np.intp)
        self._statistics.forget(self._fresh)
        self._idle_rows[self._fresh] = self._age_rows[self._fresh] = 0

    def _as_atoms(self, rows: Array) -> Array:
        return unit_rows(np.maximum(rows, 0) if self.positive_atoms else rows)


def _duplicate_pairs(gram: Array, positive_codes: bool) -> tuple[Array, Array]:
    """The later and the earlier atom of each pair of unit atoms that are nearly the same."""
    alike = (gram if positive_codes else abs(gram)) > _TWIN_CORRELATION
    first, second = np.divmod(np.flatnonzero(alike), len(gram))
    return first[first > second], second[first > second]


def redundant_atoms(atoms: Array, positive_codes: bool) -> Array:
    """The indices of the atoms that are zero, or that repeat an earlier atom."""
    unit = unit_rows(atoms)
    redundant = row_norms(unit) == 0
    redundant[_duplicate_pairs(unit @ unit.T, positive_codes)[0]] = True
    return np.flatnonzero(redundant)


def draw_atoms(
    X: Any, count: int, rng: np.random.Generator, observed: Array | None = None
) -> Array:
    """Random rows as starting atoms. Noise stands in for zero rows and for those that X lacks."""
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
    """Learn ``count`` atoms for the float rows of ``X``, starting from random ones."""
    learner = Learner(draw_atoms(X, count, rng), lasso, schedule.forgetting)
    learner.learn(X.__getitem__, schedule.batches(len(X), rng), n_jobs)
    return learner
