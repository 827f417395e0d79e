"""Which tracks form an album, and in what order. No audio is needed."""

import os
import random

import pytest

import sparsetone as st
from sparsetone.library.discs import group_by_album
from sparsetone.library.reader import TrackRow


def albums(*tracks):
    """Group tracks given as a path and file tags, and return each album's places in the input."""
    rows = [
        TrackRow(place, place, st.LibraryTrack(os.path.abspath(path), title=path, **tags))
        for place, (path, tags) in enumerate(tracks)
    ]
    random.Random(0).shuffle(rows)
    return sorted([row.audio for row in album] for album in group_by_album(rows))


@pytest.mark.parametrize(
    "folders",
    [
        ("X/CD2", "X/CD10"),
        ("X/Disc One", "X/Disc Two"),
        ("X/disc IV", "X/disc IX"),
        ("X/CD A", "X/CD B"),
        ("X/CD 1 of 2", "X/CD 2 of 2"),
        ("X/Disk_01 - Night", "X/Disk_02 - Day"),
        ("X/Disque 1", "X/Disque 2"),
        ("X/Диск 1", "X/Диск 2"),
        ("X (Disc 1)", "X (Disc 2)"),
        ("X_CD1", "X_CD2"),
        ("LiveCD1", "LiveCD2"),
        ("X", "X/CD2"),
    ],
)
@pytest.mark.parametrize("tags", [{}, {"album": "X", "disc": 1}])
def test_folders_for_discs_are_one_album(folders, tags):
    assert albums(*[(f"{folder}/a.flac", tags) for folder in folders]) == [[0, 1]]


@pytest.mark.parametrize(
    "folders",
    [("1", "2"), ("Side A", "Side B"), ("LP1", "LP2"), ("Vol. 1", "Vol. 2"), ("CD1", "Bonus Disc")],
)
def test_other_parts_are_one_album_if_their_album_tags_agree(folders):
    first, second = (f"X/{folder}/a.flac" for folder in folders)
    assert albums((first, {"album": "X"}), (second, {"album": "X"})) == [[0, 1]]
    assert albums((first, {"album": "X"}), (second, {"album": "Y"})) == [[0], [1]]
    assert albums((first, {}), (second, {})) == [[0], [1]]


def test_folders_of_any_name_are_one_album_if_they_hold_different_discs():
    dusk, dawn = "X/Twilight/a.flac", "X/Dawn/a.flac"
    assert albums((dusk, {"album": "X", "disc": 1}), (dawn, {"album": "X", "disc": 2})) == [[0, 1]]
    same_disc = {"album": "X", "disc": 1}
    assert albums((dusk, same_disc), (dawn, same_disc)) == [[0], [1]]


@pytest.mark.parametrize("names", [("Disco 1", "Disco 2"), ("ABCD 1", "ABCD 2"), ("Disc", "Discs")])
def test_names_that_only_look_like_discs(names):
    assert albums(*[(f"{name}/a.flac", {"album": name}) for name in names]) == [[0], [1]]
    assert albums(*[(f"{name}/a.flac", {}) for name in names]) == [[0], [1]]


@pytest.mark.parametrize(
    "tracks",
    [
        [("Zebra", {"track": 1}), ("Mango", {"track": 2}), ("Apple", {"track": 10}), ("A", {})],
        [("c", {"disc": 1, "track": 2}), ("b", {"disc": 2, "track": 1})],
        [("c", {"album": "X [CD 1]", "track": 2}), ("b", {"album": "X [CD 2]", "track": 1})],
        [("1 a", {}), ("2 a", {}), ("10 a", {})],
        [("1-01", {"track": 1}), ("1-02", {"track": 2}), ("2-01", {"track": 1})],
    ],
)
def test_tracks_play_by_disc_and_number(tracks):
    named = [(f"X/{name}.flac", tags) for name, tags in tracks]
    assert albums(*named) == [list(range(len(tracks)))]
