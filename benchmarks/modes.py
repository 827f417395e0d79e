"""Time the solver's other modes against SPAMS, and learning with OMP against dictlearn's K-SVD.

    python benchmarks/modes.py DATA

DATA holds `gtzan`. The modes are OMP, bounds on the error or the L1 norm, masks, weighted
penalties, warm starts and sparse input. Everything runs on one thread.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dictlearn
import numpy as np
import scipy.sparse
import spams
from measuring import image_patches, parse_data_folder, print_table, processor, thesis_frames, timed
from threadpoolctl import threadpool_limits

import sparsetone as st
from sparsetone.arrays import dense, unit_rows

# Values of the `mode` argument of spams.lasso
SPAMS_L1_BOUND = 0
SPAMS_ERROR_BOUND = 1


class Mode(NamedTuple):
    """The options of ``st.encode`` for one mode, and a function that does the same with SPAMS."""

    options: dict
    run_spams: Callable


def make_modes(X, atoms, alpha):
    """Return each Mode by name. The bounds are the medians that the lasso reaches with alpha."""
    n_rows, n_features = X.shape
    rng = np.random.default_rng(0)
    codes = st.encode(X, atoms, alpha)
    max_error = float(np.median(np.square(X - codes @ atoms).sum(axis=1)))
    max_l1 = float(np.median(np.abs(codes).sum(axis=1)))
    atom_weights = rng.uniform(0.5, 2, len(atoms))
    weight_matrix = np.tile(atom_weights.astype(X.dtype), (n_rows, 1)).T
    half_of_features = np.arange(n_features) % 2 == 0
    mask = rng.permuted(np.tile(half_of_features, (n_rows, 1)), axis=1)
    initial_codes = st.encode(X, atoms, 1.1 * alpha)
    is_in_largest_tenth = np.abs(X) > np.quantile(np.abs(X), 0.9)
    sparse_rows = X * is_in_largest_tenth

    def call_spams(function, *arguments, rows=X, **options):
        """Prepare a call on one thread. SPAMS takes samples and atoms as columns."""
        return partial(function, rows.T, atoms.T, *arguments, numThreads=1, **options)

    # spams.omp returns zeros unless it is given both an error bound and lambda1.
    return {
        "OMP, 5 atoms": Mode(
            {"solver": "omp", "n_nonzero": 5},
            call_spams(spams.omp, 5, 0.0, lambda1=0.0),
        ),
        "OMP, 20 atoms": Mode(
            {"solver": "omp", "n_nonzero": 20},
            call_spams(spams.omp, 20, 0.0, lambda1=0.0),
        ),
        "OMP to an error": Mode(
            {"solver": "omp", "max_error": max_error},
            call_spams(spams.omp, n_features, max_error, lambda1=0.0),
        ),
        "Error bound": Mode(
            {"max_error": max_error},
            call_spams(spams.lasso, lambda1=max_error, mode=SPAMS_ERROR_BOUND),
        ),
        "L1 bound": Mode(
            {"max_l1": max_l1},
            call_spams(spams.lasso, lambda1=max_l1, mode=SPAMS_L1_BOUND),
        ),
        # SPAMS itself multiplies the penalty by the share of observed entries.
        "Half masked": Mode(
            {"alpha": alpha / 2, "mask": mask},
            call_spams(spams.lassoMask, mask.T, lambda1=alpha),
        ),
        "Half masked, OMP": Mode(
            {"solver": "omp", "n_nonzero": 8, "mask": mask},
            call_spams(spams.ompMask, mask.T, 8, 0.0, lambda1=0.0),
        ),
        "A penalty for each atom": Mode(
            {"alpha": alpha * atom_weights},
            call_spams(spams.lassoWeighted, weight_matrix, lambda1=alpha),
        ),
        # spams.cd accepts a warm start, but at equal accuracy it is slower than spams.lasso.
        "Warm start": Mode(
            {"alpha": alpha, "init": initial_codes},
            call_spams(spams.lasso, lambda1=alpha),
        ),
        "Sparse rows": Mode(
            {"alpha": alpha, "X": scipy.sparse.csr_array(sparse_rows)},
            call_spams(spams.lasso, rows=sparse_rows, lambda1=alpha),
        ),
    }


def squared_error(options, codes):
    """Return the total squared error of the codes on the observed entries of ``options["X"]``."""
    residual = dense(options["X"]) - codes @ options["dictionary"]
    if "mask" in options:
        residual = residual * options["mask"]
    return np.square(residual).sum(dtype=float)


def measure_modes(rows, n_encoded, n_atoms, alpha):
    """Return the table cells of each mode by name: time per row, speed ratio and error ratio.

    The first ``n_encoded`` rows are encoded, with a dictionary that is learned on the other rows.
    """
    learner = st.OnlineDictionary(n_atoms, alpha, random_state=0).fit(rows[n_encoded:])
    atoms = unit_rows(learner.components_)
    X = rows[:n_encoded]
    cells = {}
    for name, mode in make_modes(X, atoms, alpha).items():
        options = {"X": X, "dictionary": atoms, "n_jobs": 1} | mode.options
        seconds, codes = timed(partial(st.encode, **options), repeats=7)
        spams_seconds, spams_codes = timed(mode.run_spams, repeats=2)
        error_ratio = squared_error(options, codes) / squared_error(options, spams_codes.T)
        cells[name] = [1e6 * seconds / len(X), spams_seconds / seconds, f"{error_ratio:.3f}"]
    return cells


def compare_modes(frames, patches):
    """Print a row for each mode, with three columns for the frames and three for the patches."""
    frame_cells = measure_modes(frames, n_encoded=2048, n_atoms=512, alpha=0.8)
    patch_cells = measure_modes(patches, n_encoded=10_000, n_atoms=256, alpha=0.15)
    header = ["mode"]
    for input_name in ("frames", "patches"):
        header += [f"{input_name}: µs a row", "x SPAMS", "error / SPAMS's"]
    print_table(header, [[name, *frame_cells[name], *patch_cells[name]] for name in frame_cells])


def compare_learning(X, held_out, n_atoms, n_nonzero):
    """Print the time that each learner takes with OMP, and its mean error on held-out rows."""

    def measure(name, learner, repeats):
        seconds = timed(partial(learner.fit, X), repeats).seconds
        atoms = learner.components_
        codes = st.encode(held_out, atoms, solver="omp", n_nonzero=n_nonzero)
        error = np.square(held_out - codes @ atoms).sum(axis=1).mean()
        return [name, seconds, f"{error:.4f}"]

    rows = []
    for algorithm, passes in [("ksvd", 10), ("ksvd", 30), ("aksvd", 30)]:
        learner = dictlearn.DictionaryLearning(
            n_atoms,
            fit_algorithm=algorithm,
            n_nonzero_coefs=n_nonzero,
            max_iter=passes,
            random_state=0,
        )
        rows.append(measure(f"dictlearn {algorithm}, {passes} passes", learner, repeats=1))
    for batches in (80, 400):
        learner = st.OnlineDictionary(
            n_atoms, n_nonzero=n_nonzero, max_iter=batches, random_state=0, n_jobs=1
        )
        rows.append(measure(f"Sparsetone, {batches} batches", learner, repeats=3))
    print_table(["learner", "seconds", "held-out squared error"], rows)


def main():
    frames = thesis_frames(parse_data_folder(__doc__))
    patches = image_patches()
    print(processor())
    with threadpool_limits(1):
        compare_modes(frames, patches)
        compare_learning(patches[10_000:30_000], patches[:10_000], n_atoms=256, n_nonzero=8)


if __name__ == "__main__":
    main()
