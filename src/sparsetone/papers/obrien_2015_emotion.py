"""O'Brien's emotion systems (chapter 5) and their baselines.

Each predicts valence and arousal for one 500 ms block at a time, with linear regression.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.audio.spectra import chroma_bank, mel_bank
from sparsetone.errors import InputError
from sparsetone.learn.linear import Linear, Scaler
from sparsetone.learn.ridge import fit_ridge
from sparsetone.learn.splits import assign_folds
from sparsetone.models.base import Method, Model
from sparsetone.models.emotion import OUTPUTS, EmotionModel, block_labels
from sparsetone.papers.obrien_2015_features import BlockFeatures
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import TOP_ATOMS, AtomChoice, Atoms, Dictionary

_MAX_BLOCKS = 48_000
_MIN_BLOCKS_PER_TRACK = 4  # With more tracks than this allows, a random subset is used.
_TUNING_FOLDS = 4  # Settings are compared on one of these folds.
# The cells of a block's pooling pyramid, as spans in milliseconds
_CELLS = ["0-500", "0-250", "250-500", "0-125", "125-250", "250-375", "375-500"]
_RATE = BlockFeatures.rate
_FFT_LENGTH = BlockFeatures.fft_length


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockModel(EmotionModel):
    """Maps a block's scaled features, or their sparse codes, linearly to valence and arousal."""

    front_end: BlockFeatures
    scaler: Scaler
    dictionary: Dictionary | None
    head: Linear

    @property
    def analysis_uses_solver(self) -> bool:
        return self.dictionary is not None

    def predict_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        rows = self.scaler(segment["blocks"][blocks])
        return self.head(rows if self.dictionary is None else self.dictionary(rows))

    def atoms(self) -> list[Atoms]:
        if self.dictionary is None:
            return []
        atoms = self.dictionary.atoms
        images = atoms.reshape(len(atoms), len(_CELLS), -1).swapaxes(1, 2)
        hertz = np.linspace(0, self.front_end.rate / 2, images.shape[1], endpoint=False)
        axes = {"frequency (Hz)": hertz, "part of the block (ms)": np.array(_CELLS)}
        about = "A block's spectrum, max-pooled whole, in halves and in quarters."
        return [Atoms("pyramids", about, images, axes, self.dictionary.history)]

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        """Rank the atoms by absolute weight, since a code can be positive or negative."""
        if self.dictionary is None:
            return {}
        top_atoms = {}
        for output, weights in zip(OUTPUTS, self.head.weights.T, strict=True):
            top_atoms[output] = [
                AtomChoice(0, atom, float(abs(weights[atom])), int(np.sign(weights[atom])))
                for atom in np.argsort(-abs(weights))[:TOP_ATOMS].tolist()
            ]
        return top_atoms

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array] | None:
        if self.dictionary is None:
            return None
        return "blocks", self.dictionary(self.scaler(segment["blocks"]))


@dataclass(frozen=True)
class _Blocks:
    """Training blocks: their features, their labels, and the group of each block's track."""

    rows: Array
    targets: Array
    groups: Array

    @classmethod
    def collect(
        cls, train_set: TrainSet, front_end: FrontEnd, rng: np.random.Generator
    ) -> "_Blocks":
        """Take labelled blocks at even steps from each track, at most ``_MAX_BLOCKS`` in all."""

        def draw(
            index: int, segments: list[SegmentFeatures], max_blocks: float, _: object
        ) -> list[Array]:
            targets = block_labels(train_set.examples[index], segments)
            labelled = np.flatnonzero(~np.isnan(targets[:, 0]))
            count = min(int(max_blocks), len(labelled))
            kept = labelled[np.linspace(0, len(labelled) - 1, count).astype(int)]
            rows = np.concatenate(
                [segment.features["blocks"][segment.core] for segment in segments]
            )
            return [rows[kept], targets[kept]]

        tracks = train_set.choose(_MAX_BLOCKS // _MIN_BLOCKS_PER_TRACK, rng)
        unused_rng = np.random.default_rng(0)  # draw is not random, so rng is left as it is.
        (rows, targets), row_tracks = train_set.sample(
            front_end, draw, _MAX_BLOCKS, tracks, unused_rng
        )
        if not len(rows):
            raise InputError("no label's time lies within the audible part of its track")
        return cls(rows.astype(np.float32), targets, train_set.groups[row_tracks])

    def where(self, mask: Array) -> "_Blocks":
        return _Blocks(self.rows[mask], self.targets[mask], self.groups[mask])


class _Trial(NamedTuple):
    """Settings that were tried, and their mean squared error on held-out blocks."""

    error: float
    settings: dict[str, Any]


@dataclass(frozen=True)
class Mean(Method):
    """Predicts the mean of the training labels: it is ridge regression on a constant feature.

    The subclasses run the same regression on real features.
    """

    name = "mean"
    model = BlockModel

    def front_end(self) -> BlockFeatures:
        return BlockFeatures("none")

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> BlockModel:
        front_end = self.front_end()
        blocks = _Blocks.collect(train_set, front_end, rng)
        scaler = Scaler.fit(blocks.rows)
        fit = fit_ridge(scaler(blocks.rows), blocks.targets, blocks.groups, rng, train_set.n_jobs)
        return BlockModel(front_end=front_end, scaler=scaler, dictionary=None, head=fit.linear)


@dataclass(frozen=True)
class Mfcc(Mean):
    """Ridge regression on the mean and standard deviation of 20 MFCCs in each block."""

    name = "mfcc"

    def front_end(self) -> BlockFeatures:
        bank = mel_bank(rate=_RATE, fft_length=_FFT_LENGTH, n_bands=64, low_hz=0, high_hz=_RATE / 2)
        return BlockFeatures("mfcc", bank)


@dataclass(frozen=True)
class Chroma(Mean):
    """Ridge regression on the mean and standard deviation of each pitch class in each block."""

    name = "chroma"

    def front_end(self) -> BlockFeatures:
        return BlockFeatures("chroma", chroma_bank(rate=_RATE, fft_length=_FFT_LENGTH))


@dataclass(frozen=True)
class SparseCoding(Method):
    """Section 5.4: ridge regression on sparse codes, from a dictionary learned without labels.

    Settings left at None are tuned on a held-out quarter of the training tracks. The features are
    centred and scaled to a mean squared norm of one, and ``alpha`` is relative to that scale.
    """

    name = "sc"
    model = BlockModel

    n_components: int | None = None
    alpha: float | None = None
    max_iter: int = 24

    def front_end(self) -> BlockFeatures:
        return BlockFeatures("pyramid")

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> BlockModel:
        front_end = self.front_end()
        blocks = _Blocks.collect(train_set, front_end, rng)
        rows = blocks.rows  # They are centred and scaled in place, to save memory.
        mean = rows.mean(axis=0)
        rows -= mean
        scale = np.sqrt(np.mean(row_norms(rows) ** 2, keepdims=True)) + np.float32(1e-12)
        rows /= scale
        chosen = self._tune(blocks, rng, train_set.n_jobs)
        dictionary, readouts = self._fit(blocks, chosen, rng, train_set.n_jobs)
        return BlockModel(
            front_end=front_end,
            info={"chosen": chosen},
            scaler=Scaler(mean, scale),
            dictionary=dictionary,
            head=readouts[chosen["readout"]],
        )

    def _choices(self) -> dict[str, list[Any]]:
        """Return the values to try for each setting. The search starts from the first values."""
        return {"alpha": [0.03, 0.012, 0.08], "n_components": [64, 24, 256], "readout": ["refit"]}

    def _estimator(self, settings: dict[str, Any]) -> Any:
        """Return the dictionary learner for these settings, not yet fitted."""
        from sparsetone.sparse.online import OnlineDictionary

        # The supervised method adds max_iter / 2 steps of initialisation. This matches its total.
        return OnlineDictionary(
            settings["n_components"], settings["alpha"], max_iter=self.max_iter * 3 // 2
        )

    def _fit(
        self,
        blocks: _Blocks,
        settings: dict[str, Any],
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> tuple[Dictionary, dict[str, Linear]]:
        """Learn a dictionary. Return it, and the maps from its codes to the labels, by name."""
        estimator = self._estimator(settings).set_params(random_state=rng, n_jobs=n_jobs)
        codes = np.asarray(estimator.fit_transform(blocks.rows, blocks.targets))
        readouts = {"refit": fit_ridge(codes, blocks.targets, blocks.groups, rng, n_jobs).linear}
        if hasattr(estimator, "joint_coef_"):
            readouts["joint"] = Linear(estimator.joint_coef_.T.copy(), estimator.intercept_)
        return Dictionary.of(estimator), readouts

    def _tune(
        self, blocks: _Blocks, rng: np.random.Generator, n_jobs: int | None
    ) -> dict[str, Any]:
        """Return a value for every setting: the user's, or else the best on held-out blocks."""
        choices = self._choices()
        for name in choices:
            user_value = getattr(self, name, None)
            if user_value is not None:
                choices[name] = [user_value]
        held_out = assign_folds(blocks.groups, _TUNING_FOLDS, rng) == 0
        if held_out.all() or all(len(values) == 1 for values in choices.values()):
            return _first_values(choices)
        training_blocks = blocks.where(~held_out)
        readout_names = choices.pop("readout")  # One fit gives all read-outs.

        def try_settings(settings: dict[str, Any]) -> _Trial:
            dictionary, readouts = self._fit(training_blocks, settings, rng, n_jobs)
            codes = dictionary(blocks.rows[held_out])
            errors = {
                name: float(np.square(readouts[name](codes) - blocks.targets[held_out]).mean())
                for name in readout_names
            }
            best_readout = min(sorted(errors), key=lambda name: errors[name])
            return _Trial(errors[best_readout], {**settings, "readout": best_readout})

        return _coordinate_search(choices, try_settings)


@dataclass(frozen=True)
class Supervised(SparseCoding):
    """Section 5.5: the dictionary and the regression are learned together."""

    name = "ssc"

    label_share: float | None = None
    readout: Literal["refit", "joint"] | None = None

    def _choices(self) -> dict[str, list[Any]]:
        return {
            **super()._choices(),
            "label_share": [0.05, 0.005, 0.3],
            "readout": ["refit", "joint"],
        }

    def _estimator(self, settings: dict[str, Any]) -> Any:
        from sparsetone.sparse.regression import RegressionDictionary

        return RegressionDictionary(
            settings["n_components"],
            settings["alpha"],
            label_share=settings["label_share"],
            readout="joint",
            max_iter=self.max_iter,
        )


METHODS = SparseCoding, Supervised, Mfcc, Chroma, Mean


def _first_values(choices: dict[str, list[Any]]) -> dict[str, Any]:
    return {name: values[0] for name, values in choices.items()}


def _coordinate_search(
    choices: dict[str, list[Any]], try_settings: Callable[[dict[str, Any]], _Trial]
) -> dict[str, Any]:
    """Vary one setting at a time, keep each change that lowers the error, and return the result."""
    best = try_settings(_first_values(choices))
    for name, values in choices.items():
        trials = [try_settings({**best.settings, name: value}) for value in values[1:]]
        best = min([best, *trials], key=lambda trial: trial.error)
    return best.settings
