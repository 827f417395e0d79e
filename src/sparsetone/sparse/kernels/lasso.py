"""The lasso kernel: greedy descent finds the atoms, and Newton steps make their codes exact.

For unit atoms with Gram matrix ``G`` and a row's correlations ``c``, it minimises

    0.5 * z @ G @ z - c @ z + sum(penalty * abs(z))

The optimum is where each residual correlation ``r = c - G @ z`` lies in its interval: the point
``penalty * sign(z)`` for an active atom, and ``[-penalty, penalty]`` for the others. How far one
lies outside is its *violation*. Each round lowers the objective in three steps:

1. Descend on the most violating atoms, again and again. This is quick to find the active atoms,
   but crawls toward their values when they are coherent.
2. Solve exactly on the active atoms, dropping any whose code reaches zero on the way.
3. Recompute every residual correlation, which clears accumulated rounding, and check them all.

Descent reads whole cache lines, so it chooses the same atoms on every processor. This matters
because loose codes depend on that choice, and some stored models use loose codes.

``tests/sparse/reference.py`` is the same method in a page of NumPy.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse
from sparsetone.sparse.kernels.bounds import Bound, first_level, is_breached, next_level
from sparsetone.sparse.kernels.compiling import inline, kernel, unsigned, variable
from sparsetone.sparse.kernels.masking import need_gram_row, rescale, turn_to
from sparsetone.sparse.kernels.reductions import (
    keep_large,
    keep_largest,
    large_places,
    largest_place,
)
from sparsetone.sparse.kernels.simd import (
    first_lanes,
    lanes,
    load,
    load_line,
    maximum,
    splat,
    store,
    where,
)
from sparsetone.sparse.kernels.workspace import (
    Workspace,
    enlist,
    explained,
    hand_over,
    refresh,
    set_code,
    set_level,
)


class Effort(NamedTuple):
    """When to stop. The first two are for level one, and scale with it."""

    tolerance: float  # The violation to accept
    max_noise: float  # With more rounding than this, a row needs a wider float type
    rounding: float  # The violation that rounding can cause, for each unit of a residual's terms
    max_growth: float  # A row also needs one if its codes are this many times what they explain
    revisits: float  # Descent crawls once it has come back this often for each listed atom
    max_steps: int  # Of descent, in each round
    max_rounds: int
    loose: bool  # Whether descent alone may finish a row


@kernel
def solve_rows(
    work: Workspace,
    effort: Effort,
    bound: Bound | None,
    correlations: Array,
    warm: bool,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Write each row's codes into ``codes``, which hold zeros, or the start if ``warm``.

    ``gains`` gets how far each row's objective is below that of a zero code, or NaN if rounding
    hides that.
    """
    for row in range(len(codes)):
        own, size, count, done = correlations[row], variable(0), variable(0), False
        turn_to(work.mask, row)
        for atom in range(codes.shape[1] if warm else 0):
            if codes[row, atom] != 0:
                scale = work.scales[atom] * rescale(work.mask, atom)
                if scale > 0:
                    need_gram_row(work.mask, work.gram, atom)
                    slot, count = enlist(work, atom, count)
                    work.codes[slot] = codes[row, atom] / scale
                codes[row, atom] = 0
        search = first_level(bound, work, own, row)
        while not search.over:
            if row == 0 or warm or bound is not None or work.mask is not None:
                set_level(work, search.level, count)
            done, size, count = _solve_row(work, effort, search.level, own, size, count)
            if not done:
                break
            search = next_level(bound, work, count, own, row, search)
        fall, penalty, norm = explained(work, count, own)
        gain = 0.5 * fall - penalty
        # Rounding grows with the codes, until huge ones would seem optimal whatever they are.
        if not norm * norm <= 2 * gain * effort.max_growth**2 < np.inf:
            done, gain = False, np.nan
        if done and search.level and is_breached(bound, penalty / search.level):
            done, gain = False, np.nan
        gains[row], solved[row] = gain, done
        hand_over(work, count, codes[row])
        if not done:  # An overflow must not reach the next row through the padding.
            work.codes[:] = 0


@inline
def _solve_row(
    work: Workspace, effort: Effort, level: float, correlations: Array, size: int, count: int
) -> tuple[bool, int, int]:
    """The factor lists ``count`` atoms, of which the first ``size`` are in its root."""
    tolerance = level * effort.tolerance
    for round_ in range(effort.max_rounds + 1):
        noise = effort.rounding * refresh(work, count, correlations)
        if round_ or not count:  # A warm start's atoms are likely to be the right ones.
            atoms = _most_violating(work)
            violation, enough = _violation(work, atoms[0], 0.0), max(tolerance, noise)
            if violation <= enough or not np.isfinite(noise):
                return np.isfinite(noise) and not noise > level * effort.max_noise, size, count
            if round_ == effort.max_rounds:
                break
            violation, count = _descend(work, effort, atoms, enough, count)
            if effort.loose and violation <= tolerance:
                return True, size, count
        size = count = _newton(work, size, count)
    return False, size, count


@inline
def _violation(work: Workspace, atom: int, shift: float) -> float:
    """An atom's violation once ``shift`` is taken from its residual correlation."""
    index = unsigned(atom)
    residual: float = work.residual[index] - work.residual.dtype.type(shift)
    return max(residual - work.upper[index], work.lower[index] - residual)  # type: ignore[no-any-return]


@inline
def _violations(work: Workspace, residuals: Any, at: int) -> Any:
    return maximum(residuals - load_line(work.upper, at), load_line(work.lower, at) - residuals)


@inline
def _most_violating(work: Workspace) -> tuple[int, int]:
    best = splat(load_line(work.residual, 0), 0)
    for at in range(0, len(work.residual), lanes(best)):
        best = keep_large(best, _violations(work, load_line(work.residual, at), at), at)
    return large_places(best)  # type: ignore[no-any-return]


@inline
def _descend(
    work: Workspace, effort: Effort, atoms: tuple[int, int], stop: float, count: int
) -> tuple[float, int]:
    """Step until no violation exceeds ``stop``, or descent crawls. Return the largest one left."""
    gram, residual, (atom, other) = work.gram, work.residual, atoms
    violation, none, revisits = np.inf, gram.dtype.type(0), count
    for _ in range(effort.max_steps):
        # Two atoms share each pass, whose cost is largely the wait for the arg-max.
        change, count = _step(work, atom, none, count)
        shift = change * gram[unsigned(atom), unsigned(other)]
        if _violation(work, other, shift) > stop:
            other_change, count = _step(work, other, shift, count)
        else:
            other, other_change = atom, none
        first, second = atom * gram.shape[1], other * gram.shape[1]
        best = splat(load_line(residual, 0), 0)
        for at in range(0, len(residual), lanes(best)):
            moved = load_line(residual, at) - change * load_line(gram, first + at)
            moved = moved - other_change * load_line(gram, second + at)
            store(residual, at, moved)
            best = keep_large(best, _violations(work, moved, at), at)
        atom, other = large_places(best)
        violation, revisits = _violation(work, atom, 0.0), revisits + 2
        if violation <= stop or revisits - count > effort.revisits * (count + 6):
            break
    return violation, count


@inline
def _step(work: Workspace, atom: int, shift: float, count: int) -> tuple[float, int]:
    """Give one atom its best code with the others fixed. Return the change, and the new count."""
    need_gram_row(work.mask, work.gram, atom)
    slot, count = enlist(work, atom, count)
    old, index = work.codes[unsigned(slot)], unsigned(atom)
    free = old + (work.residual[index] - shift)
    new = free - min(max(free, work.floor[index]), work.ceiling[index])
    set_code(work, atom, slot, new)
    return new - old, count


@inline
def _newton(work: Workspace, size: int, count: int) -> int:
    """Minimise over the listed atoms with their signs fixed. Return how many stay active."""
    factor, codes, direction, factored = work.factor, work.codes, work.direction, size
    atoms, step = factor.atoms, lanes(codes)
    for slot in range(factored, count):  # New atoms that are back at zero need not be factored.
        listed, kept = unsigned(slot), unsigned(size)
        atom, code, codes[listed] = atoms[listed], codes[listed], 0
        atoms[kept], codes[kept], work.slots[atom] = atom, code, size if code != 0 else -1
        size += code != 0
    if size > factored:
        inverse.extend(factor, factored, size, work.gram)
    for slot in range(size):
        work.values[slot] = work.residual[atoms[slot]] - work.upper[atoms[slot]]
    inverse.solve(factor, size, work.values, direction)

    while True:
        overshoot, blocking = _first_to_vanish(work, size)
        if overshoot < 1:
            for at in range(0, size, step):
                store(codes, at, load(codes, at) + load(direction, at))
            return size
        for at in range(0, size, step):
            old, part = load(codes, at), load(direction, at) * (1 / overshoot)
            store(codes, at, where((old + part) / old > 0, old + part, 0))
            store(direction, at, load(direction, at) - part)
        set_code(work, variable(atoms[blocking]), blocking, codes.dtype.type(0))
        work.slots[atoms[blocking]] = -1
        inverse.remove(factor, size, blocking, direction)
        size -= 1
        for slot in range(blocking, size):
            codes[unsigned(slot)] = codes[unsigned(slot + 1)]
            work.slots[atoms[unsigned(slot)]] = slot
        codes[size] = 0


@inline
def _first_to_vanish(work: Workspace, size: int) -> tuple[float, int]:
    """How many times the Newton step is longer than the way to the first zero code; its slot."""
    best = places = splat(work.codes, 0)
    for at in range(0, size, lanes(work.codes)):
        codes = load(work.codes, at)
        ratios = where(codes == 0, np.inf, (0 - load(work.direction, at)) / codes)
        ratios = where(first_lanes(codes, size - at), ratios, 0)
        best, places = keep_largest(best, places, ratios, at)
    return largest_place(best, places)
