"""Coding and learning against SPAMS and scikit-learn, and supervision against dictlearn.

python benchmarks/engine.py DATA
"""

import warnings
from functools import partial

import numpy as np
import spams
from dictlearn.classification import LCDLClassifier
from measuring import image_patches, parse_data_folder, print_table, processor, thesis_frames, timed
from skimage.data import immunohistochemistry
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from threadpoolctl import threadpool_limits

import sparsetone as st
from sparsetone.arrays import unit_rows


def objectives(X, atoms, codes, alpha):
    X, atoms, codes = (np.asarray(array, float) for array in (X, atoms, codes))
    return 0.5 * np.square(X - codes @ atoms).sum(axis=1) + alpha * np.abs(codes).sum(axis=1)


def spams_lasso(X, atoms, alpha, positive, threads):
    options = {"D": atoms.T, "lambda1": alpha, "pos": positive, "numThreads": threads}
    with threadpool_limits(1, "blas"):  # SPAMS threads over rows, and is slowed by a threaded BLAS.
        return timed(lambda: spams.lasso(X.T, **options), 200 if len(X) == 1 else 2)[0]


def spams_learn(X, count, alpha, batches, threads):
    with threadpool_limits(1, "blas"):
        options = {"iter": batches, "batchsize": 512, "numThreads": threads, "verbose": False}
        return np.ascontiguousarray(spams.trainDL(X.T, K=count, lambda1=alpha, **options).T)


def code(name, X, atoms, alpha, positive=False):
    run, repeats = partial(st.encode, X, atoms, alpha, positive=positive), 200 if len(X) == 1 else 7
    ours = [timed(partial(run, n_jobs=n), repeats) for n in (1, 2)]
    theirs = [spams_lasso(X, atoms, alpha, positive, n) for n in (1, 2)]
    some, codes = X[:32], ours[0][1]
    with threadpool_limits(1):
        slow = min(
            timed(
                partial(sparse_encode, some, atoms, algorithm=a, alpha=alpha, positive=positive), 1
            )[0]
            for a in ("lasso_lars", "lasso_cd")
        )
    rows, wide = X[:512].astype(float), atoms.astype(float)
    exact = spams.lasso(
        rows.T, D=wide.T, lambda1=alpha, pos=positive
    ).T.toarray()  # LARS, in float64
    own, best = (objectives(rows, atoms, found, alpha) for found in (codes[:512], exact))
    excess = own[best > 0] / best[best > 0] - 1
    return [
        name,
        (codes != 0).sum(axis=1).mean(),
        1e6 * ours[0][0] / len(X),
        *(peer / own for peer, (own, _) in zip(theirs, ours, strict=True)),
        slow / len(some) / (ours[0][0] / len(X)),
        ours[0][0] / ours[1][0],
        f"{excess.max():.0e}",
    ]


def learn(X, held_out, alpha):
    def objective(atoms):
        return objectives(held_out, atoms, st.encode(held_out, atoms, alpha), alpha).mean()

    def fit(threads, **options):
        return (
            st.OnlineDictionary(512, alpha, random_state=0, n_jobs=threads, **options)
            .fit(X)
            .components_
        )

    rows = []
    for threads in (1, 2):
        peer, atoms = timed(lambda n=threads: spams_learn(X, 512, alpha, 100, n), 1)
        target = objective(atoms)
        enough = next(n for n in range(40, 400, 2) if objective(fit(2, max_iter=n)) <= target)
        rows.append(["SPAMS, 100 batches", threads, peer, 1.0, f"{target:.2f}"])
        for name, options in [
            ("default, 80 batches", {}),
            (f"{enough} batches", {"max_iter": enough}),
        ]:
            own, atoms = timed(lambda n=threads, o=options: fit(n, **o))
            rows.append(
                [f"Sparsetone, {name}", threads, own, peer / own, f"{objective(atoms):.2f}"]
            )
    other = MiniBatchDictionaryLearning(
        512, alpha=alpha, batch_size=512, fit_algorithm="cd", max_iter=1, random_state=0
    )
    with threadpool_limits(1):
        seconds, _ = timed(lambda: other.fit(X[:5120]), 1)
    rows.append(["scikit-learn, 10 batches", 1, seconds, "", f"{objective(other.components_):.2f}"])
    print_table(["learner", "threads", "seconds", "x SPAMS", "held-out objective"], rows)


def supervise(X, faces, people, train):
    def score(model):
        return np.mean(
            model.fit(faces[train], people[train]).predict(faces[~train]) == people[~train]
        )

    peer = {"init_method": "trained", "n_nonzero_coefs": 15, "random_state": 0}
    models = {
        "LabelConsistentDictionary": st.LabelConsistentDictionary(
            570, 0.01, random_state=0, n_jobs=1
        ),
        "dictlearn LC-KSVD": LCDLClassifier(15, **peer),
        "dictlearn LC-KSVD, weights 0.01": LCDLClassifier(15, alpha=0.01, beta=0.01, **peer),
    }
    with threadpool_limits(1):
        print_table(
            ["Yale B", "seconds", "accuracy"],
            [[name, *timed(lambda m=m: score(m), 1)] for name, m in models.items()],
        )

    options = {"n_components": 512, "alpha": 0.8, "max_iter": 80, "n_jobs": 1}
    labels = X[:, :8].argmax(axis=1)
    fits = {
        "OnlineDictionary": lambda: st.OnlineDictionary(**options).fit(X),
        "LabelConsistentDictionary": lambda: st.LabelConsistentDictionary(**options).fit(X, labels),
        "RegressionDictionary": lambda: st.RegressionDictionary(**options).fit(X, X[:, :2]),
    }
    starts = {
        "OnlineDictionary": lambda: None,
        "LabelConsistentDictionary": lambda: [
            st.OnlineDictionary(**options | {"n_components": 64, "max_iter": 20}).fit(X[:10_240])
            for _ in range(8)
        ],
        "RegressionDictionary": lambda: st.OnlineDictionary(**options | {"max_iter": 40}).fit(X),
    }
    times = {name: (timed(fits[name])[0], timed(starts[name])[0]) for name in fits}
    base = times["OnlineDictionary"][0]
    print_table(
        ["80 batches", "seconds", "x unsupervised, less the start"],
        [[name, whole, (whole - start) / base] for name, (whole, start) in times.items()],
    )


def main():
    warnings.simplefilter("ignore")
    data, rng = parse_data_folder(__doc__), np.random.default_rng(0)
    frames, plain = thesis_frames(data), thesis_frames(data, normalise=False)
    yale = np.load(data / "yaleb/random-faces.npz")
    faces, train = yale["features"].astype(np.float32), yale["train"]
    X, atoms = frames[:4096], spams_learn(frames[4096:], 512, 0.8, 30, 2)

    patches, stains = image_patches(), unit_rows(np.array([[65, 70, 29], [27, 57, 78.0]]))
    density = -np.log(np.maximum(immunohistochemistry(), 1) / 255).reshape(-1, 3)
    print(processor())

    def noise(*shape):
        return rng.standard_normal(shape, np.float32)

    problems = {
        "Thesis frames, 512 atoms": (X, atoms, 0.8),
        "Thesis frames, 1,000 atoms": (X, spams_learn(frames[4096:], 1000, 0.8, 30, 2), 0.8),
        "Unit-norm frames, alpha 0.1": (
            plain[:16_384],
            spams_learn(plain[16_384:], 512, 0.1, 30, 2),
            0.1,
        ),
        "Yale B, 570 faces as atoms, alpha 0.01": (faces, unit_rows(faces[train][::2][:570]), 0.01),
        "Image patches, 256 atoms, alpha 0.15": (
            patches[:20_000],
            spams_learn(patches[20_000:], 256, 0.15, 100, 2),
            0.15,
        ),
        "Stains: 3 features, 2 atoms, non-negative": (density, stains, 0.1, True),
        "float64": (X.astype(float), atoms.astype(float), 0.8),
        "4,096 atoms": (X[:1000], unit_rows(frames[-4096:]), 0.8),
        "Wide: 16 features, 2,048 atoms": (noise(4096, 16), unit_rows(noise(2048, 16)), 0.1),
        "Tall: 4,096 features, 32 atoms": (noise(8192, 4096), unit_rows(noise(32, 4096)), 0.5),
        "Very sparse: alpha 8": (frames[:16_384], atoms, 8.0),
        "Dense: alpha 0.01": (X[:128], atoms, 0.01),
        "One row": (X[:1], atoms, 0.8),
        "One very sparse row": (X[:1], atoms, 0.6 * float(np.abs(atoms @ X[0]).max())),
        "One image patch": (patches[:1], unit_rows(patches[-256:]), 0.15),
    }
    header = [
        "problem",
        "active",
        "µs a row",
        "x SPAMS, 1 thread",
        "2 threads",
        "x scikit-learn",
        "2 threads / 1",
        "worst excess",
    ]
    print_table(header, [code(name, *problem) for name, problem in problems.items()])
    learn(frames[4096:], X, 0.8)
    supervise(frames[4096:], faces, yale["person"], train)


if __name__ == "__main__":
    main()
