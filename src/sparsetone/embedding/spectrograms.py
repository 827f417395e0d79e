"""The multiscale front end: a spectrogram with fine time steps, and one with fine pitch steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE
from sparsetone.audio.levels import local_power
from sparsetone.audio.spectra import band_powers, mel_bank, pitch_bank
from sparsetone.pipeline.features import Features, FrontEnd, Picture

_AUDIBLE_POWER = 1e-4  # A frame is audible if a band has this power, relative to the local mean.


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """Computes levels: band powers relative to their local mean, raised to a small exponent.

    The exponent compresses the powers, much as human hearing does.
    """

    window_length: int
    hop_length: int
    bank: Array
    floor: float = 1e-7
    exponent: float = 0.15

    @property
    def frame_seconds(self) -> float:
        return self.hop_length / RATE

    @cached_property
    def filters(self) -> Array:
        """The filter bank in single precision. ``bank`` is stored in half precision."""
        return self.bank.astype(np.float32)

    @cached_property
    def centres_hz(self) -> Array:
        """The centroid of each band's filter."""
        hertz = np.arange(len(self.bank)) * RATE / self.window_length
        centres: Array = hertz @ self.filters / self.filters.sum(axis=0)
        return centres

    def __call__(self, samples: Array) -> Array:
        """Return the levels, with shape (n_frames, n_bands)."""
        powers = band_powers(
            samples, self.filters, window_length=self.window_length, hop_length=self.hop_length
        )
        return self.compress(powers)

    def compress(self, powers: Array) -> Array:
        """Convert band powers to levels."""
        mean = local_power(np.einsum("ij->i", powers) / powers.shape[1], self.frame_seconds)
        levels: Array = (powers / mean + np.float32(self.floor)) ** np.float32(self.exponent)
        return levels

    def expand(self, levels: Array) -> Array:
        """Convert levels back to band powers, relative to their local mean."""
        return np.maximum(
            levels.astype(np.float32) ** np.float32(1 / self.exponent) - self.floor, 0
        )

    def audible(self, levels: Array) -> Array:
        """Return a mask of the frames that are not silent."""
        is_audible: Array = (levels > _AUDIBLE_POWER**self.exponent).any(axis=1)
        return is_audible


@dataclass(frozen=True, eq=False)
class Spectrograms(FrontEnd):
    """The two spectrograms that the views read.

    ``mel`` has 64 bands every 12 ms. ``pitch`` has six octaves in quarter tones, every 93 ms.
    """

    sliding = True

    mel: Spectrogram
    pitch: Spectrogram

    @classmethod
    def design(cls) -> Self:
        """Build the front end for a new model. A stored model has its filter banks in its file."""
        mel = mel_bank(rate=RATE, fft_length=1024, n_bands=64, low_hz=30, high_hz=11_000)
        midi_notes = np.arange(36, 108, 0.5)  # From C2 up to C8
        pitch = pitch_bank(rate=RATE, fft_length=4096, notes=midi_notes)
        return cls(
            Spectrogram(1024, 256, mel.astype(np.float16)),
            Spectrogram(4096, 2048, pitch.astype(np.float16)),
        )

    def __getitem__(self, name: str) -> Spectrogram:
        return {"mel": self.mel, "pitch": self.pitch}[name]

    def __call__(self, samples: Array) -> Features:
        return {name: self[name](samples).astype(np.float16) for name in ("mel", "pitch")}

    def pictures(self, samples: Array) -> list[Picture]:
        return [
            Picture(
                f"{name.title()} spectrogram",
                levels - levels.min(),
                "frequency (Hz)",
                self[name].centres_hz,
            )
            for name, levels in self(samples).items()
        ]
