"""Check that each SPAMS call in docs/engine.md gives the same result as its Sparsetone version.

    python benchmarks/porting.py

The exit status is 1 if any pair of results differs by more than its tolerance.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
import spams
from measuring import lasso_objectives, make_parser, print_table

import sparsetone as st
from sparsetone.arrays import dense, unit_rows

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from manual import porting_lines

N_SAMPLES = 1000
N_FEATURES = 32
N_OBSERVED_FEATURES = 24
N_ATOMS = 48
ALPHA = 0.5


class Comparison(NamedTuple):
    measure: str
    difference: float
    tolerance: float


def make_variables():
    """Return the variables that the manual's calls use. As in SPAMS, samples are columns."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_SAMPLES, N_FEATURES))
    atoms = unit_rows(rng.normal(size=(N_ATOMS, N_FEATURES)))
    is_observed = np.arange(N_FEATURES) < N_OBSERVED_FEATURES
    mask = rng.permuted(np.tile(is_observed, (N_SAMPLES, 1)), axis=1)
    initial_codes = st.encode(X, atoms, 0.6)
    return {
        "X": X.T,
        "D": atoms.T,
        "B": mask.T,
        "Z": scipy.sparse.csc_matrix(initial_codes.T),
        "w": rng.uniform(0.5, 2, N_ATOMS),  # The weight of each atom's penalty
        "n": N_SAMPLES,
        "m": N_ATOMS,
        "k": 6,  # The number of non-zero codes for OMP
        "a": ALPHA,
        "b": 0.1,  # The L2 penalty
        "t": 5.0,  # The bound on the L1 norm
        "eps": 12.0,  # The bound on the squared error
        "np": np,
        "st": st,
        "spams": spams,
    }


def dictionary_objective(variables, D):
    """Return the total objective of the non-negative lasso on X, with the dictionary D."""
    X = variables["X"].T
    codes = st.encode(X, D.T, ALPHA, positive=True)
    return lasso_objectives(X, D.T, codes, ALPHA).sum()


def squared_error(variables, codes, *, masked):
    """Return the total squared error of the codes. If masked, only observed entries count."""
    residual = variables["X"] - variables["D"] @ codes
    if masked:
        residual = residual * variables["B"]
    return np.square(residual).sum()


def compare(spams_call, sparsetone_call, variables):
    """Run both calls, and return the Comparison of their results.

    The two libraries use different algorithms for learning and for OMP, so there the quality of
    the results is compared. The results of the lasso must be nearly equal.
    """
    expected = dense(eval(spams_call, variables))
    actual = eval(sparsetone_call, variables)
    if "trainDL" in spams_call:
        ratio = dictionary_objective(variables, actual) / dictionary_objective(variables, expected)
        return Comparison("objective, relative excess", ratio - 1, tolerance=0.01)
    if "omp" in spams_call:
        masked = "Mask" in spams_call
        error = squared_error(variables, actual, masked=masked)
        spams_error = squared_error(variables, expected, masked=masked)
        return Comparison("error, relative excess", error / spams_error - 1, tolerance=0.1)
    return Comparison("largest difference", np.abs(actual - expected).max(), tolerance=1e-4)


def main():
    make_parser(__doc__).parse_args()
    variables = make_variables()
    rows = []
    exit_status = 0
    for spams_call, sparsetone_call in porting_lines("SPAMS"):
        measure, difference, tolerance = compare(spams_call, sparsetone_call, variables)
        if difference < tolerance:
            verdict = "ok"
        else:
            verdict = "WRONG"
            exit_status = 1
        rows.append([f"`{spams_call}`", measure, f"{difference:.1e}", verdict])
    print_table(["line", "compared by", "difference", ""], rows)
    sys.exit(exit_status)


if __name__ == "__main__":
    main()
