"""The multiscale front end: one spectrogram that is sharp in time, and one sharp in pitch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE
from sparsetone.audio.levels import local_power
from sparsetone.audio.spectra import band_powers, mel_bank, pitch_bank
from sparsetone.pipeline.features import Features, FrontEnd, Picture

_SILENT_POWER = 1e-5  # Of a frame, relative to the mean


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """Band powers relative to their local mean, compressed by a small power, as loudness is."""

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
        """The bank, which is stored in half precision, ready for use."""
        return self.bank.astype(np.float32)

    @cached_property
    def centres_hz(self) -> Array:
        """Each band's centre of gravity."""
        hertz = np.arange(len(self.bank)) * RATE / self.window_length
        centres: Array = hertz @ self.filters / self.filters.sum(axis=0)
        return centres

    def __call__(self, samples: Array) -> Array:
        """Shape (n_frames, n_bands)."""
        lengths = {"window_length": self.window_length, "hop_length": self.hop_length}
        return self.compress(band_powers(samples, self.filters, **lengths))

    def compress(self, powers: Array) -> Array:
        """Levels from band powers."""
        mean = local_power(np.einsum("ij->i", powers) / powers.shape[1], self.frame_seconds)
        levels: Array = (powers / mean + np.float32(self.floor)) ** np.float32(self.exponent)
        return levels

    def expand(self, levels: Array) -> Array:
        """Relative band powers from levels."""
        return np.maximum(
            levels.astype(np.float32) ** np.float32(1 / self.exponent) - self.floor, 0
        )

    def audible(self, levels: Array) -> Array:
        """Which frames hold more than silence."""
        sounding: Array = (levels > (10 * _SILENT_POWER) ** self.exponent).any(axis=1)
        return sounding


@dataclass(frozen=True, eq=False)
class Spectrograms(FrontEnd):
    """``mel``: 64 bands every 12 ms. ``pitch``: six octaves in quarter tones, every 93 ms."""

    sliding = True

    mel: Spectrogram
    pitch: Spectrogram

    @classmethod
    def design(cls) -> Self:
        mel = mel_bank(rate=RATE, fft_length=1024, n_bands=64, low_hz=30, high_hz=11_000)
        pitch = pitch_bank(rate=RATE, fft_length=4096, notes=np.arange(36, 108, 0.5))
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
