"""What the multiscale method owes to sparse coding, and whether labels improve its dictionaries.

    python benchmarks/ablation.py DATA

Each variant changes one thing, under a linear head. GTZAN's published test rows take no part.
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
from sparsetone.evaluation.run import cross_validate
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.emotion import Multiscale as Emotion
from sparsetone.models.genre import Multiscale as Genre
from sparsetone.models.genre import number_classes
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.workers import Workers

SUPERVISED_BATCHES = 40


class Uncoded(Dictionary):
    def __call__(self, rows):
        return rows


def targets_of(data):
    """One-hot genres, or each track's mean emotion."""
    if data.examples[0].genre:
        classes, labels = number_classes(data.examples)
        return np.eye(len(classes))[labels]
    return np.array([np.mean(list(example.timeline.values()), axis=0) for example in data.examples])


def supervised(rows, targets, count, alpha, data, rng, **options):
    """A label-consistent dictionary for genre, and a regression dictionary for emotion."""
    options |= {"max_iter": SUPERVISED_BATCHES, "random_state": rng}
    if data.examples[0].genre:
        return st.LabelConsistentDictionary(count, alpha, **options).fit(
            rows, targets.argmax(axis=1)
        )
    return st.RegressionDictionary(count, alpha, **options).fit(rows, targets)


def with_dictionaries(embedder, dictionaries):
    pairs = zip(embedder.views, dictionaries, strict=True)
    return replace(embedder, views=tuple(replace(view, dictionary=own) for view, own in pairs))


def with_atoms(embedder, all_atoms):
    pairs = zip(embedder.views, all_atoms, strict=True)
    return with_dictionaries(embedder, [replace(v.dictionary, atoms=own) for v, own in pairs])


class NoCoding:
    """The whitened patches are pooled as they are."""

    def embedder(self, data, rng, reuse):
        embedder = super().embedder(data, rng, reuse)
        plain = [Uncoded(np.eye(v.whitener.axes.shape[1]), 0, np.empty(0)) for v in embedder.views]
        return with_dictionaries(embedder, plain)


class SupervisedViews:
    """Each patch carries its track's label."""

    def embedder(self, data, rng, reuse):
        embedder = super().embedder(data, rng, reuse)
        samples, tracks = sample_patches(data, embedder.front_end, rng)
        targets = targets_of(data)[tracks]
        fitted = [
            supervised(
                view.whitener(patches),
                targets,
                view.shape[2],
                self.alpha,
                data,
                rng,
                readout="joint",
            )
            for view, patches in zip(embedder.views, samples, strict=True)
        ]
        return with_atoms(embedder, [estimator.components_ for estimator in fitted])


class SecondLayer:
    """A supervised dictionary on the embeddings takes the place of the ridge head."""

    def train(self, data, rng, reuse):
        model = super().train(data, rng, reuse)
        rows = embed(model.embedder, data, rng, augmented_share=self.degraded)

        def reduced(coordinates):
            return unit_rows(np.atleast_2d(coordinates)[:, :256])

        layer = supervised(
            reduced(rows.coordinates), targets_of(data)[rows.tracks], 256, 0.02, data, rng
        )
        answer = getattr(layer, "decision_function", layer.predict)
        return replace(
            model, head=lambda x: answer(reduced(rows.subspace(x))).reshape(*x.shape[:-1], -1)
        )


class TaskDriven:
    """Gradient steps on the atoms, through the head, the pooling and the lasso."""

    def embedder(self, data, rng, reuse):
        return self.step(self.step(super().embedder(data, rng, reuse), data, rng), data, rng)

    def step(self, embedder, data, rng, rate=0.15):
        rows = embed(embedder, data, rng, augmented_share=0)
        targets = targets_of(data)[rows.tracks]
        fit = fit_ridge(rows.coordinates, targets, data.groups[rows.tracks], rng, data.n_jobs)
        # Training errors are near zero, so the held-out ones have to give the direction.
        errors = dict(zip(rows.tracks, fit.held_out - targets, strict=True))
        weights = rows.subspace.lift(fit.linear).weights / (2 * rows.subspace.mean[:, None] + 1e-3)

        def gradients(index, segments):
            pulls, rng = embedder.by_view(weights @ errors[index]), np.random.default_rng(index)
            return [
                self.gradient(view, segments[0], embedder.front_end, own, rng)
                for view, own in zip(embedder.views, pulls, strict=True)
            ]

        sums = [0] * len(embedder.views)
        for found in data.map(embedder.front_end, gradients, ""):
            sums = [total + part for total, part in zip(sums, found, strict=True)]
        moves = [rate * total / np.sqrt(np.square(total).sum(axis=1).mean()) for total in sums]
        pairs = zip(embedder.views, moves, strict=True)
        return with_atoms(
            embedder, [unit_rows(v.dictionary.atoms - m).astype("f4") for v, m in pairs]
        )

    @staticmethod
    def gradient(view, segment, front_end, pulls, rng, count=96, most=20):
        patches = view.view.audible_patches(segment, front_end)[0]
        positions = rng.integers(patches.shape[1], size=count)
        X = view.whitener(patches[rng.integers(len(patches), size=count), positions])
        codes, atoms = view.dictionary(X), view.dictionary.atoms.astype("f4")
        slopes = pulls[positions, 0] * (codes > 0) - pulls[positions, 1] * (codes < 0)
        active = np.argpartition(-np.abs(codes), most, axis=1)[:, :most]
        chosen = atoms[active] * (np.take_along_axis(codes, active, axis=1) != 0)[..., None]
        grams = chosen @ chosen.swapaxes(1, 2) + 0.01 * np.eye(most)
        betas = np.zeros_like(slopes)
        solved = np.linalg.solve(grams, np.take_along_axis(slopes, active, axis=1)[..., None])
        np.put_along_axis(betas, active, solved[..., 0], axis=1)
        return betas.T @ (X - codes @ atoms) - codes.T @ (betas @ atoms)


VARIANTS = {
    "the default: sparse coding, no supervision": (),
    "no sparse coding": (NoCoding,),
    "supervised dictionaries on the views": (SupervisedViews,),
    "a supervised second layer": (SecondLayer,),
    "task-driven updates": (TaskDriven,),
}


def variant(task, changes, **settings):
    """The task's multiscale method with a linear head, and with some classes mixed in."""
    base = {"genre": Genre, "emotion": Emotion}[task]
    return dataclass(frozen=True)(type("Variant", (*changes, base), {}))(kernel=False, **settings)


def main():
    data = parse_data_folder(__doc__)
    tested = {
        e.path
        for e in read_sources([data / "gtzan/six-filtered.csv"], "genre").examples
        if e.split == "test"
    }
    gtzan = Dataset(
        [
            e
            for e in read_sources([data / "gtzan/six.csv"], "genre").examples
            if e.path not in tested
        ]
    )
    deam = read_sources([data / "deam/dynamic.csv"], "emotion")
    rows = []
    for name, changes in VARIANTS.items():
        genre, emotion = variant("genre", changes), variant("emotion", changes)
        accuracies = [
            cross_validate("genre", gtzan, [genre], Workers(), seed=seed)
            .results[0]
            .scores["accuracy"]
            .value
            for seed in range(2)
        ]
        scores = cross_validate("emotion", deam, [emotion], Workers()).results[0].scores
        rows.append(
            [name, np.mean(accuracies), scores["valence_rmse"].value, scores["arousal_rmse"].value]
        )
    print_table(["variant", "GTZAN accuracy", "DEAM valence RMSE", "DEAM arousal RMSE"], rows)


if __name__ == "__main__":
    main()
