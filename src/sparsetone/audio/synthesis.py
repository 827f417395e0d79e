"""Synthesising short pieces of music in distinct styles, for the demo and the tests."""

from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array

# Pitches are in semitones above the key note.
_MAJOR_CHORD = (0, 4, 7)
_MINOR_CHORD = (0, 3, 7)
_CHORD_ROOTS = (0, 5, 0, 7)  # One chord for each bar
_BEATS_PER_BAR = 4

_HARMONICS = 10
_WAVETABLE_LENGTH = 2048
_ATTACK_SECONDS = 0.005
_MAX_NOTE_SECONDS = 2


@dataclass(frozen=True)
class Style:
    """The typical sound of a style. Each artist and each track varies it a little."""

    tempo_bpm: float
    notes_per_beat: int
    brightness: float  # The amplitude of each harmonic, relative to the one below it
    decay_seconds: float
    drums: float  # The gain of the drums
    drive: float  # The amount of distortion
    lowest_note: int  # A MIDI note number


STYLES = {
    "ambient": Style(60, 1, 0.35, 1.5, 0.0, 0.5, 52),
    "folk": Style(96, 2, 0.6, 0.25, 0.08, 0.5, 55),
    "metal": Style(150, 4, 0.85, 0.4, 0.6, 8.0, 36),
    "techno": Style(128, 4, 0.7, 0.07, 1.0, 1.0, 43),
}


@dataclass(frozen=True)
class Piece:
    """The samples of a synthesised piece, and its emotion labels."""

    samples: Array
    rate: int
    valence: float
    arousal: float


def synthesise(
    style: str, artist: int, track: int, *, seconds: float = 8, rate: int = 22_050
) -> Piece:
    """Synthesise arpeggios with drums. The same arguments always give the same piece.

    ``artist`` chooses the timbre, and ``track`` chooses the key, the mode and the tempo. Valence
    depends mainly on the mode (major or minor). Arousal depends on the tempo and the drums.
    """
    settings = STYLES[style]
    style_index = list(STYLES).index(style)
    wavetable = _wavetable(settings, np.random.default_rng([style_index, artist]))
    rng = np.random.default_rng([style_index, artist, track, 1])
    tempo_bpm = settings.tempo_bpm * rng.uniform(0.85, 1.15)
    key_note = settings.lowest_note + rng.uniform(0, 12)
    is_major = (artist + track) % 2 == 1
    chord = _MAJOR_CHORD if is_major else _MINOR_CHORD

    note_times = np.arange(int(min(3 * settings.decay_seconds, _MAX_NOTE_SECONDS) * rate)) / rate
    attack = np.minimum(note_times / _ATTACK_SECONDS, 1)
    envelope = attack * np.exp(-note_times / settings.decay_seconds)
    drum_times = note_times[: rate // 6]
    kick = _kick_drum(drum_times)

    length = int(seconds * rate)
    step_seconds = 60 / tempo_bpm / settings.notes_per_beat
    notes, drums = np.zeros((2, length + _MAX_NOTE_SECONDS * rate))
    for step in range(int(seconds / step_seconds) + 1):
        start = int(step * step_seconds * rate)
        beat, step_in_beat = divmod(step, settings.notes_per_beat)
        root = _CHORD_ROOTS[beat // _BEATS_PER_BAR % len(_CHORD_ROOTS)]
        octave = rng.integers(2)
        note = key_note + root + chord[step % len(chord)] + 12 * octave
        tone = _tone(wavetable, note, note_times)
        notes[start : start + len(tone)] += tone * envelope * rng.uniform(0.6, 1)
        hi_hat = _hi_hat(drum_times, rng)
        drums[start : start + len(drum_times)] += kick if step_in_beat == 0 else hi_hat

    distorted_notes = np.tanh(settings.drive * notes / notes.std() / 2)
    noise = rng.normal(0, 0.002, len(notes))
    samples = (distorted_notes + settings.drums * drums + noise)[:length]
    return Piece(
        (0.8 * samples / np.abs(samples).max()).astype(np.float32),
        rate,
        valence=(0.5 if is_major else -0.5) - 0.04 * settings.drive,
        arousal=float(np.clip((tempo_bpm - 110) / 90 + 0.4 * settings.drums - 0.15, -1, 1)),
    )


def _wavetable(style: Style, rng: np.random.Generator) -> Array:
    """Return one cycle of an instrument's waveform, with random amplitudes for its harmonics."""
    brightness = style.brightness * rng.uniform(0.85, 1.1)
    amplitudes = brightness ** np.arange(_HARMONICS) * rng.uniform(0.5, 1, _HARMONICS)
    phases = np.linspace(0, 2 * np.pi, _WAVETABLE_LENGTH, endpoint=False)
    cycle: Array = np.sin(np.outer(phases, np.arange(1, _HARMONICS + 1))) @ amplitudes
    return cycle


def _tone(wavetable: Array, midi_note: float, times: Array) -> Array:
    """Return the waveform repeated at the pitch of a note."""
    hertz = 440 * 2 ** ((midi_note - 69) / 12)
    tone: Array = wavetable[(hertz * times * len(wavetable)).astype(int) % len(wavetable)]
    return tone


def _kick_drum(times: Array) -> Array:
    """Return a short sine tone whose pitch falls from 140 Hz to 50 Hz."""
    cycles = 50 * times + 3 * (1 - np.exp(-30 * times))
    kick: Array = 2 * (np.sin(2 * np.pi * cycles) * np.exp(-times / 0.05))
    return kick


def _hi_hat(times: Array, rng: np.random.Generator) -> Array:
    """Return a short burst of high-pass filtered noise."""
    hi_hat: Array = np.diff(rng.normal(0, 0.2, len(times) + 1)) * np.exp(-times / 0.02)
    return hi_hat
