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

_SEMITONES = 12  # In an octave
_QUARTER_TONES = 24
_PEAK_BANDS = 9  # A peak is measured against the mean of this many bands around it.
_SPECTRUM_KNEE = 0.2  # The log is nearly linear for magnitudes below this * sqrt(patch size).
_KIND_DESCRIPTIONS = {
    "patch": "A patch",
    "centred": "The difference from the local mean spectrum in a patch",
    "spectrum": "The two-dimensional spectrum of a patch",
    "chroma": "The pitch classes of the low and the high octaves in a patch",
}


@dataclass(frozen=True)
class View:
    """Cuts patches of ``frames`` by ``bands``, at steps of ``frame_step`` and ``band_step``.

    ``kind`` says what is coded:

    - ``patch``: the patch itself.
    - ``centred``: the patch minus the local mean spectrum.
    - ``spectrum``: the magnitude of the patch's two-dimensional spectrum. It stays the same when
      a pattern moves within the patch.
    - ``chroma``: the patch's pitch classes, rotated so that the strongest class comes first.
    """

    name: str
    source: Literal["mel", "pitch"]
    kind: Literal["patch", "centred", "spectrum", "chroma"]
    average: int  # This many spectrogram frames are averaged into each frame of a patch.
    frames: int
    frame_step: int
    bands: int
    band_step: int
    n_atoms: int
    weight: float = 1.0  # The view's total variance in a standardised embedding

    def patches(self, levels: Array, frame_seconds: float) -> Array:
        """Return patches of shape (n_times, n_positions, n_values). A position is a band step."""
        if self.kind == "centred":
            levels = levels - moving_mean(levels, frame_seconds)
        elif self.kind == "chroma":
            levels = _pitch_classes(levels)
        patches = self._windows(levels, self.bands)[:, :: self.band_step]
        if self.kind == "spectrum":
            patches = _log_spectrum(patches)
        elif self.kind == "chroma":
            patches = _rotate_to_strongest(patches)
        return patches.reshape(*patches.shape[:2], -1)

    def audible_patches(
        self, segment: SegmentFeatures, front_end: Spectrograms
    ) -> tuple[Array, Array]:
        """Return the patches that are not silent, and their times in seconds within the segment.

        If every patch is silent, all of them are returned.
        """
        spectrogram = front_end[self.source]
        levels = segment.once(self.source, lambda: segment[self.source])
        patches = self.patches(levels, spectrogram.frame_seconds)
        audible_frames = spectrogram.audible(levels)[:, None].astype(np.float32)
        is_audible = np.asarray(self._windows(audible_frames, 1).any(axis=(1, 2, 3)))
        centres = (np.arange(len(patches)) * self.frame_step + self.frames / 2) * self.average
        times = centres * spectrogram.frame_seconds
        if is_audible.all() or not is_audible.any():
            return patches, times
        return patches[is_audible], times[is_audible]

    def as_atoms(self, patches: Array, source: Spectrogram, history: Array) -> Atoms:
        """Convert flat patches to labelled images. The horizontal axis is time or modulation."""
        images = patches.reshape(len(patches), self.frames, -1).swapaxes(1, 2)
        step_seconds = self.average * source.frame_seconds
        if self.kind == "spectrum":
            images = np.fft.fftshift(images, axes=2)
            modulation_hz = np.fft.fftshift(np.fft.fftfreq(self.frames, step_seconds))
            horizontal = {"modulation (Hz)": modulation_hz}
        else:
            horizontal = {"time (ms)": np.arange(self.frames) * step_seconds * 1000}
        axes = self._vertical_axis(source, images.shape[1]) | horizontal
        extent = f"{self.frames * step_seconds:.2f} s of the {self.source} spectrogram"
        about = f"{_KIND_DESCRIPTIONS[self.kind]} of {extent}."
        return Atoms(self.name, about, images, axes, history)

    def _vertical_axis(self, source: Spectrogram, height: int) -> dict[str, Array]:
        """Return the label and the coordinates of the vertical axis of an atom's image."""
        if self.kind == "spectrum" and self.source == "pitch":
            return {"cycles per octave": np.arange(height) * _QUARTER_TONES / self.bands}
        if self.kind == "spectrum":
            return {"cycles per mel band": np.arange(height) / self.bands}
        if self.kind == "chroma":
            names = [f"{part} {step}" for part in ("low", "high") for step in range(_SEMITONES)]
            return {"semitones above root": np.array(names)}
        hertz_by_position = sliding_window_view(source.centres_hz, self.bands)[:: self.band_step]
        return {"frequency (Hz)": hertz_by_position}

    def _windows(self, levels: Array, bands: int) -> Array:
        """Return sliding windows, with shape (n_times, n_band_offsets, frames, bands)."""
        n_used_frames = len(levels) // self.average * self.average
        groups = levels[:n_used_frames].reshape(-1, self.average, levels.shape[1])
        levels = np.einsum("ijk->ik", groups) / self.average
        if len(levels) < self.frames:  # Repeat a very short segment until it fills one patch.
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
    """Return the log magnitude of each patch's 2-D FFT, after centring and a Hann window."""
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
    margin = _PEAK_BANDS // 2
    padded = np.pad(levels, ((0, 0), (margin, margin)), "symmetric")
    n_frames, n_bands = levels.shape
    local_mean = sum(padded[:, i : i + n_bands] for i in range(_PEAK_BANDS)) / _PEAK_BANDS
    peaks = np.maximum(levels - local_mean, 0)
    # Sum the three low octaves, and the three high ones.
    folded = peaks.reshape(n_frames, 2, -1, _QUARTER_TONES).sum(axis=2)
    # A quarter tone between two semitones gives half of its value to each.
    between = folded[..., 1::2]
    classes: Array = folded[..., ::2] + 0.5 * (between + np.roll(between, 1, axis=2))
    return classes.reshape(n_frames, 2 * _SEMITONES)


def _rotate_to_strongest(patches: Array) -> Array:
    """Rotate each patch so that its strongest pitch class comes first, and subtract its mean."""
    classes = patches.reshape(len(patches), -1, _SEMITONES)
    strongest = classes.sum(axis=1).argmax(axis=1)
    order = (np.arange(_SEMITONES) + strongest[:, None]) % _SEMITONES
    rotated = np.take_along_axis(classes, order[:, None], axis=2)
    centred: Array = rotated - rotated.mean(axis=(1, 2), keepdims=True)
    return centred.reshape(patches.shape)
