"""1000 Songs, DEAM and CAL500, in the layouts that their authors distribute."""

import re
from collections.abc import Iterator
from pathlib import Path

from sparsetone.datasets.examples import Dataset, Example
from sparsetone.datasets.files import is_audio
from sparsetone.datasets.table import TableRow, Table, Text
from sparsetone.errors import InputError
from sparsetone.text import first_genre

_CURVES = [("valence_cont_average.csv", "arousal_cont_average.csv"), ("valence.csv", "arousal.csv")]
_SONG_LISTS = ["songs_info.csv", *(f"metadata_{year}.csv" for year in (2013, 2014, 2015))]
_CAL500 = ["vocab.txt", "songNames.txt", "softAnnotations.txt"]
# DEAM joins a song's genres with hyphens, which some genres have themselves.
_FIRST_GENRE = re.compile(r"hip-hop|singer-songwriter|old-time|avant-garde|lo-fi|[^-]*", re.I)


def read_published(folder: Path, paths: list[str]) -> Dataset | None:
    """Read a collection that is known by the annotations among a folder's files, or return None."""
    files = {Path(path).name: Path(path) for path in paths[::-1] if not is_audio(path)}
    if all(name in files for name in _CAL500):
        examples = read_cal500(files["vocab.txt"].parent)
    elif curves := [pair for pair in _CURVES if all(name in files for name in pair)]:
        lists = [files[name] for name in _SONG_LISTS if name in files]
        examples = _read_curves(files[curves[0][0]], files[curves[0][1]], lists)
    else:
        return None
    return _with_audio(examples, folder, paths)


def read_cal500(folder: Path) -> list[Example]:
    """CAL500's soft annotations in their six facets. Each path is just the song's name."""
    vocabulary, songs, weights = (Text.read(folder / name) for name in _CAL500)
    tags = [_cal500_tag(word) for _, word in vocabulary.lines()]
    names, rows = [name.strip() for _, name in songs.lines()], list(weights.rows(","))
    if len(rows) != len(names):
        raise InputError(f"{weights.path} has {len(rows)} rows for {len(names)} songs")
    examples = []
    for name, (line, cells) in zip(names, rows, strict=True):
        if len(cells) != len(tags):
            raise weights.error(line, f"{len(cells)} values for {len(tags)} tags")
        row = TableRow(weights, line, dict(zip(tags, cells, strict=True)))
        values = {tag: row.number(tag, 0, 1) for tag in tags}
        examples.append(Example(name, artist=name.split("-")[0], tags=values))
    return examples


def _cal500_tag(word: str) -> str:
    """``NOT-Emotion-Sad`` becomes ``emotion:not sad``."""
    word = word.strip()
    facet, _, tag = word.removeprefix("NOT-").partition("-")
    tag = tag.replace("_", " ").strip(" -")
    return f"{facet.strip('_')}:{'not ' * word.startswith('NOT-')}{tag}".lower()


def _read_curves(valence_path: Path, arousal_path: Path, lists: list[Path]) -> list[Example]:
    about = {song: row for path in lists for song, row in _songs(path, ragged=True)}
    arousals = {song: _curve(row) for song, row in _songs(arousal_path)}
    examples = []
    for song, row in _songs(valence_path):
        arousal = arousals.get(song, {})
        timeline = {
            time: (value, arousal[time]) for time, value in _curve(row).items() if time in arousal
        }
        artist, genre = (about[song][name] if song in about else "" for name in ("artist", "genre"))
        genre = _FIRST_GENRE.findall(first_genre(genre))[0].strip()
        examples.append(Example(song, artist or None, genre=genre or None, timeline=timeline))
    return examples


def _songs(path: Path, *, ragged: bool = False) -> Iterator[tuple[str, TableRow]]:
    table = Table.find(Text.read(path), ["song_id", "id"])
    if table is None:
        raise InputError(f"{path} has no song_id column")
    for row in table.rows(lambda name: name.startswith("sample_"), ragged=ragged):
        yield row["song_id"] or row["id"], row


def _curve(row: TableRow) -> dict[float, float]:
    """The column ``sample_15000ms`` rates the block that ends at 15 s."""
    matches = (re.fullmatch(r"sample_(\d+)ms", column) for column in row.cells)
    return {int(m[1]) / 1000: row.number(m[0]) for m in matches if m and row[m[0]]}


def _with_audio(examples: list[Example], folder: Path, paths: list[str]) -> Dataset:
    audio = {Path(path).stem: path for path in filter(is_audio, paths)}
    present = [example for example in examples if example.path in audio]
    if not present:
        raise InputError(
            f"{folder}: none of the {len(examples)} annotated songs has an audio file here"
        )
    for example in present:
        example.path = audio[example.path]
    missing = len(examples) - len(present)
    note = f"{folder}: {missing} of {len(examples)} annotated songs have no audio and are left out"
    return Dataset(present, [note] if missing else [])
