"""The lasso solver: greedy coordinate descent finds the atoms, and Newton steps solve on them.

For unit atoms with Gram matrix ``G``, and a row whose correlations with the atoms are ``c``, the
solver minimises

    0.5 * z @ G @ z - c @ z + sum(penalty * abs(z))

The optimality (KKT) conditions give each residual correlation ``r = c - G @ z`` an interval. For an
active atom, the interval is the single point ``penalty * sign(z)``. For any other atom, it is
``[-penalty, penalty]``. An atom's *violation* is the distance of ``r`` from the interval. Each
round has three steps:

1. Run coordinate descent on the atoms with the largest violations. Descent finds the active
   atoms quickly, but their codes converge slowly if the atoms are strongly correlated.
2. Solve exactly on the active atoms. Drop any atom whose code reaches zero during the step.
3. Recompute all residual correlations, to remove accumulated rounding errors, and check them.

Descent reads whole cache lines, whatever the vector width, so it chooses the same atoms on every
processor. This matters for *loose* codes, which come from descent alone with a large tolerance.
They depend on the order of the atoms, and some stored models use them.

``tests/sparse/reference.py`` has the same method in one page of NumPy.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse_gram
from sparsetone.sparse.kernels.bounds import Bound, exceeds_bound, first_level, next_level
from sparsetone.sparse.kernels.compiling import inline, kernel, runtime_int, unsigned
from sparsetone.sparse.kernels.masking import ensure_gram_row, mask_scale, select_row
from sparsetone.sparse.kernels.reductions import (
    finish_argmax,
    finish_rough_argmax,
    update_argmax,
    update_rough_argmax,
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
    assign_slot,
    objective_terms,
    recompute_residual,
    set_code,
    set_level,
    write_codes,
)


class LassoLimits(NamedTuple):
    """The conditions under which the lasso solver stops.

    ``tolerance`` and ``max_noise`` are multiplied by the penalty level (see :mod:`.bounds`). A row
    that exceeds ``max_noise`` or ``max_growth`` is left unsolved, for a more precise solver.
    """

    tolerance: float  # The largest violation to accept
    max_noise: float  # The largest rounding error of a residual correlation to accept
    rounding: float  # The relative rounding error of a residual correlation
    max_growth: float  # The largest ratio of the codes' L1 norm to the length that they explain
    max_revisits: float  # Descent stops after this many repeated updates for each listed atom.
    max_steps: int  # The most descent steps in one round
    max_rounds: int
    loose: bool  # Whether descent may finish a row without a Newton step


@kernel
def solve_rows(
    work: Workspace,
    limits: LassoLimits,
    bound: Bound | None,
    correlations: Array,
    warm: bool,
    codes: Array,
    gains: Array,
    solved: Array,
) -> None:
    """Solve the lasso for each row, given ``correlations`` of shape (n_rows, n_padded_atoms).

    The results are written to ``codes``, of shape (n_rows, n_atoms), and to ``gains`` and
    ``solved``, of shape (n_rows,). On entry, ``codes`` holds the starting codes if ``warm`` is
    True, and zeros otherwise. A gain is the objective of zero codes minus the objective of the
    result. The gain is NaN if rounding errors make the result unreliable.
    """
    for row in range(len(codes)):
        row_correlations = correlations[row]
        n_factored = runtime_int(0)
        n_listed = runtime_int(0)
        converged = False
        select_row(work.mask, row)
        for atom in range(codes.shape[1] if warm else 0):
            if codes[row, atom] != 0:
                scale = work.scales[atom] * mask_scale(work.mask, atom)
                if scale > 0:
                    ensure_gram_row(work.mask, work.gram, atom)
                    slot, n_listed = assign_slot(work, atom, n_listed)
                    work.codes[slot] = codes[row, atom] / scale
                codes[row, atom] = 0
        search = first_level(bound, work, row_correlations, row)
        while not search.finished:
            if row == 0 or warm or bound is not None or work.mask is not None:
                set_level(work, search.level, n_listed)
            converged, n_factored, n_listed = _solve_row(
                work, limits, search.level, row_correlations, n_factored, n_listed
            )
            if not converged:
                break
            search = next_level(bound, work, n_listed, row_correlations, row, search)
        error_reduction, penalty, l1_norm = objective_terms(work, n_listed, row_correlations)
        gain = 0.5 * error_reduction - penalty
        # Rounding errors grow with the codes, so any huge codes would pass the optimality check.
        if not l1_norm * l1_norm <= 2 * gain * limits.max_growth**2 < np.inf:
            converged, gain = False, np.nan
        if converged and search.level and exceeds_bound(bound, penalty / search.level):
            converged, gain = False, np.nan
        gains[row] = gain
        solved[row] = converged
        write_codes(work, n_listed, codes[row])
        if not converged:  # Clear the padding too, so that no overflow reaches the next row.
            work.codes[:] = 0


@inline
def _solve_row(
    work: Workspace,
    limits: LassoLimits,
    level: float,
    correlations: Array,
    n_factored: int,
    n_listed: int,
) -> tuple[bool, int, int]:
    """Run rounds of descent and Newton steps on one row, at one penalty level.

    ``n_listed`` atoms have a slot, and the first ``n_factored`` of them are in the Cholesky factor.
    Return whether the row converged, and the new values of ``n_factored`` and ``n_listed``.
    """
    tolerance = level * limits.tolerance
    for round_ in range(limits.max_rounds + 1):
        noise = limits.rounding * recompute_residual(work, n_listed, correlations)
        # A warm start probably has the right atoms already, so it begins with a Newton step.
        if round_ or not n_listed:
            atoms = _most_violating(work)
            violation = _violation(work, atoms[0], 0.0)
            threshold = max(tolerance, noise)
            if violation <= threshold or not np.isfinite(noise):
                reliable = np.isfinite(noise) and not noise > level * limits.max_noise
                return reliable, n_factored, n_listed
            if round_ == limits.max_rounds:
                break
            violation, n_listed = _descend(work, limits, atoms, threshold, n_listed)
            if limits.loose and violation <= tolerance:
                return True, n_factored, n_listed
        n_factored = n_listed = _newton(work, n_factored, n_listed)
    return False, n_factored, n_listed


@inline
def _violation(work: Workspace, atom: int, shift: float) -> float:
    """Return an atom's violation, with ``shift`` subtracted from its residual correlation."""
    index = unsigned(atom)
    residual: float = work.residual[index] - work.residual.dtype.type(shift)
    return max(residual - work.upper[index], work.lower[index] - residual)  # type: ignore[no-any-return]


@inline
def _violations(work: Workspace, residuals: Any, offset: int) -> Any:
    """Return the violations of the cache line of atoms that starts at ``offset``."""
    return maximum(
        residuals - load_line(work.upper, offset), load_line(work.lower, offset) - residuals
    )


@inline
def _most_violating(work: Workspace) -> tuple[int, int]:
    """Return the atom with the largest violation, and a second atom with a large one."""
    best = splat(load_line(work.residual, 0), 0)
    for offset in range(0, len(work.residual), lanes(best)):
        violations = _violations(work, load_line(work.residual, offset), offset)
        best = update_rough_argmax(best, violations, offset)
    return finish_rough_argmax(best)  # type: ignore[no-any-return]


@inline
def _descend(
    work: Workspace, limits: LassoLimits, atoms: tuple[int, int], threshold: float, n_listed: int
) -> tuple[float, int]:
    """Run greedy (Gauss-Southwell) coordinate descent, starting with the two given ``atoms``.

    Stop when no violation exceeds ``threshold``, or when descent keeps returning to the same atoms.
    Return the largest remaining violation, and the new number of listed atoms.
    """
    gram, residual = work.gram, work.residual
    atom, other = atoms
    violation = np.inf
    zero = gram.dtype.type(0)
    visits = n_listed  # Each listed atom counts as visited once, so visits - n_listed are revisits.
    for _ in range(limits.max_steps):
        # Each pass over the residual updates two atoms, because most of the time of a pass is
        # spent waiting for the arg-max.
        change, n_listed = _update_coordinate(work, atom, zero, n_listed)
        shift = change * gram[unsigned(atom), unsigned(other)]
        if _violation(work, other, shift) > threshold:
            other_change, n_listed = _update_coordinate(work, other, shift, n_listed)
        else:
            other, other_change = atom, zero
        atom_start, other_start = atom * gram.shape[1], other * gram.shape[1]
        best = splat(load_line(residual, 0), 0)
        for offset in range(0, len(residual), lanes(best)):
            updated = load_line(residual, offset) - change * load_line(gram, atom_start + offset)
            updated = updated - other_change * load_line(gram, other_start + offset)
            store(residual, offset, updated)
            best = update_rough_argmax(best, _violations(work, updated, offset), offset)
        atom, other = finish_rough_argmax(best)
        violation = _violation(work, atom, 0.0)
        visits = visits + 2
        if violation <= threshold or visits - n_listed > limits.max_revisits * (n_listed + 6):
            break
    return violation, n_listed


@inline
def _update_coordinate(
    work: Workspace, atom: int, shift: float, n_listed: int
) -> tuple[float, int]:
    """Update one atom's code by soft thresholding, with all other codes fixed.

    Return the change in the code, and the new number of listed atoms.
    """
    ensure_gram_row(work.mask, work.gram, atom)
    slot, n_listed = assign_slot(work, atom, n_listed)
    old = work.codes[unsigned(slot)]
    index = unsigned(atom)
    unpenalised = old + (work.residual[index] - shift)
    clipped = min(max(unpenalised, work.inactive_lower[index]), work.inactive_upper[index])
    new = unpenalised - clipped
    set_code(work, atom, slot, new)
    return new - old, n_listed


@inline
def _newton(work: Workspace, size: int, n_listed: int) -> int:
    """Minimise over the listed atoms with their signs fixed, and return how many stay active.

    If a code would change sign, the step stops where that code is zero, the atom is removed, and
    the step continues on the other atoms.
    """
    factor, codes, direction = work.factor, work.codes, work.direction
    n_factored = size
    atoms = factor.atoms
    n_lanes = lanes(codes)
    # Drop the new atoms whose codes are zero again, and close the gaps between the slots.
    for slot in range(n_factored, n_listed):
        from_slot, to_slot = unsigned(slot), unsigned(size)
        atom, code = atoms[from_slot], codes[from_slot]
        codes[from_slot] = 0
        atoms[to_slot], codes[to_slot], work.slots[atom] = atom, code, size if code != 0 else -1
        size += code != 0
    if size > n_factored:
        inverse_gram.extend(factor, n_factored, size, work.gram)
    for slot in range(size):
        work.rhs[slot] = work.residual[atoms[slot]] - work.upper[atoms[slot]]
    inverse_gram.solve(factor, size, work.rhs, direction)

    while True:
        overshoot, blocking_slot = _first_zero_crossing(work, size)
        if overshoot < 1:
            for offset in range(0, size, n_lanes):
                store(codes, offset, load(codes, offset) + load(direction, offset))
            return size
        for offset in range(0, size, n_lanes):
            old = load(codes, offset)
            partial_step = load(direction, offset) * (1 / overshoot)
            store(codes, offset, where((old + partial_step) / old > 0, old + partial_step, 0))
            store(direction, offset, load(direction, offset) - partial_step)
        set_code(work, runtime_int(atoms[blocking_slot]), blocking_slot, codes.dtype.type(0))
        work.slots[atoms[blocking_slot]] = -1
        inverse_gram.remove(factor, size, blocking_slot, direction)
        size -= 1
        for slot in range(blocking_slot, size):
            codes[unsigned(slot)] = codes[unsigned(slot + 1)]
            work.slots[atoms[unsigned(slot)]] = slot
        codes[size] = 0


@inline
def _first_zero_crossing(work: Workspace, size: int) -> tuple[float, int]:
    """Find the code that reaches zero first along the Newton step (the ratio test).

    Return the length of the full step divided by the distance to that zero, and the code's slot.
    """
    best = positions = splat(work.codes, 0)
    for offset in range(0, size, lanes(work.codes)):
        codes = load(work.codes, offset)
        ratios = where(codes == 0, np.inf, (0 - load(work.direction, offset)) / codes)
        ratios = where(first_lanes(codes, size - offset), ratios, 0)
        best, positions = update_argmax(best, positions, ratios, offset)
    return finish_argmax(best, positions)
