"""O'Brien's emotion systems (chapter 5) and baselines: each block on its own, then ridge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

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
_CELLS = ["0-500", "0-250", "250-500", "0-125", "125-250", "250-375", "375-500"]
_RATE, _FFT_LENGTH = BlockFeatures.rate, BlockFeatures.fft_length


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockModel(EmotionModel):
    front_end: BlockFeatures
    scaler: Scaler
    dictionary: Dictionary | None
    head: Linear

    def predict_blocks(self, segment: SegmentFeatures, blocks: Array) -> Array:
        rows = self.scaler(segment["blocks"][blocks])
        return self.head(rows if self.dictionary is None else self.dictionary(rows))

    def atoms(self) -> list[Atoms]:
        if self.dictionary is None:
            return []
        images = self.dictionary.atoms.reshape(
            len(self.dictionary.atoms), len(_CELLS), -1
        ).swapaxes(1, 2)
        hertz = np.linspace(0, self.front_end.rate / 2, images.shape[1], endpoint=False)
        axes = {"frequency (Hz)": hertz, "part of the block (ms)": np.array(_CELLS)}
        about = "A block's spectrum, max-pooled whole, in halves and in quarters."
        return [Atoms("pyramids", about, images, axes, self.dictionary.history)]

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        """Its codes have signs, so either direction counts."""
        return {
            name: [
                AtomChoice(0, atom, float(abs(row[atom])), int(np.sign(row[atom])))
                for atom in np.argsort(-abs(row))[:TOP_ATOMS].tolist()
            ]
            for name, row in zip(OUTPUTS, self.head.weights.T, strict=True)
            if self.dictionary
        }

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array] | None:
        code = self.dictionary
        return None if code is None else ("blocks", code(self.scaler(segment["blocks"])))


@dataclass(frozen=True)
class _Blocks:
    """Labelled blocks, and the group of each one's track."""

    rows: Array
    targets: Array
    groups: Array

    @classmethod
    def collect(
        cls, train_set: TrainSet, front_end: FrontEnd, rng: np.random.Generator
    ) -> "_Blocks":
        def draw(
            index: int, segments: list[SegmentFeatures], share: float, _: object
        ) -> list[Array]:
            targets = block_labels(train_set.examples[index], segments)
            kept = np.flatnonzero(~np.isnan(targets[:, 0]))
            kept = kept[np.linspace(0, len(kept) - 1, min(int(share), len(kept))).astype(int)]
            rows = np.concatenate([own.features["blocks"][own.core] for own in segments])
            return [rows[kept], targets[kept]]

        chosen, unused = train_set.choose(_MAX_BLOCKS // 4, rng), np.random.default_rng(0)
        (rows, targets), owners = train_set.sample(front_end, draw, _MAX_BLOCKS, chosen, unused)
        if not len(rows):
            raise InputError("no label's time lies within the audible part of its track")
        return cls(rows.astype(np.float32), targets, train_set.groups[owners])

    def where(self, mask: Array) -> "_Blocks":
        return _Blocks(self.rows[mask], self.targets[mask], self.groups[mask])


@dataclass(frozen=True)
class Mean(Method):
    """The training labels' mean, whatever the music."""

    name = "mean"
    model = BlockModel

    def front_end(self) -> BlockFeatures:
        return BlockFeatures("none")

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> BlockModel:
        front_end, n_jobs = self.front_end(), train_set.n_jobs
        blocks = _Blocks.collect(train_set, front_end, rng)
        scaler = Scaler.fit(blocks.rows)
        fit = fit_ridge(scaler(blocks.rows), blocks.targets, blocks.groups, rng, n_jobs)
        return BlockModel(front_end=front_end, scaler=scaler, dictionary=None, head=fit.linear)


@dataclass(frozen=True)
class Mfcc(Mean):
    """The mean and deviation of 20 MFCCs in each block."""

    name = "mfcc"

    def front_end(self) -> BlockFeatures:
        bank = mel_bank(rate=_RATE, fft_length=_FFT_LENGTH, n_bands=64, low_hz=0, high_hz=_RATE / 2)
        return BlockFeatures("mfcc", bank)


@dataclass(frozen=True)
class Chroma(Mean):
    """The mean and deviation of the twelve pitch classes in each block."""

    name = "chroma"

    def front_end(self) -> BlockFeatures:
        return BlockFeatures("chroma", chroma_bank(rate=_RATE, fft_length=_FFT_LENGTH))


@dataclass(frozen=True)
class SparseCoding(Method):
    """Section 5.4. Settings left at None are chosen on a quarter of the training tracks.

    The centred pyramids are scaled to a mean square norm of one, and ``alpha`` is in that unit.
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
        front_end, n_jobs = self.front_end(), train_set.n_jobs
        blocks = _Blocks.collect(train_set, front_end, rng)
        rows, mean = blocks.rows, blocks.rows.mean(axis=0)
        rows -= mean
        scale = np.sqrt(np.mean(row_norms(rows) ** 2, keepdims=True)) + np.float32(1e-12)
        rows /= scale
        chosen = self._tune(blocks, rng, n_jobs)
        dictionary, readouts = self._fit(blocks, chosen, rng, n_jobs)
        return BlockModel(
            front_end=front_end,
            info={"chosen": chosen},
            scaler=Scaler(mean, scale),
            dictionary=dictionary,
            head=readouts[chosen["readout"]],
        )

    def _choices(self) -> dict[str, list[Any]]:
        """The values to try for each setting; the search starts from the first of each."""
        return {"alpha": [0.03, 0.012, 0.08], "n_components": [64, 24, 256], "readout": ["refit"]}

    def _estimator(self, settings: dict[str, Any]) -> Any:
        from sparsetone.sparse.online import OnlineDictionary

        # The supervised dictionary's start takes half as long again, so this gets the same total.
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
        estimator = self._estimator(settings).set_params(random_state=rng, n_jobs=n_jobs)
        codes = np.asarray(estimator.fit_transform(blocks.rows, blocks.targets))
        readouts = {"refit": fit_ridge(codes, blocks.targets, blocks.groups, rng, n_jobs).linear}
        if hasattr(estimator, "joint_coef_"):
            readouts["joint"] = Linear(estimator.joint_coef_.T.copy(), estimator.intercept_)
        return Dictionary.of(estimator), readouts

    def _tune(
        self, blocks: _Blocks, rng: np.random.Generator, n_jobs: int | None
    ) -> dict[str, Any]:
        choices = {
            name: values if getattr(self, name, None) is None else [getattr(self, name)]
            for name, values in self._choices().items()
        }
        held = assign_folds(blocks.groups, 4, rng) == 0
        if held.all() or all(len(values) == 1 for values in choices.values()):
            return {name: values[0] for name, values in choices.items()}
        inner, readout_names = blocks.where(~held), choices.pop("readout")

        def judge(settings: dict[str, Any]) -> tuple[float, dict[str, Any]]:
            dictionary, readouts = self._fit(inner, settings, rng, n_jobs)
            codes = dictionary(blocks.rows[held])
            error, readout = min(
                (float(np.square(readouts[name](codes) - blocks.targets[held]).mean()), name)
                for name in readout_names
            )
            return error, {**settings, "readout": readout}

        return _coordinate_search(choices, judge)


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


def _coordinate_search(
    choices: dict[str, list[Any]], judge: Callable[[dict[str, Any]], tuple[float, dict[str, Any]]]
) -> dict[str, Any]:
    """Vary one setting at a time, keeping whatever lowers the error."""
    best = judge({name: values[0] for name, values in choices.items()})
    for name, values in choices.items():
        trials = [judge({**best[1], name: value}) for value in values[1:]]
        best = min([best, *trials], key=lambda trial: trial[0])
    return best[1]
