"""Emotion from multiscale descriptions of the seconds around each block."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.embedding.embedder import MultiscaleCoder
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.base import Clip
from sparsetone.models.emotion_base import EmotionModel, block_ends, labels_at
from sparsetone.models.method import Training
from sparsetone.models.multiscale import MultiscaleMethod, MultiscaleModel

_BLOCKS_PER_ROW = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleEmotion(MultiscaleModel, EmotionModel):
    # Patches are taken only every few frames, and where they happen to fall moves a block by 0.03.
    timeline_delays = (896, 2432)

    readout: Linear
    deviations: Array  # Of each column of the training descriptions

    def predict_blocks(self, clip: Clip, blocks: Array) -> Array:
        # The context changes slowly, so every other block can be interpolated.
        some = np.union1d(blocks[::2], blocks[-1:])
        values = self.readout(self.coder.around(clip, self.front_end, some))
        return np.column_stack([np.interp(blocks, some, axis) for axis in values.T])


@dataclass(frozen=True)
class Multiscale(MultiscaleMethod):
    model = MultiscaleEmotion

    def train(self, data: Training) -> MultiscaleEmotion:
        rows = self.rows(data, partial(_labelled_rows, data.examples))
        rows_per_track = np.bincount(rows.tracks[rows.original], minlength=len(data.examples))
        fit = fit_ridge(
            rows.coordinates,
            rows.labels,
            data.groups[rows.tracks],
            data.rng,
            data.n_jobs,
            weights=1 / rows_per_track[rows.tracks],
        )
        return MultiscaleEmotion(
            front_end=rows.front_end,
            coder=rows.coder,
            info={"chosen": {"ridge": fit.penalty}},
            readout=rows.subspace.lift(fit.linear),
            deviations=rows.subspace.deviations.astype(np.float16),
        )


def _labelled_rows(
    examples: list[Example],
    coder: MultiscaleCoder,
    front_end: Spectrograms,
    index: int,
    clips: list[Clip],
) -> tuple[Array, Array]:
    """Neighbouring blocks say nearly the same, so runs of them are averaged into rows."""
    labels = labels_at(examples[index], np.concatenate([block_ends(clip) for clip in clips]))
    rows = []
    while clips:  # Taken off the list, a segment frees its pooled codes.
        clip = clips.pop(0)
        own, labels = np.split(labels, [len(clip.core)])
        blocks = np.flatnonzero(~np.isnan(own[:, 0]))
        if len(blocks):
            described = coder.around(clip, front_end, clip.core[blocks])
            joined = np.hstack([described, own[blocks]], dtype=np.float32)
            cuts = np.flatnonzero(np.diff(blocks // _BLOCKS_PER_ROW)) + 1
            rows += [run.mean(axis=0) for run in np.split(joined, cuts)]
    table = np.array(rows, np.float32).reshape(-1, coder.columns[-1].stop + 2)
    if not examples[index].timeline:
        table = table.mean(axis=0, keepdims=True)
    return table[:, :-2], table[:, -2:].copy()
