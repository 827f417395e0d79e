"""Time sparse coding and dictionary learning against SPAMS, scikit-learn and dictlearn.

    python benchmarks/engine.py DATA

DATA holds `gtzan` and `yaleb`. dictlearn is compared only on supervised dictionaries.
"""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import spams
from dictlearn.classification import LCDLClassifier
from measuring import (
    image_patches,
    lasso_objectives,
    parse_data_folder,
    print_table,
    processor,
    thesis_frames,
    timed,
)
from skimage.data import immunohistochemistry
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from threadpoolctl import threadpool_limits

import sparsetone as st
from sparsetone.arrays import unit_rows

# The settings of the thesis
N_ATOMS = 512
ALPHA = 0.8
BATCH_SIZE = 512

HELD_OUT_FRAMES = 4096  # The first frames are only encoded, and the rest are for learning.
ONE_ROW_REPEATS = 200  # A single row takes so little time that it needs many repeats.
SCIKIT_LEARN_ROWS = 32  # scikit-learn is too slow to encode all rows.
CHECKED_ROWS = 512  # The objective of this many rows is compared with the exact solution.
YALE_ATOMS = 570
YALE_ALPHA = 0.01
YALE_ATOMS_PER_PERSON = 15
STAIN_COLOURS = np.array([[65, 70, 29], [27, 57, 78]], float)  # Haematoxylin and DAB, as RGB


class Problem(NamedTuple):
    """The arguments of one lasso problem."""

    X: np.ndarray
    atoms: np.ndarray
    alpha: float
    positive: bool = False


class Faces(NamedTuple):
    """Extended Yale B, with a row for each photograph."""

    features: np.ndarray
    people: np.ndarray
    is_training: np.ndarray


def read_faces(data):
    arrays = np.load(data / "yaleb/random-faces.npz")
    return Faces(arrays["features"].astype(np.float32), arrays["person"], arrays["train"])


def learn_with_spams(X, n_atoms, alpha, batches, threads=2):
    """Return the atoms that SPAMS learns from X, as rows."""
    options = {"iter": batches, "batchsize": BATCH_SIZE, "numThreads": threads, "verbose": False}
    with threadpool_limits(1, "blas"):
        return np.ascontiguousarray(spams.trainDL(X.T, K=n_atoms, lambda1=alpha, **options).T)


def make_problems(data, frames, faces):
    """Return the lasso problems by name."""
    X = frames[:HELD_OUT_FRAMES]
    training_frames = frames[HELD_OUT_FRAMES:]
    atoms = learn_with_spams(training_frames, N_ATOMS, ALPHA, batches=30)
    many_atoms = learn_with_spams(training_frames, 1000, ALPHA, batches=30)
    unit_frames = thesis_frames(data, normalise=False)
    unit_frame_atoms = learn_with_spams(unit_frames[16_384:], N_ATOMS, 0.1, batches=30)
    patches = image_patches()
    patch_atoms = learn_with_spams(patches[20_000:], 256, 0.15, batches=100)
    face_atoms = unit_rows(faces.features[faces.is_training][::2][:YALE_ATOMS])
    optical_density = -np.log(np.maximum(immunohistochemistry(), 1) / 255).reshape(-1, 3)
    alpha_max = float(np.abs(atoms @ X[0]).max())  # From this alpha up, all codes of X[0] are 0.
    rng = np.random.default_rng(0)

    def random_problem(n_rows, n_features, n_atoms, alpha):
        rows = rng.standard_normal((n_rows, n_features), np.float32)
        random_atoms = rng.standard_normal((n_atoms, n_features), np.float32)
        return Problem(rows, unit_rows(random_atoms), alpha)

    return {
        "Thesis frames, 512 atoms": Problem(X, atoms, ALPHA),
        "Thesis frames, 1,000 atoms": Problem(X, many_atoms, ALPHA),
        "Unit-norm frames, alpha 0.1": Problem(unit_frames[:16_384], unit_frame_atoms, 0.1),
        "Yale B, 570 faces as atoms, alpha 0.01": Problem(faces.features, face_atoms, YALE_ALPHA),
        "Image patches, 256 atoms, alpha 0.15": Problem(patches[:20_000], patch_atoms, 0.15),
        "Stains: 3 features, 2 atoms, non-negative": Problem(
            optical_density, unit_rows(STAIN_COLOURS), 0.1, positive=True
        ),
        "float64": Problem(X.astype(float), atoms.astype(float), ALPHA),
        "4,096 atoms": Problem(X[:1000], unit_rows(frames[-4096:]), ALPHA),
        "Wide: 16 features, 2,048 atoms": random_problem(
            n_rows=4096, n_features=16, n_atoms=2048, alpha=0.1
        ),
        "Tall: 4,096 features, 32 atoms": random_problem(
            n_rows=8192, n_features=4096, n_atoms=32, alpha=0.5
        ),
        "Very sparse: alpha 8": Problem(frames[:16_384], atoms, 8.0),
        "Dense: alpha 0.01": Problem(X[:128], atoms, 0.01),
        "One row": Problem(X[:1], atoms, ALPHA),
        "One very sparse row": Problem(X[:1], atoms, 0.6 * alpha_max),
        "One image patch": Problem(patches[:1], unit_rows(patches[-256:]), 0.15),
    }


def time_sparsetone(problem, threads):
    """Return the Timing of ``st.encode``, whose result is the codes."""
    X, atoms, alpha, positive = problem
    repeats = ONE_ROW_REPEATS if len(X) == 1 else 7
    return timed(partial(st.encode, X, atoms, alpha, positive=positive, n_jobs=threads), repeats)


def spams_seconds(problem, threads):
    """Return the time that ``spams.lasso`` takes for all rows."""
    X, atoms, alpha, positive = problem
    repeats = ONE_ROW_REPEATS if len(X) == 1 else 2
    options = {"D": atoms.T, "lambda1": alpha, "pos": positive, "numThreads": threads}
    # SPAMS spreads the rows over its own threads, and a threaded BLAS would slow it down.
    with threadpool_limits(1, "blas"):
        return timed(lambda: spams.lasso(X.T, **options), repeats).seconds


def scikit_learn_seconds_per_row(problem):
    """Return the time per row of the faster of scikit-learn's two lasso solvers, on one thread."""
    X, atoms, alpha, positive = problem
    rows = X[:SCIKIT_LEARN_ROWS]
    encode = partial(sparse_encode, rows, atoms, alpha=alpha, positive=positive)
    with threadpool_limits(1):
        lars = timed(partial(encode, algorithm="lasso_lars"), repeats=1)
        descent = timed(partial(encode, algorithm="lasso_cd"), repeats=1)
    return min(lars.seconds, descent.seconds) / len(rows)


def worst_excess(problem, codes):
    """Return the largest relative amount by which a row's objective is above the exact one.

    The exact solution is that of SPAMS's LARS in float64.
    """
    rows = problem.X[:CHECKED_ROWS].astype(float)
    atoms = problem.atoms.astype(float)
    exact_codes = spams.lasso(rows.T, D=atoms.T, lambda1=problem.alpha, pos=problem.positive)
    exact_objectives = lasso_objectives(rows, atoms, exact_codes.T.toarray(), problem.alpha)
    objectives = lasso_objectives(rows, atoms, codes[:CHECKED_ROWS], problem.alpha)
    is_positive = exact_objectives > 0
    return np.max(objectives[is_positive] / exact_objectives[is_positive] - 1)


def measure_coding(problem):
    """Return the measurements for one problem, by column name."""
    one_thread = time_sparsetone(problem, threads=1)
    two_threads = time_sparsetone(problem, threads=2)
    codes = one_thread.result
    seconds_per_row = one_thread.seconds / len(problem.X)
    return {
        "active": (codes != 0).sum(axis=1).mean(),
        "µs a row": 1e6 * seconds_per_row,
        "x SPAMS, 1 thread": spams_seconds(problem, threads=1) / one_thread.seconds,
        "x SPAMS, 2 threads": spams_seconds(problem, threads=2) / two_threads.seconds,
        "x scikit-learn": scikit_learn_seconds_per_row(problem) / seconds_per_row,
        "speed-up from 2 threads": one_thread.seconds / two_threads.seconds,
        "worst excess": f"{worst_excess(problem, codes):.0e}",
    }


def compare_coding(problems):
    """Print the speed and the accuracy of sparse coding on each problem."""
    rows = []
    for name, problem in problems.items():
        measurements = measure_coding(problem)
        rows.append([name, *measurements.values()])
    print_table(["problem", *measurements.keys()], rows)


def compare_learning(X, held_out):
    """Print the time that each library takes to learn atoms, and the objective that they reach."""

    def held_out_objective(atoms):
        codes = st.encode(held_out, atoms, ALPHA)
        return lasso_objectives(held_out, atoms, codes, ALPHA).mean()

    def learn_with_sparsetone(threads, **options):
        learner = st.OnlineDictionary(N_ATOMS, ALPHA, random_state=0, n_jobs=threads, **options)
        return learner.fit(X).components_

    def batches_to_reach(target):
        for batches in range(40, 400, 2):
            if held_out_objective(learn_with_sparsetone(threads=2, max_iter=batches)) <= target:
                return batches
        raise RuntimeError("Sparsetone did not reach the objective of SPAMS in 400 batches")

    rows = []
    for threads in (1, 2):
        learn = partial(learn_with_spams, X, N_ATOMS, ALPHA, batches=100, threads=threads)
        peer_seconds, peer_atoms = timed(learn, repeats=1)
        peer_objective = held_out_objective(peer_atoms)
        rows.append(["SPAMS, 100 batches", threads, peer_seconds, 1.0, f"{peer_objective:.2f}"])
        batches = batches_to_reach(peer_objective)
        settings = {
            "Sparsetone, default, 80 batches": {},
            f"Sparsetone, {batches} batches": {"max_iter": batches},
        }
        for name, options in settings.items():
            seconds, atoms = timed(partial(learn_with_sparsetone, threads, **options))
            objective = held_out_objective(atoms)
            rows.append([name, threads, seconds, peer_seconds / seconds, f"{objective:.2f}"])

    scikit_learner = MiniBatchDictionaryLearning(
        N_ATOMS, alpha=ALPHA, batch_size=BATCH_SIZE, fit_algorithm="cd", max_iter=1, random_state=0
    )
    with threadpool_limits(1):
        seconds = timed(lambda: scikit_learner.fit(X[: 10 * BATCH_SIZE]), repeats=1).seconds
    objective = held_out_objective(scikit_learner.components_)
    rows.append(["scikit-learn, 10 batches", 1, seconds, "", f"{objective:.2f}"])
    print_table(["learner", "threads", "seconds", "x SPAMS", "held-out objective"], rows)


def face_accuracy(classifier, faces):
    """Fit the classifier to the training faces, and return its accuracy on the other faces."""
    features, people, is_training = faces
    classifier.fit(features[is_training], people[is_training])
    return np.mean(classifier.predict(features[~is_training]) == people[~is_training])


def compare_face_classifiers(faces):
    """Print the time and the accuracy of each supervised dictionary on Yale B, on one thread."""
    lc_ksvd = partial(
        LCDLClassifier,
        YALE_ATOMS_PER_PERSON,
        init_method="trained",
        n_nonzero_coefs=15,
        random_state=0,
    )
    classifiers = {
        "LabelConsistentDictionary": st.LabelConsistentDictionary(
            YALE_ATOMS, YALE_ALPHA, random_state=0, n_jobs=1
        ),
        "dictlearn LC-KSVD": lc_ksvd(),
        "dictlearn LC-KSVD, weights 0.01": lc_ksvd(alpha=0.01, beta=0.01),
    }
    rows = []
    with threadpool_limits(1):
        for name, classifier in classifiers.items():
            seconds, accuracy = timed(partial(face_accuracy, classifier, faces), repeats=1)
            rows.append([name, seconds, accuracy])
    print_table(["Yale B", "seconds", "accuracy"], rows)


def compare_supervision_cost(X):
    """Print how much longer a supervised dictionary takes to fit than an unsupervised one.

    A supervised dictionary is initialised by unsupervised learning. The same amount of learning is
    timed separately here, and that time is subtracted before the ratio is taken.
    """
    options = {"n_components": N_ATOMS, "alpha": ALPHA, "max_iter": 80, "n_jobs": 1}
    n_classes = 8
    labels = X[:, :n_classes].argmax(axis=1)

    def fit_label_consistent():
        return st.LabelConsistentDictionary(**options).fit(X, labels)

    def initialise_label_consistent():
        class_options = options | {"n_components": N_ATOMS // n_classes, "max_iter": 20}
        class_rows = X[: 20 * BATCH_SIZE]
        return [st.OnlineDictionary(**class_options).fit(class_rows) for _ in range(n_classes)]

    def fit_regression():
        return st.RegressionDictionary(**options).fit(X, X[:, :2])

    def initialise_regression():
        return st.OnlineDictionary(**options | {"max_iter": 40}).fit(X)

    unsupervised_seconds = timed(lambda: st.OnlineDictionary(**options).fit(X)).seconds
    rows = [["OnlineDictionary", unsupervised_seconds, 1.0]]
    for name, fit, initialise in [
        ("LabelConsistentDictionary", fit_label_consistent, initialise_label_consistent),
        ("RegressionDictionary", fit_regression, initialise_regression),
    ]:
        seconds = timed(fit).seconds
        initialisation_seconds = timed(initialise).seconds
        rows.append([name, seconds, (seconds - initialisation_seconds) / unsupervised_seconds])
    print_table(["80 batches", "seconds", "x unsupervised, without initialisation"], rows)


def main():
    warnings.simplefilter("ignore")
    data = parse_data_folder(__doc__)
    frames = thesis_frames(data)
    faces = read_faces(data)
    problems = make_problems(data, frames, faces)
    print(processor())
    compare_coding(problems)
    compare_learning(frames[HELD_OUT_FRAMES:], held_out=frames[:HELD_OUT_FRAMES])
    compare_face_classifiers(faces)
    compare_supervision_cost(frames[HELD_OUT_FRAMES:])


if __name__ == "__main__":
    main()
