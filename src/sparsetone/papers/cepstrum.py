"""MFCC frames, which the baseline and the similarity paper's codewords both start from."""

from dataclasses import dataclass
from typing import Self

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE
from sparsetone.audio.spectra import band_powers, cepstra, decibels, mel_bank


@dataclass(frozen=True, eq=False)
class Cepstrum:
    """Half-overlapping frames at 22,050 Hz, through a stored mel filter bank."""

    window_length: int
    count: int
    bank: Array

    @classmethod
    def design(cls, window_length: int, n_bands: int, count: int) -> Self:
        bank = mel_bank(
            rate=RATE, fft_length=window_length, n_bands=n_bands, low_hz=0, high_hz=RATE / 2
        )
        return cls(window_length, count, bank)

    def __call__(self, samples: Array) -> Array:
        """Shape (n_frames, count)."""
        length = self.window_length
        powers = band_powers(samples, self.bank, window_length=length, hop_length=length // 2)
        return cepstra(decibels(powers, range_db=70), self.count)
