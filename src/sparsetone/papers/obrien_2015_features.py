"""The thesis's features for each 500 ms block (sections 5.3 and 5.4)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.audio.contrast import normalise_contrast
from sparsetone.audio.decode import RATE, resample
from sparsetone.audio.levels import BLOCK_SECONDS, local_power
from sparsetone.audio.pooling import pyramid
from sparsetone.audio.spectra import cepstra, magnitudes
from sparsetone.models.base import Features, FrontEnd, count_blocks

_FRAMES_PER_BLOCK = 20
_N_MFCC = 20


@dataclass(frozen=True, eq=False)
class BlockFeatures(FrontEnd):
    """One row for each block, from 50 ms spectra every 25 ms."""

    sliding = True

    kind: Literal["pyramid", "mfcc", "chroma", "none"]
    bank: Array | None = None
    rate: int = 11_025
    window_length: int = 551
    fft_length: int = 1024

    def spectra(self, samples: Array) -> Array:
        """Magnitudes, exactly twenty frames to each block."""
        spectra = magnitudes(
            resample(samples, RATE, self.rate),
            window_length=self.window_length,
            hop_length=self.rate * BLOCK_SECONDS / _FRAMES_PER_BLOCK,
            fft_length=self.fft_length,
        )
        wanted = count_blocks(len(samples) / RATE) * _FRAMES_PER_BLOCK
        return spectra[np.minimum(np.arange(wanted), len(spectra) - 1)]

    def __call__(self, samples: Array) -> Features:
        if self.kind == "none":
            return {"blocks": np.zeros((count_blocks(len(samples) / RATE), 1), np.float32)}
        spectra = self.spectra(samples)
        if self.bank is None:
            cells = pyramid(normalise_contrast(unit_rows(spectra)), block_length=_FRAMES_PER_BLOCK)
            return {"blocks": cells.astype(np.float16)}
        powers = np.square(spectra[:, : len(self.bank)]) @ self.bank
        if self.kind == "mfcc":
            frames = cepstra(_local_decibels(powers, samples), _N_MFCC)
        else:
            frames = unit_rows(powers)
        blocks = frames.reshape(-1, _FRAMES_PER_BLOCK, frames.shape[1])
        return {"blocks": np.hstack([blocks.mean(axis=1), blocks.std(axis=1)])}


def _local_decibels(powers: Array, samples: Array) -> Array:
    """Band levels relative to the RMS around each frame, with a floor 70 dB below their mean."""
    frame_seconds = BLOCK_SECONDS / _FRAMES_PER_BLOCK
    starts = np.minimum(np.arange(len(powers)) * frame_seconds * RATE, len(samples) - 1).astype(int)
    squares = np.add.reduceat(np.square(samples), starts) / np.float32(frame_seconds * RATE)
    floor = 1e-7 * local_power(powers.mean(axis=1), frame_seconds)
    levels: Array = 10 * np.log10((powers + floor) / local_power(squares, frame_seconds))
    return levels
