"""The page of ``analyze --report``."""

from pathlib import Path

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.pooling import pool
from sparsetone.audio.recording import Recording, Segment
from sparsetone.models.base import Model
from sparsetone.papers.obrien_2015_genre import Spectra
from sparsetone.pipeline.analysis import Analysis
from sparsetone.report.figures import COLOURS, axis, bars, heatmap, line, plot
from sparsetone.report.page import Figure, Section, Table, write_page

_COLUMNS = 300


def write_track_report(analyses: list[Analysis], models: list[Model], path: Path) -> None:
    names = [Path(str(analysis.path)).name for analysis in analyses]
    sections = [
        _section(name, analysis, models) for name, analysis in zip(names, analyses, strict=True)
    ]
    write_page(
        path, f"Analysis of {names[0] if len(names) == 1 else f'{len(names)} tracks'}", sections
    )


def _section(name: str, found: Analysis, models: list[Model]) -> Section:
    items: list[Figure | Table] = []
    for title, unit, values in [
        ("Genre", "probability", found.genre_probabilities),
        ("Tags", "weight", found.tags),
    ]:
        if values:
            names = sorted(values, key=values.__getitem__, reverse=True)[:8]
            items.append(bars(title, names, [values[name] for name in names], unit))
    if found.timeline is not None:
        times, valence, arousal = found.timeline.T
        traces = [
            line("valence", times, valence, COLOURS[0]),
            line("arousal", times, arousal, COLOURS[1], "dash"),
        ]
        items.append(
            plot(
                "Emotion over time",
                traces,
                axis("time (s)"),
                axis("value", range=[-1, 1], zeroline=True),
                "wide",
            )
        )

    segment, spectra = next(iter(Recording(str(found.path), whole=True))).pieces()[0], Spectra()
    plain, hertz = spectra.plain(segment.samples), axis("frequency (Hz)")
    for title, unit, frames in [
        ("Spectrogram", "magnitude", plain),
        (
            "After local contrast normalisation",
            "deviations from the local mean",
            spectra(segment.samples)["frames"],
        ),
    ]:
        image, times = _over_time(pool(frames.T.astype(np.float32), length=2, hop=2).T, segment)
        trace = heatmap(image, unit, x=times, y=spectra.frequencies_hz(plain.shape[1])[::2])
        items.append(plot(title, [trace], axis("time (s)"), hertz, height=360))
    for what, codes in filter(None, (m.codes(m.front_end.extract(segment)[0]) for m in models)):
        image, times = _over_time(np.abs(codes), segment)
        items.append(
            plot(
                f"Sparse codes: {what}",
                [heatmap(image, "size of the code", x=times)],
                axis("time (s)"),
                axis("atom"),
                "wide",
                height=460,
            )
        )
        break
    shown = f"The spectrograms and codes show its first {segment.seconds:.0f} s of sound."
    text = f"{found.seconds or 0:.0f} s long. {shown}"
    return Section(name, [text, *filter(None, [found.note])], items)


def _over_time(frames: Array, segment: Segment) -> tuple[Array, Array]:
    """An image with time across, no wider than a screen needs, and the time of each column."""
    step = len(frames) // _COLUMNS + 1
    image = pool(frames, length=step, hop=step).T
    shares = (np.arange(image.shape[1]) + 0.5) / image.shape[1]
    return image, segment.start_seconds + shares * segment.seconds
