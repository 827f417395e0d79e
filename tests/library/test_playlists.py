"""Filters, playlists, seeds and albums, on a library whose values are known."""

import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from rich.cells import cell_len

import sparsetone as st


def numbers(tracks):
    return [int(Path(track.path).stem) for track in tracks]


def path_of(library, number):
    return next(t.path for t in library.tracks(details=False) if numbers([t]) == [number])


def test_filters_take_sure_genres_all_tags_and_only_music(invented):
    def found(*words, **filters):
        return numbers(invented.tracks(*words, **filters))

    sure = [n for n in range(120) if n % 12 >= 3]
    assert sorted(found(genre=["Jazz", "rock"])) == [n for n in sure if n % 3 < 2]
    assert sorted(found(tag=["piano", "Mood:Slow"])) == list(range(1, 60, 2))
    assert found(valence=(0.55, None), arousal=(None, 0)) == list(range(110, 120))
    assert found(seconds=(1000, None)) == [7]
    assert found("band kkk") == [120, 121, 122, 123]
    assert found("folder 03 cd2") == [19, 21, 23]
    assert found(sort="-valence", k=2) == [119, 118]
    assert found(sort="seconds")[0] == 8
    assert found(shuffle=True, random_state=1) == found(shuffle=True, random_state=1) != found()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tag": "pianno"}, "no tag 'pianno'; the tags are .*sound: .*piano"),
        ({"sort": "colour"}, "the fields are: path, artist"),
        ({"sort": "title", "shuffle": True}, "not both"),
        ({"seconds": (9, 3)}, "low to high"),
        ({"minutes": 0}, "minutes"),
        ({"minutes": float("nan")}, "minutes"),
        ({"failed": True, "genre": "rock"}, "nothing to filter by"),
    ],
)
def test_what_cannot_be_meant_is_refused(invented, options, message):
    with pytest.raises(st.InputError, match=message):
        invented.tracks(**options)


@pytest.mark.parametrize(
    ("filters", "parts"),
    [
        ({"genre": "rock", "arousal": (0.5, None)}, ["No track matches arousal 0.5:", "-0.59 to"]),
        ({"tag": "slow", "valence": (0.4, 1)}, ["60 tracks with tag mood:slow", "0.00 to 0.29"]),
        ({"tag": "80s"}, ["No track matches tag style:80s"]),
        ({"tag": ["slow", "piano"], "seconds": (0, 10)}, ["30 tracks with tag mood:slow and tag"]),
        ({"genre": "soul"}, ["No track matches genre soul"]),
    ],
)
def test_an_empty_result_names_its_cause(invented, filters, parts):
    said = []
    assert not list(invented.tracks(notify=said.append, **filters))
    assert not invented.similar(path_of(invented, 5), notify=said.append, **filters)
    assert said[0] == said[1]
    assert all(part in said[0] for part in parts)


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        ("record 01 006", "none matches genre rock; the library has 30 with genre rock"),
        (
            "record 02 013",
            "threshold of 0.4 run from 0.27 to 0.27; the library has 30 with genre rock",
        ),
    ],
)
def test_an_empty_genre_filter_reports_only_weak_predictions_as_weak(invented, words, ending):
    said = []
    assert not list(invented.tracks(words, genre="rock", notify=said.append))
    assert said[0].endswith(ending)


@pytest.mark.parametrize("minutes", [4, 10, 33, 45, 60, 150])
def test_a_playlist_lands_within_half_a_track_and_holds_only_music(invented, minutes):
    seed, end = path_of(invented, 119), path_of(invented, 90)
    playlists = [invented.tracks(shuffle=True, random_state=n, minutes=minutes) for n in range(20)]
    playlists += [invented.tracks(minutes=minutes), invented.similar(seed, minutes=minutes)]
    playlists += [invented.similar(seed, to=end, minutes=minutes)] * (minutes > 30)
    for tracks in map(list, playlists):
        lengths = [track.seconds for track in tracks]
        assert abs(sum(lengths) - 60 * minutes) <= min(max(lengths) / 2, 130)
        assert not set(numbers(tracks)) & {8, 120, 121, 122, 123}
    assert 120 in numbers(invented.similar(seed))
    assert max(numbers(invented.similar(seed, 30, to=end))) == 119


def test_a_playlist_that_runs_out_says_so(invented):
    said = []
    tracks = list(invented.tracks(minutes=600, per_artist=2, notify=said.append))
    assert set(Counter(track.artist for track in tracks).values()) == {2}
    assert "of the 10:00:00 wanted" in said[0]


def test_a_folder_album_artist_or_playlist_is_a_seed(invented, tmp_path):
    def near(seed):
        return numbers(invented.similar(seed, 4))

    album = list(invented.tracks("folder 03 cd"))
    assert sorted(numbers(album)) == list(range(18, 24))
    st.write_playlist(album, tmp_path / "a.m3u8", relative_to=tmp_path)
    lines = (tmp_path / "a.m3u8").read_text("utf-8").replace("/", "\\").splitlines()
    (tmp_path / "b.m3u").write_bytes("\r\n".join([*lines, "gone.mp3"]).encode("cp1252"))
    expected = near(Path(album[0].path).parents[1])
    assert len(expected) == 4
    assert set(expected) <= {*range(12, 18), *range(24, 30)}
    for seed in "record 03", "album:bbb record 03", *tmp_path.iterdir():
        assert near(seed) == expected
    assert len(set(near("band ccc")) & {*range(18, 24), *range(36, 42)}) == 4
    assert sorted(near("home fff")) == sorted(near(path_of(invented, 70))) == [68, 69, 71, 72]


def test_an_ambiguous_seed_lists_choices_that_differ(invented):
    with pytest.raises(
        st.InputError, match=r"2 tracks.*Record 00.*000\.flac.*Record 11.*070\.flac"
    ):
        invented.similar("home")
    with pytest.raises(st.InputError, match=r"2 albums.*Record 02 at .*Folder 02.*Record 03"):
        invented.similar("album:bbb")


def test_albums_are_ranked_whole(invented):
    albums = invented.similar_albums("record 04", 2)
    assert {album.title for album in albums} == {"Record 03", "Record 05"}
    assert [len(album.tracks) for album in albums] == [6, 6]
    distances = {t.path: t.distance for t in invented.similar("record 04", 99)}
    mean = sum(distances[track.path] for track in albums[0].tracks) / 6
    assert albums[0].distance == pytest.approx(mean, abs=1e-5)
    assert invented.similar_albums("record 04", valence=(0.31, 1))[0].title == "Record 10"
    assert len({a.artist for a in invented.similar_albums("record 04", 6, per_artist=1)}) == 6


def test_an_album_is_in_playing_order_wherever_it_is_given_whole(invented):
    by_disc = [18, 20, 22, 19, 21, 23]
    [album] = [a for a in invented.similar_albums("record 04", 2) if a.title == "Record 03"]
    assert numbers(album.tracks) == by_disc
    assert numbers(invented.tracks(sort="album"))[12:30] == [
        *range(12, 18),
        *by_disc,
        *range(24, 30),
    ]


def test_a_table_fits_the_terminal_and_a_pipe_gets_everything(invented, run, monkeypatch):
    piped = run("list", "--library", invented.path)
    assert "Song 2 with a rather long name" in piped.out
    assert path_of(invented, 2) in piped.out
    assert piped.err.startswith("124 tracks, ")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for command in ["list"], ["similar", "record 04"], ["similar", "record 04", "--albums"]:
        lines = run(*command, "--library", invented.path).out.splitlines()
        assert max(map(cell_len, lines)) <= 80
        assert lines[-1].endswith("in all")
    lines = run("list", "--library", invented.path).out.splitlines()
    header, _, second_track = (re.split(r"\s{2,}", line) for line in lines[:3])
    cells = dict(zip(header, second_track, strict=True))
    assert (cells["title"], cells["genre"]) == ("001", "rock? 27%")
    assert ("1:00:00" in lines[8], "rock 80%" in lines[8]) == (True, True)
    assert lines[-2].endswith("not music")


def test_an_empty_result_leaves_the_old_playlist(invented, run, tmp_path):
    (output := tmp_path / "a.m3u8").write_text("kept")
    ran = run("list", "--valence", "0.9:", "-o", output, "--library", invented.path)
    assert (ran.status, output.read_text()) == (1, "kept")


def test_a_playlist_is_written_in_utf_8_and_genres_add_up(invented, run, tmp_path):
    command = "list", "--genre", "jazz", "--genre", "pop", "--library", invented.path
    rows = run(*command, "--format", "jsonl").rows
    assert {row["genre"] for row in rows} == {"jazz", "pop"}
    assert run(*command, "-o", tmp_path / "all.m3u8").out == ""
    lines = (tmp_path / "all.m3u8").read_bytes().decode().splitlines()
    assert lines[::2] == ["#EXTM3U", *(row["path"] for row in rows)]
    assert "Bånd" in lines[1]
