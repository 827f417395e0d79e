"""Orthogonal matching pursuit: add the best atom, refit all of them, and repeat."""

from sparsetone.arrays import Array
from sparsetone.sparse.kernels import factor as inverse
from sparsetone.sparse.kernels.compiling import kernel, variable
from sparsetone.sparse.kernels.factor import Factor
from sparsetone.sparse.kernels.lasso import Workspace, refresh

_NEGLIGIBLE = 1e-12


@kernel
def pursue_rows(
    work: Workspace, factor: Factor, limit: int, correlations: Array, scales: Array, codes: Array
) -> None:
    """Write at most ``limit`` codes for each row, times ``scales``, into zeroed ``codes``."""
    atoms = factor.atoms
    for row in range(len(codes)):
        size = variable(0)
        while size < limit:
            norm = refresh(work, atoms, size, correlations, row)
            best, largest = -1, _NEGLIGIBLE * norm
            for atom in range(codes.shape[1]):
                if abs(work.residual[atom]) > largest:
                    best, largest = atom, abs(work.residual[atom])
            if best < 0:
                break
            atoms[size] = best
            if inverse.extend(factor, size, size + 1, work.gram) < _NEGLIGIBLE:
                break
            size += 1
            for slot in range(size):
                work.values[slot] = work.residual[atoms[slot]]
            inverse.solve(factor, size, work.values, variable(0), work.direction)
            for slot in range(size):
                work.code[atoms[slot]] += work.direction[slot]
        for atom in atoms[:size]:
            codes[row, atom] = work.code[atom] * scales[atom]
            work.code[atom] = 0
