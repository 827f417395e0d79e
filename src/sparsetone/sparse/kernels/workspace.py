"""One thread's state for the row in hand: its active atoms, their codes, and the residual."""

from typing import NamedTuple

import numpy as np

from sparsetone.arrays import Array
from sparsetone.sparse.kernels.compiling import inline, unsigned, variable
from sparsetone.sparse.kernels.factor import Factor, make_factor
from sparsetone.sparse.kernels.masking import Mask, rescale
from sparsetone.sparse.kernels.padding import aligned
from sparsetone.sparse.kernels.reductions import total
from sparsetone.sparse.kernels.rows import subtract_rows
from sparsetone.sparse.kernels.simd import lanes, load, splat


class Workspace(NamedTuple):
    """The factor lists some atoms, each in a *slot*. Between rows it lists none."""

    factor: Factor
    gram: Array  # Of unit atoms
    scales: Array  # What turns a unit atom's code into the given atom's
    penalties: Array  # Of each unit atom, at level one
    barrier: float  # Infinite if no code may be negative, and else zero
    ceiling: Array  # The interval of each atom while it is inactive
    floor: Array
    upper: Array  # Its interval now
    lower: Array
    residual: Array
    slots: Array  # Of each atom; -1 if it is not listed
    codes: Array  # By slot, like the next two
    values: Array
    direction: Array
    mask: Mask | None = None


def make_workspace(gram: Array, scales: Array, penalties: Array, positive: bool) -> Workspace:
    """A workspace for a Gram matrix that is padded with zero atoms, which never become active.

    Arrays by slot have a vector to spare, and ``codes`` holds zeros after the listed atoms.
    """
    width = gram.shape[1]
    own, *intervals, residual = aligned((6, width), gram.dtype, fill=0)
    own[: len(penalties)] = penalties
    by_slot = aligned((3, width + 16), gram.dtype, fill=0)
    factor, slots = make_factor(len(scales), gram.dtype), np.full(width, -1, np.int32)
    barrier = np.inf if positive else 0.0
    return Workspace(factor, gram, scales, own, barrier, *intervals, residual, slots, *by_slot)  # type: ignore[call-arg]


@inline
def set_level(work: Workspace, level: float, count: int) -> None:
    """Make every atom's penalty ``level`` times its own."""
    for atom in range(len(work.penalties)):
        ceiling = level * work.penalties[atom] * rescale(work.mask, atom)
        work.ceiling[atom] = work.upper[atom] = ceiling
        work.floor[atom] = work.lower[atom] = -ceiling - work.barrier
    for slot in range(count):
        set_code(work, variable(work.factor.atoms[slot]), slot, work.codes[slot])


@inline
def enlist(work: Workspace, atom: int, count: int) -> tuple[int, int]:
    """List an atom unless it is listed. Return its slot and the new count."""
    new = work.slots[unsigned(atom)] < 0
    slot = count if new else work.slots[unsigned(atom)]
    work.factor.atoms[unsigned(slot)], work.slots[unsigned(atom)] = atom, slot
    return slot, count + new


@inline
def set_code(work: Workspace, atom: int, slot: int, value: float) -> None:
    index = unsigned(atom)
    ceiling, floor = work.ceiling[index], work.floor[index]
    work.codes[unsigned(slot)] = value
    work.upper[index] = floor if value < 0 else ceiling
    work.lower[index] = ceiling if value > 0 else floor


@inline
def refresh(work: Workspace, count: int, correlations: Array) -> float:
    """Compute the residual from scratch. Return its terms' size, which bounds its rounding."""
    atoms, sizes = work.factor.atoms, splat(work.codes, 0)
    subtract_rows(
        work.residual, correlations, 1.0, work.gram, atoms, work.codes, count, count % 2 == 1
    )
    for at in range(0, count, lanes(work.codes)):
        sizes = sizes + abs(load(work.codes, at))
    return float(total(sizes) + abs(correlations[atoms[0]])) if count else 0.0


@inline
def explained(work: Workspace, count: int, correlations: Array) -> tuple[float, float, float]:
    """How far the codes lower the squared error, their penalty, and their L1 norm on unit atoms."""
    fall = penalty = norm = 0.0
    for slot in range(count):
        atom, code = work.factor.atoms[slot], float(work.codes[slot])
        fall += code * (correlations[atom] + work.residual[atom])
        penalty += abs(code) * work.ceiling[atom]
        norm += abs(code)
    return fall, penalty, norm


@inline
def hand_over(work: Workspace, count: int, codes: Array) -> None:
    """Write the given atoms' codes into zeroed ``codes``, and unlist every atom."""
    for slot in range(count):
        atom = work.factor.atoms[slot]
        codes[atom] = work.codes[slot] * work.scales[atom] * rescale(work.mask, variable(atom))
        work.upper[atom], work.lower[atom] = work.ceiling[atom], work.floor[atom]
        work.slots[atom], work.codes[slot] = -1, 0
