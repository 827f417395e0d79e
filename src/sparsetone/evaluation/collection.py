"""A small labelled collection of synthetic music, written to a folder."""

import csv
import itertools
import wave
from pathlib import Path

from sparsetone.arrays import Array
from sparsetone.audio.synthesis import STYLES, synthesise

_MAX_INT16 = 32767


def write_collection(
    folder: Path, *, n_artists: int = 6, n_tracks: int = 2, seconds: float = 8
) -> Path:
    """Write a subfolder for each style, and return a CSV with labels for all three tasks."""
    rows = []
    for style, artist, track in itertools.product(STYLES, range(n_artists), range(n_tracks)):
        piece = synthesise(style, artist, track, seconds=seconds)
        path = f"{style}/synthetic-{style}-{artist + 1}-{track + 1}.wav"
        write_wav(folder / path, piece.samples, piece.rate)
        rows.append(
            {
                "path": path,
                "genre": style,
                "artist": f"{style} voice {artist + 1}",
                "valence": round(piece.valence, 3),
                "arousal": round(piece.arousal, 3),
                **{f"genre:{name}": int(name == style) for name in STYLES},
                "mood:bright": round((1 + piece.valence) / 2, 3),
                "mood:dark": round((1 - piece.valence) / 2, 3),
                "mood:lively": round((1 + piece.arousal) / 2, 3),
            }
        )
    labels = folder / "synthetic-labels.csv"
    with labels.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return labels


def write_wav(path: Path, samples: Array, rate: int) -> None:
    """Write mono samples in [-1, 1] as 16-bit PCM."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as raw, wave.open(raw, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(rate)
        file.writeframes((samples * _MAX_INT16).astype("<i2").tobytes())
