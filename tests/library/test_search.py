import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.audio.synthesis import STYLES


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Each style by one artist. ``folk 1`` is there twice more: as a copy, and as a bare MP3."""
    folder = tmp_path_factory.mktemp("root")
    for style, n in itertools.product(STYLES, range(5)):
        tags = {"artist": f"Thé {style.title()}s", "title": f"Piece {'ABCDE'[n] * 3}"}
        encode(folder / f"{style} {n}.flac", song(style, n, 3), "flac", tags=tags)
    encode(folder / "z copy.flac", song("folk", 1, 3), "flac")
    encode(
        folder / "z other.mp3", np.pad(song("folk", 1, 3), (15_435, 0)), "libmp3lame", rate=44_100
    )
    return folder


@pytest.fixture(scope="module")
def library(root):
    with st.Library(root / "library.db") as opened:
        opened.scan(root)
        yield opened


def names(tracks):
    return [Path(track.path).stem for track in tracks]


def test_distances_are_the_models_own(library, root):
    found = library.similar(root / "metal 0.flac", 4)
    assert sorted(names(found)) == [f"metal {n}" for n in (1, 2, 3, 4)]
    expected = st.load("starter:similarity").distances(
        [root / "metal 0.flac", *(t.path for t in found)]
    )
    np.testing.assert_allclose([track.distance for track in found], expected[0, 1:], atol=1e-5)


def test_each_other_song_comes_once(library, root):
    assert len(library.similar(root / "metal 0.flac", 100)) == 19
    assert len(library.similar(root / "metal 0.flac", 100, fold_duplicates=False)) == 20
    assert not {"folk 1", "z copy", "z other"} & set(
        names(library.similar(root / "z other.mp3", 100))
    )


def test_seeds_by_words_from_outside_and_several_at_once(library, root, tmp_path):
    expected = library.similar(root / "techno 2.flac")
    assert library.similar("the technos - piece ccc") == expected
    outside = encode(tmp_path / "same.wav", song("techno", 2, 3))
    assert names(library.similar(outside)) == names(expected)
    seeds = [root / "techno 2.flac", root / "ambient 0.flac"]
    singles = [{t.path: t.distance for t in library.similar(seed, 99)} for seed in seeds]
    for track in library.similar(seeds, 3):
        assert track.distance == pytest.approx(np.mean([single[track.path] for single in singles]))


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        ("piece aaa", "matches 4 tracks"),
        ("polka", "neither a file"),
        ("%", "neither a file"),
        ("a.mp3", "no such file"),
    ],
)
def test_an_unclear_seed_is_refused(library, seed, message):
    with pytest.raises(st.InputError, match=message):
        library.similar(seed)


def test_filters_facets_and_the_artist_cap(library, root):
    seed, everything = root / "metal 0.flac", list(library.tracks())
    middle = float(np.median([track.arousal for track in everything]))
    calm = [track for track in everything if track.music and track.arousal <= middle]
    assert list(library.tracks(arousal=(None, middle))) == calm
    calm_neighbours = {track.path for track in library.similar(seed, 5, arousal=(-1, middle))}
    assert len(calm_neighbours) == 5
    assert calm_neighbours < {track.path for track in calm}
    for wrong in ("metl", "' OR 1 --"):
        with pytest.raises(st.InputError, match=r"the genres are: blues, .*metal"):
            library.similar(seed, genre=["metal", wrong])
    assert max(Counter(t.artist for t in library.similar(seed, 8, per_artist=2)).values()) == 2
    assert library.similar(seed, facet="emotion")[0].distance != library.similar(seed)[0].distance


def test_a_way_moves_from_one_track_to_the_other_in_short_steps(library, root):
    way = library.similar(root / "ambient 0.flac", 6, to=root / "techno 0.flac")
    assert (names(way)[0], names(way)[-1], len(set(names(way)))) == ("ambient 0", "techno 0", 6)
    distances = st.load("starter:similarity").distances([track.path for track in way])
    np.testing.assert_allclose(
        [track.distance for track in way[1:]], distances.diagonal(1), atol=1e-5
    )
    assert distances.diagonal(1).max() < distances[0, -1]
    assert np.corrcoef(np.arange(6), distances[0] - distances[-1])[0, 1] > 0.9


def test_names_are_searched_and_counted_as_people_mean_them(tmp_path):
    artists = ["Bjørn", "Bjørn feat. Cy", "Bjorn;Bo", "Various Artists", "Various Artists"]
    for n, artist in enumerate(artists):
        tags = {"artist": artist, "title": "Don\u2019t Leave Łódź" if n == 0 else "Other" * n}
        encode(tmp_path / f"{n}.flac", song(number=n, seconds=2), "flac", tags=tags)
    with st.Library(tmp_path / "l.db") as library:
        library.scan(tmp_path)
        found = library.similar("bjorn don't lodz", per_artist=1)
    assert sorted(track.artist[:2] for track in found) == ["Bj", "Va", "Va"]
    assert "0" not in names(found)


def test_words_are_also_found_in_the_files_genres(tmp_path):
    tags = {"genre": "Other; Romantic Classical; Piano"}
    encode(tmp_path / "a.flac", song(seconds=2), "flac", tags=tags)
    with st.Library(tmp_path / "l.db") as library:
        library.scan(tmp_path / "a.flac")
        [track] = library.tracks("Romantic Classical piano")
    assert track.file_genres == ["Romantic Classical", "Piano"]


def test_copies_are_grouped_though_untagged_or_led_in(library, root, run):
    assert [names(group) for group in library.duplicates()] == [["folk 1", "z copy", "z other"]]
    assert not library.duplicates("metal")
    rows = run("list", "--duplicates", "--library", library.path, "--format", "jsonl").rows
    assert [(row["group"], row["format"].split()[0]) for row in rows] == [
        (1, "FLAC"),
        (1, "FLAC"),
        (1, "MP3"),
    ]
    assert (len(list(library.tracks())), len(list(library.tracks(shuffle=True)))) == (22, 20)


def test_a_bad_file_in_a_folder_of_seeds_is_skipped(library, tmp_path):
    (tmp_path / "bad.mp3").write_text("not audio")
    with pytest.raises(st.InputError, match="not an audio file"):
        library.similar(tmp_path)
    encode(tmp_path / "good.wav", song("metal", 7, 3))
    said = []
    assert library.similar(tmp_path, notify=said.append) == library.similar(tmp_path / "good.wav")
    assert ["bad.mp3" in sentence for sentence in said] == [True]
