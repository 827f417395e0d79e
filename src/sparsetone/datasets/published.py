"""Reading the 1000 Songs, DEAM and CAL500 datasets in the layouts that their authors distribute."""

import re
from collections.abc import Iterator
from pathlib import Path

from sparsetone.datasets.examples import Dataset, Example
from sparsetone.datasets.files import is_audio
from sparsetone.datasets.table import Table, TableRow, Text
from sparsetone.errors import InputError
from sparsetone.text import first_genre

_TIMELINE_FILES = [
    ("valence_cont_average.csv", "arousal_cont_average.csv"),  # 1000 Songs
    ("valence.csv", "arousal.csv"),  # DEAM
]
_METADATA_FILES = ["songs_info.csv", "metadata_2013.csv", "metadata_2014.csv", "metadata_2015.csv"]
_CAL500_FILES = ["vocab.txt", "songNames.txt", "softAnnotations.txt"]
# DEAM joins the genres of a song with hyphens, but some genre names contain a hyphen themselves.
_FIRST_GENRE = re.compile(r"hip-hop|singer-songwriter|old-time|avant-garde|lo-fi|[^-]*", re.I)


def read_published(folder: Path, paths: list[str]) -> Dataset | None:
    """Read a published dataset from ``paths``, which are all the files below ``folder``.

    A dataset is recognised by the names of its annotation files. Return None if there is none.
    """
    files: dict[str, Path] = {}
    for path in paths:
        if not is_audio(path):
            files.setdefault(Path(path).name, Path(path))

    if all(name in files for name in _CAL500_FILES):
        return _attach_audio(read_cal500(files["vocab.txt"].parent), folder, paths)
    for valence_name, arousal_name in _TIMELINE_FILES:
        if valence_name in files and arousal_name in files:
            metadata_paths = [files[name] for name in _METADATA_FILES if name in files]
            examples = _read_timelines(files[valence_name], files[arousal_name], metadata_paths)
            return _attach_audio(examples, folder, paths)
    return None


def read_cal500(folder: Path) -> list[Example]:
    """Read CAL500's soft annotations as tags in six facets. Each path is only the song's name."""
    vocabulary, song_list, annotations = (Text.read(folder / name) for name in _CAL500_FILES)
    tags = [_cal500_tag(word) for _, word in vocabulary.lines()]
    songs = [song.strip() for _, song in song_list.lines()]
    rows = list(annotations.rows(","))
    if len(rows) != len(songs):
        raise InputError(f"{annotations.path} has {len(rows)} rows for {len(songs)} songs")
    examples = []
    for song, (line_number, cells) in zip(songs, rows, strict=True):
        if len(cells) != len(tags):
            raise annotations.error(line_number, f"{len(cells)} values for {len(tags)} tags")
        row = TableRow(annotations, line_number, dict(zip(tags, cells, strict=True)))
        weights = {tag: row.number(tag, 0, 1) for tag in tags}
        examples.append(Example(song, artist=song.split("-")[0], tags=weights))
    return examples


def _cal500_tag(word: str) -> str:
    """Convert a word of the vocabulary to a tag: ``NOT-Emotion-Sad`` to ``emotion:not sad``."""
    word = word.strip()
    facet, _, tag = word.removeprefix("NOT-").partition("-")
    tag = tag.replace("_", " ").strip(" -")
    if word.startswith("NOT-"):
        tag = f"not {tag}"
    return f"{facet.strip('_')}:{tag}".lower()


def _read_timelines(
    valence_path: Path, arousal_path: Path, metadata_paths: list[Path]
) -> list[Example]:
    """Read the annotations of 1000 Songs or DEAM. Each example's path is only the song's ID."""
    metadata: dict[str, TableRow] = {}
    for path in metadata_paths:
        metadata.update(_song_rows(path, ragged=True))
    arousal_by_song = {song: _ratings(row) for song, row in _song_rows(arousal_path)}

    examples = []
    for song, row in _song_rows(valence_path):
        example = Example(song)
        arousal = arousal_by_song.get(song, {})
        for time, valence in _ratings(row).items():
            if time in arousal:
                example.timeline[time] = valence, arousal[time]
        if song in metadata:
            genres = first_genre(metadata[song]["genre"])
            example.genre = _FIRST_GENRE.findall(genres)[0].strip() or None
            example.artist = metadata[song]["artist"] or None
        examples.append(example)
    return examples


def _song_rows(path: Path, *, ragged: bool = False) -> Iterator[tuple[str, TableRow]]:
    """Yield the song ID and the row for each row of a table."""
    table = Table.find(Text.read(path), ["song_id", "id"])
    if table is None:
        raise InputError(f"{path} has no song_id column")
    for row in table.rows(lambda column: column.startswith("sample_"), ragged=ragged):
        yield row["song_id"] or row["id"], row


def _ratings(row: TableRow) -> dict[float, float]:
    """Return a row's ratings by time. ``sample_15000ms`` rates the block that ends at 15 s."""
    ratings = {}
    for column in row.cells:
        match = re.fullmatch(r"sample_(\d+)ms", column)
        if match and row[column]:
            ratings[int(match[1]) / 1000] = row.number(column)
    return ratings


def _attach_audio(examples: list[Example], folder: Path, paths: list[str]) -> Dataset:
    """Replace each song's name or ID with its audio file. Leave out the songs that have none."""
    audio_by_stem = {Path(path).stem: path for path in paths if is_audio(path)}
    kept = [example for example in examples if example.path in audio_by_stem]
    if not kept:
        raise InputError(
            f"{folder}: none of the {len(examples)} annotated songs has an audio file here"
        )
    for example in kept:
        example.path = audio_by_stem[example.path]
    missing = len(examples) - len(kept)
    note = f"{folder}: {missing} of {len(examples)} annotated songs have no audio and are left out"
    return Dataset(kept, [note] if missing else [])
