"""Loading the files of scripts/ and benchmarks/, and tiny data for them."""

import csv
import importlib
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest

from sparsetone.audio.decode import RATE
from sparsetone.audio.synthesis import synthesise
from sparsetone.evaluation.collection import write_wav

ROOT = Path(__file__).parents[2]
FOLDERS = [ROOT / "scripts", ROOT / "benchmarks"]
PEERS = ["dictlearn", "dictlearn.classification", "pymusly", "spams", "tensorflow", "vibenet"]
EMOTIFY_TAGS = "amazement calmness joyful_activation nostalgia power sadness tenderness tension"


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Gives a function that imports a script by name. The programs it compares with are mocks."""
    monkeypatch.chdir(tmp_path)
    for folder in FOLDERS:
        monkeypatch.syspath_prepend(folder)
    for name in PEERS:
        monkeypatch.setitem(sys.modules, name, MagicMock())
    yield importlib.import_module
    for folder in FOLDERS:
        for path in folder.glob("*.py"):
            sys.modules.pop(path.stem, None)


@pytest.fixture
def run_main(monkeypatch, capsys):
    """Gives a function that runs a script's ``main`` with arguments, and returns its output."""

    def run_main(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script.__file__, *map(str, arguments)])
        capsys.readouterr()
        script.main()
        return capsys.readouterr().out

    return run_main


def write_table(path, rows, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["path", "artist", *columns], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A data folder with the real one's tables, and a few made-up clips in each collection."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    tags = [f"emotion:{name}" for name in EMOTIFY_TAGS.split()]
    sizes = {"gtzan": 12, "deam": 8, "emotify": 6, "4q": 6, "soundtracks": 2}
    clips = {collection: [] for collection in sizes}
    artist = 0
    for collection, size in sizes.items():
        for number in range(size):
            genre, artist = ["folk", "metal"][number % 2], artist + 1
            piece = synthesise(genre, artist, number // 2, seconds=2)
            path = f"genres/{genre}/{number}.wav"
            write_wav(folder / collection / path, piece.samples, RATE)
            clips[collection].append(
                {
                    "path": path,
                    "artist": f"Artist {artist}",
                    "genre": genre,
                    "valence": piece.valence,
                    "arousal": piece.arousal,
                    "time": 1,
                    "split": "test" if number < 2 else "train",
                    "allmusic_genres": "Folk" if genre == "folk" else "Pop/Rock",
                    **dict(zip(tags, rng.random(len(tags)), strict=True)),
                }
            )
    emotion = ["valence", "arousal"]
    tables = {
        "gtzan/six.csv": ["genre"],
        "gtzan/other.csv": ["genre"],
        "gtzan/six-filtered.csv": ["genre", "split"],
        "deam/genre.csv": ["genre"],
        "deam/static.csv": emotion,
        "deam/dynamic.csv": ["time", *emotion],
        "emotify/genre.csv": ["genre"],
        "emotify/tags.csv": tags,
        "4q/genre.csv": ["genre"],
        "4q/quadrants.csv": ["genre"],
        "4q/static.csv": emotion,
        "4q/allmusic.csv": ["allmusic_genres"],
        "soundtracks/static.csv": emotion,
    }
    for name, columns in tables.items():
        write_table(folder / name, clips[name.partition("/")[0]], columns)
    return folder
