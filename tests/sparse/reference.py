"""The lasso kernel's method in plain NumPy: an explanation of it, and an oracle for it."""

import numpy as np


def violations(residual, codes, penalties, positive):
    """How far each residual correlation lies outside the interval that optimality allows it."""
    floor = np.full(len(codes), -np.inf) if positive else -penalties
    upper, lower = np.where(codes < 0, floor, penalties), np.where(codes > 0, penalties, floor)
    return np.maximum(residual - upper, lower - residual)


def lasso(x, atoms, alpha, l2=0.0, positive=False):
    """Minimise ``0.5 * |x - z @ atoms|^2 + |alpha * z|_1 + 0.5 * l2 * |z|^2``."""
    gram, correlations = atoms @ atoms.T + l2 * np.eye(len(atoms)), atoms @ x
    penalties, codes = np.broadcast_to(alpha, len(atoms)), np.zeros(len(atoms))
    for _ in range(1000):
        # 1. Descent: give the most violating atom its best code, a few times over.
        for _ in range(3):
            residual = correlations - gram @ codes
            violation = violations(residual, codes, penalties, positive)
            atom = violation.argmax()
            if violation[atom] < 1e-11:
                return codes
            unpenalised = gram[atom, atom] * codes[atom] + residual[atom]
            clipped = np.clip(
                unpenalised, -np.inf if positive else -penalties[atom], penalties[atom]
            )
            codes[atom] = (unpenalised - clipped) / gram[atom, atom]

        # 2. Newton: with their signs fixed, the active atoms' objective is a quadratic.
        while len(active := np.flatnonzero(codes)):
            slopes = (correlations - gram @ codes - penalties * np.sign(codes))[active]
            step = np.linalg.solve(gram[active][:, active] + 1e-13 * np.eye(len(active)), slopes)
            overshoots = -step / codes[active]
            codes[active] += step / max(overshoots.max(), 1)
            if overshoots.max() < 1:
                break
            codes[active[overshoots.argmax()]] = 0  # It would change sign, so it leaves.
    raise AssertionError("the reference did not converge")


def omp(x, atoms, n_nonzero=np.inf, max_error=-1):
    """Add the atom that is most correlated with the residual, refit all codes, and repeat."""
    lengths = np.linalg.norm(atoms, axis=1)
    active, weights = [], np.zeros(0)
    while len(active) < n_nonzero:
        residual = x - weights @ atoms[active]
        if np.square(residual).sum() <= max_error:
            break
        active.append(np.argmax(np.abs(atoms @ residual) / lengths))
        weights = np.linalg.lstsq(atoms[active].T, x)[0]
    return np.bincount(np.array(active, int), weights, len(atoms))
