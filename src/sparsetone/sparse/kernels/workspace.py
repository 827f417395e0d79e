"""One thread's state for the current row: the active atoms, their codes, and the residual."""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, runtime_int, unsigned
from sparsetone.sparse.kernels.factor import Factor, make_factor
from sparsetone.sparse.kernels.masking import Mask, mask_scale
from sparsetone.sparse.kernels.padding import aligned
from sparsetone.sparse.kernels.reductions import total
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import TILE, lanes, load, splat


class Workspace(NamedTuple):
    """The arrays that the lasso and OMP kernels reuse from row to row.

    An atom is *listed* when it has a *slot*: a position in ``factor.atoms``. Between rows, no atom
    is listed. The intervals are those of the optimality conditions (see :mod:`.lasso`).
    """

    factor: Factor
    gram: Array  # (n_padded_atoms, n_padded_atoms): the Gram matrix of the unit atoms
    scales: Array  # (n_atoms,): converts a unit atom's code to the original atom's code
    negative_barrier: float  # Infinity if negative codes are forbidden, and otherwise zero

    # Indexed by atom, with shape (n_padded_atoms,):
    penalties: Array  # The penalty of the unit atom, at level one
    inactive_upper: Array  # The ends of the atom's interval when its code is zero
    inactive_lower: Array
    upper: Array  # The ends of the atom's interval for its current code
    lower: Array
    residual: Array  # The correlation of the atom with the row's residual
    slots: Array  # The atom's slot, or -1 if the atom is not listed

    # Indexed by slot:
    codes: Array
    rhs: Array  # The right-hand side of the Newton system
    direction: Array  # The solution of the Newton system

    mask: Mask | None = None


def make_workspace(gram: Array, scales: Array, penalties: Array, positive: bool) -> Workspace:
    """Return a workspace for a Gram matrix that is padded with zero atoms.

    The zero atoms never become active. Arrays that are indexed by slot have one extra vector at the
    end, and ``codes`` holds zeros after the listed atoms.
    """
    width = gram.shape[1]
    unit_penalties, inactive_upper, inactive_lower, upper, lower, residual = aligned(
        (6, width), gram.dtype, fill=0
    )
    unit_penalties[: len(penalties)] = penalties
    codes, rhs, direction = aligned((3, width + TILE), gram.dtype, fill=0)
    return Workspace(
        factor=make_factor(len(scales), gram.dtype),
        gram=gram,
        scales=scales,
        negative_barrier=np.inf if positive else 0.0,
        penalties=unit_penalties,
        inactive_upper=inactive_upper,
        inactive_lower=inactive_lower,
        upper=upper,
        lower=lower,
        residual=residual,
        slots=np.full(width, -1, np.int32),
        codes=codes,
        rhs=rhs,
        direction=direction,
    )


@inline
def set_level(work: Workspace, level: float, n_listed: int) -> None:
    """Set every atom's interval for a penalty of ``level`` times ``work.penalties``."""
    for atom in range(len(work.penalties)):
        inactive_upper = level * work.penalties[atom] * mask_scale(work.mask, atom)
        work.inactive_upper[atom] = work.upper[atom] = inactive_upper
        work.inactive_lower[atom] = work.lower[atom] = -inactive_upper - work.negative_barrier
    for slot in range(n_listed):
        set_code(work, runtime_int(work.factor.atoms[slot]), slot, work.codes[slot])


@inline
def assign_slot(work: Workspace, atom: int, n_listed: int) -> tuple[int, int]:
    """Give an atom a slot if it has none. Return the slot and the new number of listed atoms."""
    is_new = work.slots[unsigned(atom)] < 0
    slot = n_listed if is_new else work.slots[unsigned(atom)]
    work.factor.atoms[unsigned(slot)], work.slots[unsigned(atom)] = atom, slot
    return slot, n_listed + is_new


@inline
def set_code(work: Workspace, atom: int, slot: int, value: float) -> None:
    """Set an atom's code, and the interval that belongs to the code's sign."""
    index = unsigned(atom)
    inactive_upper, inactive_lower = work.inactive_upper[index], work.inactive_lower[index]
    work.codes[unsigned(slot)] = value
    work.upper[index] = inactive_lower if value < 0 else inactive_upper
    work.lower[index] = inactive_upper if value > 0 else inactive_lower


@inline
def recompute_residual(work: Workspace, n_listed: int, correlations: Array) -> float:
    """Recompute all residual correlations from the codes.

    Return the total magnitude of the terms in one such sum, which bounds the sum's rounding error.
    """
    atoms = work.factor.atoms
    magnitudes = splat(work.codes, 0)
    subtract_rows(
        work.residual, correlations, 1.0, work.gram, atoms, work.codes, n_listed, n_listed % 2 == 1
    )
    for offset in range(0, n_listed, lanes(work.codes)):
        magnitudes = magnitudes + abs(load(work.codes, offset))
    return float(total(magnitudes) + abs(correlations[atoms[0]])) if n_listed else 0.0


@inline
def objective_terms(
    work: Workspace, n_listed: int, correlations: Array
) -> tuple[float, float, float]:
    """Return the reduction in squared error, the penalty, and the unit-atom codes' L1 norm."""
    error_reduction = penalty = l1_norm = 0.0
    for slot in range(n_listed):
        atom, code = work.factor.atoms[slot], float(work.codes[slot])
        error_reduction += code * (correlations[atom] + work.residual[atom])
        penalty += abs(code) * work.inactive_upper[atom]
        l1_norm += abs(code)
    return error_reduction, penalty, l1_norm


@inline
def write_codes(work: Workspace, n_listed: int, codes: Array) -> None:
    """Write the codes for the original atoms to ``codes``, and free all slots.

    ``codes`` has an entry for each atom, and must hold zeros.
    """
    for slot in range(n_listed):
        atom = work.factor.atoms[slot]
        code = work.codes[slot] * work.scales[atom]
        codes[atom] = code * mask_scale(work.mask, runtime_int(atom))
        work.upper[atom], work.lower[atom] = work.inactive_upper[atom], work.inactive_lower[atom]
        work.slots[atom] = -1
        work.codes[slot] = 0
