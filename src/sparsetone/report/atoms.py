"""Each kind of model's atoms, as pictures on real axes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.embedder import ViewCoder
from sparsetone.embedding.spectrograms import Spectrogram
from sparsetone.models.base import Model
from sparsetone.models.multiscale import MultiscaleModel
from sparsetone.papers.lin_2011 import PairModel
from sparsetone.papers.obrien_2015_emotion import BlockModel
from sparsetone.papers.obrien_2015_genre import Spectra, VotingModel
from sparsetone.report.figures import COLOURS, axis, bars, heatmap, line, named_axis, plot
from sparsetone.report.page import Figure
from sparsetone.sparse.dictionary import Dictionary

_MEASURES = [
    f"{histogram} {measure}"
    for histogram in ("words", "onsets")
    for measure in ("harmonic", "Euclidean", "Manhattan", "intersection", "cosine")
]


@dataclass(frozen=True)
class Gallery:
    """One of a model's dictionaries. ``draw`` takes a title, an atom and a band position."""

    name: str
    about: str
    dictionary: Dictionary
    draw: Callable[[str, Array, int], Figure]

    def picture(self, atom: int, *, sign: int = 1, position: int = 0, title: str = "") -> Figure:
        values = sign * self.dictionary.atoms[atom].astype(np.float32)
        return self.draw(title or f"atom {atom}", values, position)


def galleries(model: Model) -> list[Gallery]:
    """A model's dictionaries in order. The baselines have none."""
    if isinstance(model, MultiscaleModel):
        return [
            _view_gallery(view, model.front_end[view.view.source]) for view in model.coder.views
        ]
    if isinstance(model, VotingModel):
        return _spectrum_galleries(model)
    if isinstance(model, BlockModel) and model.dictionary:
        return [
            Gallery(
                "pyramids",
                "A block's spectrum, max-pooled whole, in halves and in quarters.",
                model.dictionary,
                _pyramid,
            )
        ]
    if isinstance(model, PairModel) and model.dictionary:

        def draw(title: str, values: Array, _: int) -> Figure:
            return bars(title, _MEASURES, values, "value of the measure")

        return [
            Gallery(
                "measures",
                "Typical patterns of the ten measures between two tracks.",
                model.dictionary,
                draw,
            )
        ]
    return []


def spectrum_hz(front_end: Spectra, n_bins: int) -> Array:
    """The frequency of each bin of the thesis's spectra."""
    bins = np.arange(n_bins)
    return (
        32.703 * 2 ** (bins / 24)
        if front_end.spectrum == "cqt"
        else bins * front_end.rate / front_end.window_length
    )


def _spectrum_galleries(model: VotingModel) -> list[Gallery]:
    def spectrum(title: str, values: Array, _: int) -> Figure:
        trace = line("", spectrum_hz(model.front_end, len(values)), values, COLOURS[0])
        return plot(title, [trace], axis("frequency (Hz)"), axis("weight"), "small")

    def mixture(title: str, values: Array, position: int) -> Figure:
        return spectrum(title, values @ np.abs(model.dictionary.atoms), position)

    found = [Gallery("spectra", "Each atom is a short-time spectrum.", model.dictionary, spectrum)]
    if model.second_layer:
        about = "Each atom mixes the first layer's, and is drawn as that mix of their magnitudes."
        found.append(Gallery("second layer", about, model.second_layer, mixture))
    return found


def _pyramid(title: str, values: Array, _: int) -> Figure:
    cells = ["0-500", "0-250", "250-500", "0-125", "125-250", "250-375", "375-500"]
    image = values.reshape(len(cells), -1).T
    trace = heatmap(
        image, None, y=np.linspace(0, 11_025 / 2, len(image), endpoint=False), signed=True
    )
    return plot(
        title, [trace], named_axis("part of the block (ms)", cells), axis("frequency (Hz)"), "small"
    )


def _view_gallery(coder: ViewCoder, source: Spectrogram) -> Gallery:
    view, step_seconds = coder.view, coder.view.average * source.frame_seconds
    colouring = np.linalg.pinv(coder.whitener.axes.astype(np.float32))
    times = np.arange(view.frames) * step_seconds * 1000

    def draw(title: str, values: Array, position: int) -> Figure:
        image = (values @ colouring).reshape(view.frames, -1).T
        if view.kind == "spectrum":
            rates = np.fft.fftshift(np.fft.fftfreq(view.frames, step_seconds))
            per_unit, unit = (24, "octave") if view.source == "pitch" else (1, "mel band")
            ripples = np.arange(len(image)) * per_unit / view.bands
            trace = heatmap(np.fft.fftshift(image, axes=1), None, x=rates, y=ripples, signed=True)
            return plot(
                title, [trace], axis("modulation (Hz)"), axis(f"cycles per {unit}"), "small"
            )
        if view.kind == "chroma":
            y = axis(
                "semitones above root",
                tickvals=[0, 7, 12, 19],
                ticktext=["low 0", "7", "high 0", "7"],
            )
            return plot(
                title, [heatmap(image, None, x=times, signed=True)], axis("time (ms)"), y, "small"
            )
        hertz = source.centres_hz[position * view.band_step :][: view.bands]
        ticks = np.linspace(0, view.bands - 1, 4).round().astype(int)
        y = axis(
            "frequency (Hz)",
            tickvals=ticks.tolist(),
            ticktext=[f"{float(f'{f:.2g}'):g}" for f in hertz[ticks]],
        )
        return plot(
            title, [heatmap(image, None, x=times, signed=True)], axis("time (ms)"), y, "small"
        )

    what = {
        "patch": "A patch",
        "centred": "What departs from the track's mean spectrum in a patch",
        "spectrum": "The two-dimensional spectrum of a patch",
        "chroma": "The pitch classes of the low and the high octaves in a patch",
    }[view.kind]
    span = f"{view.frames * step_seconds:.2f} s of the {view.source} spectrogram"
    about = f"{what} of {span}. Orange is more, and blue less."
    return Gallery(view.name, about, coder.dictionary, draw)
