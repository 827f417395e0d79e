"""OMP, bounds, masks, weights and warm starts against SPAMS; learning with OMP against K-SVD.

python benchmarks/modes.py DATA
"""

import dictlearn
import numpy as np
import scipy.sparse
import spams
from measuring import image_patches, parse_data_folder, print_table, processor, thesis_frames, timed
from threadpoolctl import threadpool_limits

import sparsetone as st
from sparsetone.arrays import dense, unit_rows


def modes(X, atoms, alpha):
    """For each mode, our arguments and the call of SPAMS. Bounds are those that alpha meets."""
    rng, codes = np.random.default_rng(0), st.encode(X, atoms, alpha)
    eps = float(np.median(np.square(X - codes @ atoms).sum(axis=1)))
    t, w = float(np.median(np.abs(codes).sum(axis=1))), rng.uniform(0.5, 2, len(atoms))
    mask = rng.permuted(np.tile(np.arange(X.shape[1]) % 2 == 0, (len(X), 1)), axis=1)
    W, near = np.tile(w.astype(X.dtype), (len(X), 1)).T, st.encode(X, atoms, 1.1 * alpha)
    thin = X * (np.abs(X) > np.quantile(np.abs(X), 0.9))
    A, D, one, omp = X.T, atoms.T, {"numThreads": 1}, {"solver": "omp"}
    greedy = {"lambda1": 0.0, **one}  # Without eps and lambda1, spams.omp returns zeros.
    return {
        "OMP, 5 atoms": (omp | {"n_nonzero": 5}, lambda: spams.omp(A, D, 5, 0.0, **greedy)),
        "OMP, 20 atoms": (omp | {"n_nonzero": 20}, lambda: spams.omp(A, D, 20, 0.0, **greedy)),
        "OMP to an error": (
            omp | {"max_error": eps},
            lambda: spams.omp(A, D, len(A), eps, **greedy),
        ),
        "Error bound": ({"max_error": eps}, lambda: spams.lasso(A, D, lambda1=eps, mode=1, **one)),
        "L1 bound": ({"max_l1": t}, lambda: spams.lasso(A, D, lambda1=t, mode=0, **one)),
        "Half masked": (
            {"alpha": alpha / 2, "mask": mask},
            lambda: spams.lassoMask(A, D, mask.T, lambda1=alpha, **one),
        ),
        "Half masked, OMP": (
            omp | {"n_nonzero": 8, "mask": mask},
            lambda: spams.ompMask(A, D, mask.T, 8, 0.0, **greedy),
        ),
        "A penalty for each atom": (
            {"alpha": alpha * w},
            lambda: spams.lassoWeighted(A, D, W, lambda1=alpha, **one),
        ),
        # SPAMS's own warm start, spams.cd, is slower than this at equal accuracy.
        "Warm start": (
            {"alpha": alpha, "init": near},
            lambda: spams.lasso(A, D, lambda1=alpha, **one),
        ),
        "Sparse rows": (
            {"alpha": alpha, "X": scipy.sparse.csr_array(thin)},
            lambda: spams.lasso(thin.T, D, lambda1=alpha, **one),
        ),
    }


def compare(X, atoms, alpha):
    for name, (options, peer) in modes(X, atoms, alpha).items():
        options = {"X": X, "dictionary": atoms, "n_jobs": 1} | options
        (own, codes), (theirs, expected) = (
            timed(lambda o=options: st.encode(**o), 7),
            timed(peer, 2),
        )
        errors = [
            np.square((dense(options["X"]) - z @ atoms) * options.get("mask", 1)).sum(dtype=float)
            for z in (codes, expected.T)
        ]
        yield name, [1e6 * own / len(X), theirs / own, f"{errors[0] / errors[1]:.3f}"]


def learn(X, held_out, n_atoms, n_nonzero):
    def error(atoms):
        codes = st.encode(held_out, atoms, solver="omp", n_nonzero=n_nonzero)
        return f"{np.square(held_out - codes @ atoms).sum(axis=1).mean():.4f}"

    models = {
        f"dictlearn {name}, {passes} passes": dictlearn.DictionaryLearning(
            n_atoms, fit_algorithm=name, n_nonzero_coefs=n_nonzero, max_iter=passes, random_state=0
        )
        for name, passes in [("ksvd", 10), ("ksvd", 30), ("aksvd", 30)]
    }
    for batches in (80, 400):
        models[f"Sparsetone, {batches} batches"] = st.OnlineDictionary(
            n_atoms, n_nonzero=n_nonzero, max_iter=batches, random_state=0, n_jobs=1
        )
    rows = [
        [
            name,
            timed(lambda m=m: m.fit(X), 3 if "Sparsetone" in name else 1)[0],
            error(m.components_),
        ]
        for name, m in models.items()
    ]
    print_table(["learner", "seconds", "held-out squared error"], rows)


def main():
    frames, patches = thesis_frames(parse_data_folder(__doc__)), image_patches()
    print(processor())
    found = []
    with threadpool_limits(1):
        for X, count, n_atoms, alpha in [(frames, 2048, 512, 0.8), (patches, 10_000, 256, 0.15)]:
            learner = st.OnlineDictionary(n_atoms, alpha, random_state=0).fit(X[count:])
            found.append(dict(compare(X[:count], unit_rows(learner.components_), alpha)))
        columns = ["µs a row", "x SPAMS", "error / SPAMS's"]
        print_table(
            ["mode", f"frames: {columns[0]}", *columns[1:], f"patches: {columns[0]}", *columns[1:]],
            [[name, *row, *found[1][name]] for name, row in found[0].items()],
        )
        learn(patches[10_000:30_000], patches[:10_000], 256, 8)


if __name__ == "__main__":
    main()
