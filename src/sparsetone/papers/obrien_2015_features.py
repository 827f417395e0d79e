"""O'Brien's emotion features for each 500 ms block (sections 5.3 and 5.4)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.audio.contrast import normalise_contrast
from sparsetone.audio.decode import RATE
from sparsetone.audio.levels import BLOCK_SECONDS, local_power
from sparsetone.audio.pooling import pyramid
from sparsetone.audio.resampling import resample
from sparsetone.audio.spectra import magnitudes, mfcc
from sparsetone.pipeline.features import Features, FrontEnd, Picture, count_blocks

_FRAMES_PER_BLOCK = 20
_FRAME_SECONDS = BLOCK_SECONDS / _FRAMES_PER_BLOCK
_N_MFCC = 20


@dataclass(frozen=True, eq=False)
class BlockFeatures(FrontEnd):
    """Computes one row of features for each block, from 50 ms spectra taken every 25 ms.

    ``bank`` is the filter bank of the kinds ``mfcc`` and ``chroma``. The kind ``none`` gives zeros.
    """

    sliding = True

    kind: Literal["pyramid", "mfcc", "chroma", "none"]
    bank: Array | None = None
    rate: int = 11_025
    window_length: int = 551
    fft_length: int = 1024

    def spectra(self, samples: Array) -> Array:
        """Return magnitude spectra, exactly twenty for each block. The last may be repeated."""
        spectra = magnitudes(
            resample(samples, RATE, self.rate),
            window_length=self.window_length,
            hop_length=self.rate * BLOCK_SECONDS / _FRAMES_PER_BLOCK,
            fft_length=self.fft_length,
        )
        n_frames = count_blocks(len(samples) / RATE) * _FRAMES_PER_BLOCK
        return spectra[np.minimum(np.arange(n_frames), len(spectra) - 1)]

    def __call__(self, samples: Array) -> Features:
        if self.kind == "none":
            return {"blocks": np.zeros((count_blocks(len(samples) / RATE), 1), np.float32)}
        spectra = self.spectra(samples)
        if self.bank is None:
            cells = pyramid(normalise_contrast(unit_rows(spectra)), block_length=_FRAMES_PER_BLOCK)
            return {"blocks": cells.astype(np.float16)}
        powers = np.square(spectra[:, : len(self.bank)]) @ self.bank
        if self.kind == "mfcc":
            signal_power = local_power(_frame_powers(samples, len(powers)), _FRAME_SECONDS)
            mean_band_power = local_power(powers.mean(axis=1), _FRAME_SECONDS)
            frames = mfcc(powers / signal_power, _N_MFCC, mean_band_power / signal_power)
        else:
            frames = unit_rows(powers)
        blocks = frames.reshape(-1, _FRAMES_PER_BLOCK, frames.shape[1])
        return {"blocks": np.hstack([blocks.mean(axis=1), blocks.std(axis=1)])}

    def pictures(self, samples: Array) -> list[Picture]:
        blocks = self(samples)["blocks"]
        if self.kind == "pyramid":  # Show the pyramid's first cell, which covers the whole block.
            hertz = np.arange(self.fft_length // 2) * self.rate / self.fft_length
            title = "Contrast-normalised spectra, pooled by block"
            return [Picture(title, blocks[:, : len(hertz)], "frequency (Hz)", hertz)]
        means = blocks[:, : blocks.shape[1] // 2]
        if not means.size:
            return []
        columns = np.arange(means.shape[1])
        if self.kind == "mfcc":
            return [Picture("MFCCs by block", means, "coefficient", columns)]
        return [Picture("Chroma by block", means, "pitch class", columns)]


def _frame_powers(samples: Array, count: int) -> Array:
    """Return the mean squared sample in each of ``count`` consecutive frames."""
    starts = np.minimum(np.arange(count) * _FRAME_SECONDS * RATE, len(samples) - 1).astype(int)
    return np.add.reduceat(np.square(samples), starts) / np.float32(_FRAME_SECONDS * RATE)
