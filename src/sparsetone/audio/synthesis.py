"""Short pieces of made-up music in distinct styles, for the demo and the tests."""

from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array

_MAJOR, _MINOR = (0, 4, 7), (0, 3, 7)


@dataclass(frozen=True)
class Style:
    """How a style sounds, before its artists and tracks vary it."""

    tempo_bpm: float
    notes_per_beat: int
    brightness: float  # How slowly the harmonics fall off
    decay_seconds: float
    drums: float
    drive: float
    lowest_note: int


STYLES = {
    "ambient": Style(60, 1, 0.35, 1.5, 0.0, 0.5, 52),
    "folk": Style(96, 2, 0.6, 0.25, 0.08, 0.5, 55),
    "metal": Style(150, 4, 0.85, 0.4, 0.6, 8.0, 36),
    "techno": Style(128, 4, 0.7, 0.07, 1.0, 1.0, 43),
}


@dataclass(frozen=True)
class Piece:
    """Samples, and the emotion that the piece was written to have."""

    samples: Array
    rate: int
    valence: float
    arousal: float


def synthesise(
    style: str, artist: int, track: int, *, seconds: float = 8, rate: int = 22_050
) -> Piece:
    """Arpeggios over drums. The artist sets the timbre, and the track the key, mode and tempo.

    Valence follows the mode, and arousal the tempo and the drums.
    """
    base, number = STYLES[style], list(STYLES).index(style)
    voice, rng = (
        np.random.default_rng([number, artist]),
        np.random.default_rng([number, artist, track, 1]),
    )
    harmonics = (base.brightness * voice.uniform(0.85, 1.1)) ** np.arange(10) * voice.uniform(
        0.5, 1, 10
    )
    tempo_bpm, major = base.tempo_bpm * rng.uniform(0.85, 1.15), bool((artist + track) % 2)
    step_seconds, key = 60 / tempo_bpm / base.notes_per_beat, base.lowest_note + rng.uniform(0, 12)
    times = np.arange(int(min(3 * base.decay_seconds, 2) * rate)) / rate
    envelope = np.minimum(times / 0.005, 1) * np.exp(-times / base.decay_seconds)
    cycle = (
        np.sin(np.outer(np.linspace(0, 2 * np.pi, 2048, endpoint=False), np.arange(1, 11)))
        @ harmonics
    )
    hit = times[: rate // 6]
    kick = np.sin(2 * np.pi * (50 * hit + 3 * (1 - np.exp(-30 * hit)))) * np.exp(-hit / 0.05)

    notes, drums = np.zeros((2, int(seconds * rate) + 2 * rate))
    for step in range(int(seconds / step_seconds) + 1):
        start, beat = int(step * step_seconds * rate), step // base.notes_per_beat
        note = (
            key
            + (0, 5, 0, 7)[beat // 4 % 4]
            + (_MAJOR if major else _MINOR)[step % 3]
            + 12 * rng.integers(2)
        )
        phases = (440 * 2 ** ((note - 69) / 12) * times * len(cycle)).astype(int) % len(cycle)
        notes[start : start + len(times)] += cycle[phases] * envelope * rng.uniform(0.6, 1)
        hat = np.diff(rng.normal(0, 0.2, len(hit) + 1)) * np.exp(-hit / 0.02)
        drums[start : start + len(hit)] += hat if step % base.notes_per_beat else 2 * kick
    mix = (
        np.tanh(base.drive * notes / notes.std() / 2)
        + base.drums * drums
        + rng.normal(0, 0.002, len(notes))
    )
    samples = mix[: int(seconds * rate)]
    return Piece(
        (0.8 * samples / np.abs(samples).max()).astype(np.float32),
        rate,
        valence=(0.5 if major else -0.5) - 0.04 * base.drive,
        arousal=float(np.clip((tempo_bpm - 110) / 90 + 0.4 * base.drums - 0.15, -1, 1)),
    )
