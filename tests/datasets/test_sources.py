import csv
import io
import os
import random

import pytest

from sparsetone import InputError
from sparsetone.datasets.files import walk_audio
from sparsetone.datasets.labels import read_path_list
from sparsetone.datasets.published import read_cal500
from sparsetone.datasets.sources import read_sources
from sparsetone.datasets.tags import Tags

ROWS = [
    ["path", "genre", "valence", "arousal", "artist", "mood:calm"],
    ["a/Björk.wav", "rock", "0.5", "-0.25", "Hall, Oates; Co", "0.75"],
    ["a/two.wav", "rock", "-1", "0.125", "Zoë", "0"],
    ["b/three.wav", "café", "0", "1", "Zoë", "1"],
]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def read(folder, content, task="genre"):
    (folder / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sources([folder / "labels.csv"], task).examples


def genres_in(folder):
    return [example.genre for example in read_sources([folder], "genre").examples]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("seed", range(80))
def test_any_way_of_saving_reads_like_the_clean_file(seed, tmp_path):
    touch(tmp_path, *(row[0] for row in ROWS[1:]))
    rng, rows = random.Random(seed), [list(row) for row in ROWS]
    changes = [
        lambda: [[cell.upper() for cell in rows[0]], *rows[1:]],
        lambda: [[row[0].replace("/", "\\"), *row[1:]] for row in rows],
        lambda: [[row[0], *(cell.replace(".", ",") for cell in row[1:])] for row in rows],
        lambda: [[f" {cell} " for cell in row] for row in rows],
        lambda: [[*row[::-1], "", ""] for row in rows],
        lambda: [*rows[:2], [], [""] * 6, *rows[2:], []],
        lambda: [["My labels, 2020"], [], *rows],
    ]
    for change in changes:
        rows = change() if rng.random() < 0.4 else rows
    text = as_csv(
        rows,
        delimiter=rng.choice(",;\t"),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    for task in ("genre", "emotion", "similarity"):
        expected = read(tmp_path, as_csv(ROWS), task)
        assert len(expected) == 3
        assert read(tmp_path, content, task) == expected


@pytest.mark.parametrize("seed", range(100))
def test_a_mangled_file_is_read_or_refused_in_one_line(seed, tmp_path):
    rng, content = random.Random(seed), bytearray(as_csv(ROWS).encode())
    for _ in range(rng.randint(1, 6)):
        position = rng.randrange(len(content))
        content[position : position + rng.randint(0, 4)] = rng.choice(
            [b"", b'"', b",", b"\n", b"\0", b"\xff", b"\t"]
        )
    try:
        examples = read(tmp_path, bytes(content), "emotion")
        acceptable = len(examples) > 0 and all(
            -1 <= example.emotion[0] <= 1 for example in examples
        )
    except InputError as error:
        acceptable = "labels.csv" in str(error) and "\n" not in str(error)
    assert acceptable


def test_values_arrive_as_written(tmp_path):
    first = read(tmp_path, as_csv(ROWS), "similarity")[0]
    assert (first.path, first.artist) == (str(tmp_path / "a/Björk.wav"), "Hall, Oates; Co")
    assert first.tags == {"mood:calm": 0.75}
    assert read(tmp_path, as_csv(ROWS), "emotion")[0].emotion == (0.5, -0.25)
    timed = read(tmp_path, "path,time,valence,arousal\na.wav,0.5,0,1\na.wav,1,1,0\n", "emotion")
    assert [example.timeline for example in timed] == [{0.5: (0, 1), 1: (1, 0)}]


@pytest.mark.parametrize("genre", ["\u2212", "音楽", "é", "Ελληνική", "🎸"])
def test_valid_utf_8_is_never_taken_for_anything_else(genre, tmp_path):
    assert read(tmp_path, f"path,genre\n1.wav,{genre}\n")[0].genre == genre


def test_spellings_of_a_genre_are_one_class(tmp_path):
    examples = read(tmp_path, "path,genre\na,Rock\nb,rock\nc,rock \nd,Jazz\n")
    assert [example.genre for example in examples] == ["rock", "rock", "rock", "Jazz"]


@pytest.mark.parametrize(
    ("content", "task", "message"),
    [
        ("file,genre\na.wav,rock\n", "genre", "line 1: no column is named 'path'"),
        ("path,style\na.wav,rock\n", "genre", "line 1: no column named 'genre'; found path, style"),
        ("path,genre,Genre\na,b,c\n", "genre", "line 1: the column genre stands twice"),
        (
            "path,genre\na,rock\na,jazz\n",
            "genre",
            "line 3: a is listed earlier with a different genre",
        ),
        ('path,genre\na,"rock\nb,jazz\n', "genre", "line 3: .*quot"),
        ("path,genre,split\na,rock,later\n", "genre", "line 2: split must be"),
        ("path,valence,arousal\na,0,5,0,3\n", "emotion", "line 2: 5 cells under 3 columns"),
        ("path,valence,arousal\na,7,3\n", "emotion", "line 2: valence must be from -1 to 1"),
        ("path,valence,arousal\n\na,0,NaN\n", "emotion", "line 3: arousal must be a number"),
        ("path,mood:calm\na,2\n", "similarity", "line 2: mood:calm must be from 0 to 1"),
        ("a.wav\trock\nb.wav\n", "genre", "line 2: expected a path, a tab and a label"),
        ("path,time,valence,arousal\na,,0,0\na,1,0,0\n", "emotion", "line 3: .* without a time"),
        ("", "genre", "is empty"),
    ],
)
def test_faults_are_named_with_their_line(content, task, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, task)


@pytest.mark.parametrize("seed", range(12))
def test_mirex_lists(seed, tmp_path):
    rng, names = random.Random(seed), ["a/Björk #1.wav", "#2, live.wav"]
    touch(tmp_path, *names)
    end, encoding = (
        rng.choice(["\n", "\r\n", "\n\n"]),
        rng.choice(["utf-8-sig", "utf-16", "cp1252"]),
    )
    written = [name.replace("/", rng.choice("/\\")) for name in names]
    examples = read(tmp_path, "".join(f"{name}\thip hop{end}" for name in written).encode(encoding))
    assert [(example.path, example.genre) for example in examples] == [
        (str(tmp_path / name), "hip hop") for name in names
    ]
    (tmp_path / "list.txt").write_bytes(end.join(["#EXTM3U", *written]).encode(encoding))
    assert read_path_list(tmp_path / "list.txt") == [str(tmp_path / name) for name in names]


def test_class_folders_and_gtzan(tmp_path):
    touch(tmp_path, "genres/blues/a.au", "genres/rock/album/b.MP3", "genres/rock/cover.jpg")
    for folder in (tmp_path, tmp_path / "genres"):
        assert genres_in(folder) == ["blues", "rock"]


def test_gtzan_as_kaggle_wraps_it(tmp_path):
    touch(tmp_path, "x/Data/genres_original/pop/a.wav", "x/Data/genres_original/rock/b.wav")
    touch(tmp_path, "x/Data/images_original/pop/a.png", "x/Data/features_30_sec.csv")
    assert genres_in(tmp_path) == ["pop", "rock"]


def test_deam_at_any_depth_through_links_with_its_first_genres(tmp_path):
    genres = ["Rock-Pop", "Hip-Hop-SoulRB", "hip hop", "SoulRB-Hip-Hop", "world/folk"]
    touch(tmp_path, "top/empty.txt", *(f"disk/a/b/c/d/e/{n}.mp3" for n in range(5)))
    (tmp_path / "top/deam").symlink_to(tmp_path / "disk")
    for name in ("valence", "arousal"):
        rows = [["song_id", "sample_15000ms"], *([n, 0] for n in range(5))]
        (tmp_path / f"disk/a/b/c/d/e/{name}.csv").write_text(as_csv(rows))
    (tmp_path / "disk/metadata_2014.csv").write_text(as_csv([["Id", "Genre"], *enumerate(genres)]))
    assert genres_in(tmp_path / "top") == ["Rock", "hip hop", "hip hop", "SoulRB", "world"]


def test_sidecars_hidden_folders_and_loops_are_skipped(tmp_path):
    expected = ["in/...And Justice/b.flac", "in/x/a.mp3"]
    touch(tmp_path, *expected, "in/x/._a.mp3", "in/.Trash/c.mp3", "outside.mp3")
    os.symlink(tmp_path / "in", tmp_path / "in/x/loop")
    os.symlink(tmp_path, tmp_path / "in/x/above")
    assert list(walk_audio(tmp_path / "in")) == [str(tmp_path / name) for name in expected]


@pytest.mark.parametrize(
    ("curves", "songs"),
    [
        ("annotations/{}_cont_average.csv", "annotations/songs_info.csv"),
        (
            "annotations/annotations averaged per song/dynamic (per second annotations)/{}.csv",
            "metadata/metadata_2013.csv",
        ),
    ],
)
def test_1000_songs_and_deam(curves, songs, tmp_path):
    touch(tmp_path, "audio/2.mp3", curves.format("valence"), songs)
    header = "song_id,sample_15000ms,sample_15500ms,sample_16000ms\n"
    (tmp_path / curves.format("valence")).write_text(header + "2,0.1,0.2,\n3,0,0,0\n4,0,0,0\n")
    (tmp_path / curves.format("arousal")).write_text(header + "2,0.3,0.4,0.5\n3,0,0,0\n4,0,0,0\n")
    (tmp_path / songs).write_text(
        '"song_id","file_name","Artist"\n2,"\t2.mp3","Somebody\t",extra\n'
    )
    dataset = read_sources([tmp_path], "emotion")
    [example] = dataset.examples
    assert (example.artist, example.timeline) == ("Somebody", {15: (0.1, 0.3), 15.5: (0.2, 0.4)})
    assert len(dataset.notes) == 1
    assert "2 of 3 annotated songs have no audio" in dataset.notes[0]


def test_cal500_gives_seven_targets(tmp_path):
    words = "Emotion-Sad NOT-Emotion-Sad Genre--_Bebop Genre-Best-Jazz "
    words += "Instrument_-_Piano NOT-Song-Catchy Usage-Driving Vocals-Breathy"
    (tmp_path / "vocab.txt").write_text("\n".join(words.split()))
    (tmp_path / "songNames.txt").write_text("one-first\ntwo-second\n")
    (tmp_path / "softAnnotations.txt").write_text("0.6,0.8,1,0,1,1,1,0\n1,0,0,1,0.5,1,1,1\n")
    tags = Tags.of(read_cal500(tmp_path))
    similarities = {facet: tags.unit(facet)[0] @ tags.unit(facet)[1] for facet in tags.facets}
    expected = {"emotion": 0.6, "genre": 0, "instrument": 1, "song": 1, "usage": 1, "vocals": 0}
    assert similarities == pytest.approx({"all": 3.1 / (5 * 5.25) ** 0.5, **expected})
    with pytest.raises(InputError, match="none of the 2 annotated songs has an audio file"):
        read_sources([tmp_path], "similarity")
    touch(tmp_path, "mp3/two-second.mp3")
    assert [example.artist for example in read_sources([tmp_path], "similarity").examples] == [
        "two"
    ]


def test_weights_can_replace_the_genre_column(tmp_path):
    rows = "path,genre:Hip-Hop,genre:rock,genre:hip hop,mood:calm\n"
    rows += "a,0.3,0.5,0.3,1\nb,,1,,\nc,0,0,0,1\n"
    labels = [(example.genre, example.genre_weights) for example in read(tmp_path, rows)]
    assert labels == [("hip-hop", {"hip-hop": 0.6, "rock": 0.5}), ("rock", {"rock": 1})]
