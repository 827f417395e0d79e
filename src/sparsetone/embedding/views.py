"""The six ways in which the spectrograms are cut into patches."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array
from sparsetone.audio.levels import moving_mean
from sparsetone.embedding.spectrograms import Spectrogram, Spectrograms
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.sparse.dictionary import Atoms

_PEAK_BANDS = 9
_SPECTRUM_KNEE = 0.2  # Magnitudes below this, times the root of the patch's size, stay linear.
_KINDS = {
    "patch": "A patch",
    "centred": "What departs from the local mean spectrum in a patch",
    "spectrum": "The two-dimensional spectrum of a patch",
    "chroma": "The pitch classes of the low and the high octaves in a patch",
}


@dataclass(frozen=True)
class View:
    """Patches of ``frames`` by ``bands``, taken every ``frame_step`` and ``band_step``.

    ``kind`` says what is coded: the patch itself; the same less the local mean spectrum;
    the magnitude of its two-dimensional spectrum, which is the same wherever in the patch a
    figure stands; or its pitch classes, turned so that the strongest comes first.
    """

    name: str
    source: Literal["mel", "pitch"]
    kind: Literal["patch", "centred", "spectrum", "chroma"]
    average: int  # Frames averaged into one, before all else
    frames: int
    frame_step: int
    bands: int
    band_step: int
    n_atoms: int
    weight: float = 1.0

    def patches(self, levels: Array, frame_seconds: float) -> Array:
        """Shape (n_times, n_positions, n_values), with a position for each step along the bands."""
        if self.kind == "centred":
            levels = levels - moving_mean(levels, frame_seconds)
        elif self.kind == "chroma":
            levels = _pitch_classes(levels)
        patches = self._windows(levels, self.bands)[:, :: self.band_step]
        if self.kind == "spectrum":
            patches = _log_spectrum(patches)
        elif self.kind == "chroma":
            patches = _turn_to_strongest(patches)
        return patches.reshape(*patches.shape[:2], -1)

    def audible_patches(
        self, segment: SegmentFeatures, front_end: Spectrograms
    ) -> tuple[Array, Array]:
        """The patches less those of silence, and the time of each within the segment."""
        source, levels = (
            front_end[self.source],
            segment.once(self.source, lambda: segment[self.source]),
        )
        patches = self.patches(levels, source.frame_seconds)
        flags = source.audible(levels)[:, None].astype(np.float32)
        audible = np.asarray(self._windows(flags, 1).any(axis=(1, 2, 3)))
        centres = (np.arange(len(patches)) * self.frame_step + self.frames / 2) * self.average
        kept = slice(None) if audible.all() or not audible.any() else audible
        return patches[kept], centres[kept] * source.frame_seconds

    def as_atoms(self, patches: Array, source: Spectrogram, history: Array) -> Atoms:
        """Rows like those of :meth:`patches`, as pictures with time or modulation across."""
        images = patches.reshape(len(patches), self.frames, -1).swapaxes(1, 2)
        step_seconds = self.average * source.frame_seconds
        across = {"time (ms)": np.arange(self.frames) * step_seconds * 1000}
        if self.kind == "spectrum":
            images = np.fft.fftshift(images, axes=2)
            per_unit, unit = (24, "octave") if self.source == "pitch" else (1, "mel band")
            up = {f"cycles per {unit}": np.arange(images.shape[1]) * per_unit / self.bands}
            across = {"modulation (Hz)": np.fft.fftshift(np.fft.fftfreq(self.frames, step_seconds))}
        elif self.kind == "chroma":
            names = [f"{register} {step}" for register in ("low", "high") for step in range(12)]
            up = {"semitones above root": np.array(names)}
        else:
            up = {
                "frequency (Hz)": sliding_window_view(source.centres_hz, self.bands)[
                    :: self.band_step
                ]
            }
        span = f"{self.frames * step_seconds:.2f} s of the {self.source} spectrogram"
        return Atoms(self.name, f"{_KINDS[self.kind]} of {span}.", images, up | across, history)

    def _windows(self, levels: Array, bands: int) -> Array:
        whole = len(levels) // self.average * self.average
        runs = levels[:whole].reshape(-1, self.average, levels.shape[1])
        levels = np.einsum("ijk->ik", runs) / self.average
        if len(levels) < self.frames:
            levels = np.resize(levels, (self.frames, levels.shape[1]))
        return sliding_window_view(levels, (self.frames, bands))[:: self.frame_step]


# fmt: off
VIEWS = (
    #    name       source   kind        average frames step bands step atoms
    View("harmony", "pitch", "spectrum", 1,      8,     2,   48,   12,  256, weight=2.0),
    View("chords",  "pitch", "chroma",   1,      12,    1,   24,   24,  384),
    View("attack",  "mel",   "patch",    1,      8,     5,   8,    8,   128, weight=1.5),
    View("timbre",  "mel",   "patch",    2,      8,     3,   64,   64,  512),
    View("gesture", "mel",   "centred",  2,      16,    3,   32,   32,  384),
    View("rhythm",  "mel",   "spectrum", 2,      32,    8,   16,   8,   256),
)
# fmt: on


def _log_spectrum(patches: Array) -> Array:
    import scipy.fft

    shape = patches.shape[2:]
    taper = np.outer(*(np.hanning(size + 2)[1:-1] for size in shape)).astype(np.float32)
    tapered = np.array(patches, order="C")
    tapered -= np.einsum("ijkl->ij", tapered)[..., None, None] / taper.size
    tapered *= taper
    knee = np.float32(_SPECTRUM_KNEE * np.sqrt(taper.size))
    return np.log(np.abs(scipy.fft.rfft2(tapered)) + knee)  # type: ignore[no-any-return]


def _pitch_classes(levels: Array) -> Array:
    """Fold the peaks of 144 quarter tones into twelve low and twelve high pitch classes."""
    padded = np.pad(levels, ((0, 0), (_PEAK_BANDS // 2,) * 2), "symmetric")
    surround = sum(padded[:, i : i + levels.shape[1]] for i in range(_PEAK_BANDS)) / _PEAK_BANDS
    peaks = np.maximum(levels - surround, 0).reshape(len(levels), 2, -1, 24).sum(axis=2)
    between = peaks[..., 1::2]
    classes: Array = peaks[..., ::2] + 0.5 * (between + np.roll(between, 1, axis=2))
    return classes.reshape(len(levels), 24)


def _turn_to_strongest(patches: Array) -> Array:
    classes = patches.reshape(len(patches), -1, 12)
    order = (np.arange(12) + classes.sum(axis=1).argmax(axis=1)[:, None]) % 12
    turned = np.take_along_axis(classes, order[:, None], axis=2)
    return (turned - turned.mean(axis=(1, 2), keepdims=True)).reshape(patches.shape)  # type: ignore[no-any-return]
