"""Measure what sparse coding adds to the multiscale method, and whether supervision adds more.

    python benchmarks/ablation.py DATA

DATA holds `gtzan` and `deam`. Each variant changes one part of the method, and the method is set
to use a linear head. The tracks of GTZAN's published test split are not used.
"""

from dataclasses import dataclass, replace

import numpy as np
from measuring import parse_data_folder, print_table

import sparsetone as st
from sparsetone.arrays import unit_rows
from sparsetone.datasets.examples import Dataset
from sparsetone.datasets.sources import read_sources
from sparsetone.embedding.embeddings import embed
from sparsetone.embedding.learning import sample_patches
from sparsetone.evaluation.cross_validation import cross_validate
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.emotion import Multiscale as MultiscaleEmotion
from sparsetone.models.genre import Multiscale as MultiscaleGenre
from sparsetone.models.genre import number_classes
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.workers import Workers

GENRE_SEEDS = [0, 1]
SUPERVISED_BATCHES = 40

SECOND_LAYER_INPUTS = 256
SECOND_LAYER_ATOMS = 256
SECOND_LAYER_ALPHA = 0.02

GRADIENT_STEPS = 2
STEP_SIZE = 0.15  # The root mean square of the distances that the atoms move in one step
GRADIENT_PATCHES = 96  # For each track and view
MAX_ACTIVE_ATOMS = 20  # The gradient of a patch uses only its largest codes.
GRAM_RIDGE = 0.01  # Keeps the Gram matrix of the active atoms invertible.


class IdentityDictionary(Dictionary):
    """Returns its input rows in place of their codes."""

    def __call__(self, rows):
        return rows


def has_genres(train_set):
    return bool(train_set.examples[0].genre)


def track_targets(train_set):
    """Return a row for each track: its one-hot genre, or else its mean valence and arousal."""
    if has_genres(train_set):
        classes, labels = number_classes(train_set.examples)
        return np.eye(len(classes))[labels]
    return np.array(
        [np.mean(list(example.timeline.values()), axis=0) for example in train_set.examples]
    )


def fit_supervised(rows, targets, n_atoms, alpha, train_set, rng, **options):
    """Fit and return a label-consistent dictionary for genre, or a regression one for emotion."""
    options |= {"max_iter": SUPERVISED_BATCHES, "random_state": rng}
    if has_genres(train_set):
        labels = targets.argmax(axis=1)
        return st.LabelConsistentDictionary(n_atoms, alpha, **options).fit(rows, labels)
    return st.RegressionDictionary(n_atoms, alpha, **options).fit(rows, targets)


def with_dictionaries(embedder, dictionaries):
    """Return a copy of the embedder with a new dictionary for each view."""
    views = [
        replace(view, dictionary=dictionary)
        for view, dictionary in zip(embedder.views, dictionaries, strict=True)
    ]
    return replace(embedder, views=tuple(views))


def with_atoms(embedder, atoms_by_view):
    """Return a copy of the embedder with new atoms in the dictionary of each view."""
    dictionaries = [
        replace(view.dictionary, atoms=atoms)
        for view, atoms in zip(embedder.views, atoms_by_view, strict=True)
    ]
    return with_dictionaries(embedder, dictionaries)


class NoCoding:
    """Pools the whitened patches directly, without sparse coding."""

    def embedder(self, train_set, rng, reuse):
        embedder = super().embedder(train_set, rng, reuse)
        dictionaries = []
        for view in embedder.views:
            n_features = view.whitener.axes.shape[1]
            dictionaries.append(IdentityDictionary(np.eye(n_features), 0, np.empty(0)))
        return with_dictionaries(embedder, dictionaries)


class SupervisedViews:
    """Learns each view's dictionary with supervision. Each patch has the label of its track."""

    def embedder(self, train_set, rng, reuse):
        embedder = super().embedder(train_set, rng, reuse)
        patches_by_view, track_of_patch = sample_patches(train_set, embedder.front_end, rng)
        targets = track_targets(train_set)[track_of_patch]
        atoms_by_view = []
        for view, patches in zip(embedder.views, patches_by_view, strict=True):
            n_atoms = len(view.dictionary.atoms)
            estimator = fit_supervised(
                view.whitener(patches),
                targets,
                n_atoms,
                self.alpha,
                train_set,
                rng,
                readout="joint",
            )
            atoms_by_view.append(estimator.components_)
        return with_atoms(embedder, atoms_by_view)


def second_layer_input(coordinates):
    """Return the first coordinates of each embedding, scaled to norm 1."""
    return unit_rows(np.atleast_2d(coordinates)[:, :SECOND_LAYER_INPUTS])


class SecondLayer:
    """Replaces the ridge head with a supervised dictionary that is learned on the embeddings."""

    def train(self, train_set, rng, reuse):
        model = super().train(train_set, rng, reuse)
        embeddings = embed(model.embedder, train_set, rng, augmented_share=self.degraded)
        rows = second_layer_input(embeddings.coordinates)
        targets = track_targets(train_set)[embeddings.tracks]
        layer = fit_supervised(
            rows, targets, SECOND_LAYER_ATOMS, SECOND_LAYER_ALPHA, train_set, rng
        )
        predict = layer.decision_function if has_genres(train_set) else layer.predict

        def head(embedding):
            outputs = predict(second_layer_input(embeddings.subspace(embedding)))
            return outputs.reshape(*embedding.shape[:-1], -1)

        return replace(model, head=head)


class TaskDriven:
    """Improves the atoms by gradient descent, through the head, the pooling and the lasso."""

    def embedder(self, train_set, rng, reuse):
        embedder = super().embedder(train_set, rng, reuse)
        for _ in range(GRADIENT_STEPS):
            embedder = gradient_step(embedder, train_set, rng)
        return embedder


def gradient_step(embedder, train_set, rng):
    """Return a copy of the embedder whose atoms have moved one step against the gradient."""
    new_atoms = []
    gradients = loss_gradients(embedder, train_set, rng)
    for view, gradient in zip(embedder.views, gradients, strict=True):
        typical_norm = np.sqrt(np.square(gradient).sum(axis=1).mean())
        atoms = view.dictionary.atoms - STEP_SIZE * gradient / typical_norm
        new_atoms.append(unit_rows(atoms).astype(np.float32))
    return with_atoms(embedder, new_atoms)


def loss_gradients(embedder, train_set, rng):
    """Fit a ridge head, and return the gradient of its squared error for each view's atoms."""
    embeddings = embed(embedder, train_set, rng, augmented_share=0)
    targets = track_targets(train_set)[embeddings.tracks]
    groups = train_set.groups[embeddings.tracks]
    ridge = fit_ridge(embeddings.coordinates, targets, groups, rng, train_set.n_jobs)
    # The training errors are nearly zero, so the gradient uses the held-out errors.
    errors = dict(zip(embeddings.tracks, ridge.held_out - targets, strict=True))
    # An embedding holds square roots of pooled codes, and the derivative of sqrt(x) is
    # 1 / (2 sqrt(x)). It is taken at the mean embedding, with an offset that keeps it finite.
    head_weights = embeddings.subspace.lift(ridge.linear).weights
    pooled_weights = head_weights / (2 * embeddings.subspace.mean[:, None] + 1e-3)

    def track_gradients(track, segments):
        pooled_gradients = embedder.by_view(pooled_weights @ errors[track])
        track_rng = np.random.default_rng(track)
        return [
            atom_gradient(view, segments[0], embedder.front_end, pooled_gradient, track_rng)
            for view, pooled_gradient in zip(embedder.views, pooled_gradients, strict=True)
        ]

    totals = [0] * len(embedder.views)
    for gradients in train_set.map(embedder.front_end, track_gradients, ""):
        totals = [total + gradient for total, gradient in zip(totals, gradients, strict=True)]
    return totals


def atom_gradient(view, segment, front_end, pooled_gradient, rng):
    """Return the gradient of the loss for a view's atoms, from random patches of one segment.

    ``pooled_gradient`` is the gradient for the pooled codes. Its shape is (n_positions, 2,
    n_atoms), because positive and negative codes are pooled separately.
    """
    patches, _ = view.view.audible_patches(segment, front_end)
    n_times, n_positions, _ = patches.shape
    positions = rng.integers(n_positions, size=GRADIENT_PATCHES)
    times = rng.integers(n_times, size=GRADIENT_PATCHES)
    X = view.whitener(patches[times, positions])
    codes = view.dictionary(X)
    atoms = view.dictionary.atoms.astype(np.float32)
    positive_gradient = pooled_gradient[positions, 0]
    negative_gradient = pooled_gradient[positions, 1]
    code_gradient = positive_gradient * (codes > 0) - negative_gradient * (codes < 0)

    # To differentiate through the lasso, solve gram @ beta = code_gradient on the active atoms.
    largest = np.argpartition(-np.abs(codes), MAX_ACTIVE_ATOMS, axis=1)[:, :MAX_ACTIVE_ATOMS]
    is_active = np.take_along_axis(codes, largest, axis=1) != 0
    active_atoms = atoms[largest] * is_active[..., None]
    grams = active_atoms @ active_atoms.swapaxes(1, 2) + GRAM_RIDGE * np.eye(MAX_ACTIVE_ATOMS)
    active_gradient = np.take_along_axis(code_gradient, largest, axis=1)
    active_betas = np.linalg.solve(grams, active_gradient[..., None]).squeeze(axis=-1)
    betas = np.zeros_like(code_gradient)
    np.put_along_axis(betas, largest, active_betas, axis=1)
    return betas.T @ (X - codes @ atoms) - codes.T @ (betas @ atoms)


# For each variant, the classes that are mixed into the multiscale method.
VARIANTS = {
    "the default: sparse coding, no supervision": (),
    "no sparse coding": (NoCoding,),
    "supervised dictionaries on the views": (SupervisedViews,),
    "a supervised second layer": (SecondLayer,),
    "task-driven updates": (TaskDriven,),
}


def variant(task, mixins, **settings):
    """Return the task's multiscale method with a linear head, and with the classes mixed in."""
    base = {"genre": MultiscaleGenre, "emotion": MultiscaleEmotion}[task]

    @dataclass(frozen=True)
    class Variant(*mixins, base):
        pass

    return Variant(kernel=False, **settings)


def cross_validated_scores(task, dataset, mixins, **options):
    """Return the scores of one variant by name."""
    evaluation = cross_validate(task, dataset, [variant(task, mixins)], Workers(), **options)
    result, _baseline = evaluation.results
    return {name: score.value for name, score in result.scores.items()}


def read_gtzan_without_test_split(data):
    filtered = read_sources([data / "gtzan/six-filtered.csv"], "genre")
    test_paths = {example.path for example in filtered.examples if example.split == "test"}
    gtzan = read_sources([data / "gtzan/six.csv"], "genre")
    return Dataset([example for example in gtzan.examples if example.path not in test_paths])


def main():
    data = parse_data_folder(__doc__)
    gtzan = read_gtzan_without_test_split(data)
    deam = read_sources([data / "deam/dynamic.csv"], "emotion")
    rows = []
    for name, mixins in VARIANTS.items():
        accuracies = [
            cross_validated_scores("genre", gtzan, mixins, seed=seed)["accuracy"]
            for seed in GENRE_SEEDS
        ]
        errors = cross_validated_scores("emotion", deam, mixins)
        rows.append([name, np.mean(accuracies), errors["valence_rmse"], errors["arousal_rmse"]])
    print_table(["variant", "GTZAN accuracy", "DEAM valence RMSE", "DEAM arousal RMSE"], rows)


if __name__ == "__main__":
    main()
