"""Run each line of the manual's table for users of SPAMS, on both sides, and compare.

python benchmarks/porting.py
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse
import spams
from measuring import make_parser, print_table

import sparsetone as st
from sparsetone.arrays import dense, unit_rows

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from manual import porting_lines


def main():
    make_parser(__doc__).parse_args()
    rng, n, m = np.random.default_rng(0), 1000, 48
    X, D = rng.normal(size=(n, 32)).T, unit_rows(rng.normal(size=(m, 32))).T
    B = rng.permuted(np.tile(np.arange(32) < 24, (n, 1)), axis=1).T
    Z, w = scipy.sparse.csc_matrix(st.encode(X.T, D.T, 0.6).T), rng.uniform(0.5, 2, m)
    given = {"X": X, "D": D, "B": B, "Z": Z, "w": w, "n": n, "m": m, "k": 6}
    given |= {"a": 0.5, "b": 0.1, "t": 5.0, "eps": 12.0, "np": np, "st": st, "spams": spams}

    def error(codes, seen):
        return np.square((X - D @ codes) * seen).sum()

    def objective(atoms):
        codes = st.encode(X.T, atoms.T, 0.5, positive=True)
        return 0.5 * np.square(X.T - codes @ atoms.T).sum() + 0.5 * codes.sum()

    rows = []
    for theirs, ours in porting_lines("SPAMS"):
        expected, found, seen = dense(eval(theirs, given)), eval(ours, given), "Mask" not in theirs
        if "trainDL" in theirs:
            row = "objective, relative excess", objective(found) / objective(expected) - 1, 0.01
        elif "omp" in theirs:
            row = (
                "error, relative excess",
                error(found, B | seen) / error(expected, B | seen) - 1,
                0.1,
            )
        else:
            row = "largest difference", np.abs(found - expected).max(), 1e-4
        rows.append([f"`{theirs}`", row[0], f"{row[1]:.1e}", "ok" if row[1] < row[2] else "WRONG"])
    print_table(["line", "compared by", "found", ""], rows)
    sys.exit(any(row[-1] != "ok" for row in rows))


if __name__ == "__main__":
    main()
