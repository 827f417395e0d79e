"""Albums that were ripped as one file, and playlists in real players."""

import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.library.cue import cut_files

SHEET = """REM GENRE Rock
PERFORMER "Bjørn"
TITLE "Live, in "town""
FILE "C:\\rips\\CDImage.wav" WAVE
  TRACK 01 AUDIO
    TITLE "First"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE Second
    PERFORMER "Cy"
    INDEX 00 00:03:00
    INDEX 01 00:04:00
  TRACK 03 AUDIO
    INDEX 01 00:09:00
"""
SONGS = [("folk", 0, 4), ("metal", 0, 5), ("techno", 0, 3)]


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "#1 Björk, 100%"
    encode(folder / "CDImage.flac", np.concatenate([song(*own) for own in SONGS]), "flac")
    (folder / "CDImage.cue").write_text(SHEET, "utf-8")
    encode(folder / "single [é].mp3", song(*SONGS[1]), "libmp3lame", rate=44_100)
    return folder


@pytest.fixture
def library(root, tmp_path):
    with st.Library(tmp_path / "l.db") as opened:
        opened.scan(root, n_jobs=1)
        yield opened


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("edit", [str, str.lower, lambda text: text.replace("\n", " \r\n")])
def test_a_sheet_reads_alike_however_it_was_saved(encoding, edit, tmp_path):
    (tmp_path / "a.cue").write_bytes(edit(SHEET).encode(encoding))
    [tracks] = cut_files(str(tmp_path), ["a.cue", "CDImage.ape", "b.mp3"], pytest.fail).values()
    assert [(t.start, t.stop) for t in tracks] == [(0, 4), (4, 9), (9, None)]
    assert [t.tags["artist"].title() for t in tracks] == ["Bjørn", "Cy", "Bjørn"]
    assert tracks[0].tags["album"].lower() == 'live, in "town"'


def test_sheets_that_cut_nothing(tmp_path):
    said, each = [], SHEET.replace("  TRACK 0", 'FILE "x.wav" WAVE\n TRACK 0')
    for number in range(3):
        each = each.replace("x.wav", f"{number}.wav", 1)
    for text in each, SHEET.replace("00:09", "00:02"), "\0":
        (tmp_path / "a.cue").write_text(text, "utf-8")
        assert not cut_files(str(tmp_path), ["a.cue", "a.wav", "0.wav", "1.wav"], said.append)
    assert (len(said), "track 3 is out of order" in said[0]) == (2, True)


def test_each_track_is_analysed_alone(library, root):
    tracks = list(library.tracks("live"))
    assert [(t.label, t.start, round(t.seconds)) for t in tracks] == [
        ("Bjørn - First", 0, 4),
        ("Cy - Second", 4, 5),
        ("Bjørn - Track 3", 9, 3),
    ]
    assert {track.path for track in tracks} == {str(root / "CDImage.flac")}
    alone = st.load("starter:emotion").predict([(song(*own), 22_050) for own in SONGS])
    np.testing.assert_allclose([(t.valence, t.arousal) for t in tracks], alone, atol=0.03)
    assert [[t.name for t in group] for group in library.duplicates()] == [["Second", "single [é]"]]
    for player in "mpv", "mpd":
        st.write_playlist(tracks[1:], root / "a.m3u8", player=player)
        assert [track.name for track in library.similar(root / "a.m3u8")] == ["First"]


def test_a_scan_follows_the_sheet(library, root, tmp_path):
    def scan(folder=root):
        report = library.scan(folder, n_jobs=1)
        return report.analysed, report.missing, len(library)

    assert library.scan(root).unchanged == 4
    (root / "CDImage.cue").write_text(SHEET.replace("First", "Opening"), "utf-8")
    assert (scan(), next(library.tracks()).title) == ((0, 0, 4), "Opening")
    moved = root.rename(tmp_path / "moved")
    assert scan(moved) == (0, 0, 4)
    sheet = (moved / "CDImage.cue").rename(tmp_path / "aside")
    assert scan(moved) == (1, 0, 2)
    sheet.rename(moved / "CDImage.cue").write_text(SHEET.replace("00:09", "00:59"), "utf-8")
    [error] = library.scan(moved, n_jobs=1).failures.values()
    assert ("past the end" in error, len(library)) == (True, 3)
    assert library.forget(moved / "CDImage.flac") == 3


@pytest.mark.skipif(not shutil.which("mpv"), reason="needs mpv")
def test_mpv_plays_every_track_for_its_length(library, run, tmp_path):
    def lengths(*options):
        run("list", *options, "--library", library.path, "-o", tmp_path / "a.m3u8")
        quiet = [
            "--no-config",
            "--ao=null",
            "--ao-null-untimed",
            "--term-playing-msg=>${=duration}",
        ]
        played = subprocess.check_output(["mpv", *quiet, tmp_path / "a.m3u8"], text=True)
        return [round(float(line[1:])) for line in played.splitlines() if line.startswith(">")]

    assert lengths() == [4, 5, 3, 5]
    assert lengths("single", "--relative-to", tmp_path) == [5]


@pytest.mark.skipif(not (shutil.which("mpd") and shutil.which("mpc")), reason="needs MPD")
def test_mpd_finds_every_track_with_the_music_somewhere_else(library, root, run, tmp_path_factory):
    home = tmp_path_factory.mktemp("mpd")
    shutil.copytree(root, home / "music" / root.name)
    true_name = SHEET.replace("C:\\rips\\CDImage.wav", "CDImage.flac")  # MPD does not guess it.
    (home / "music" / root.name / "CDImage.cue").write_text(true_name, "utf-8")
    run("list", "--library", library.path, "--relative-to", root.parent, "-o", home / "a.m3u")
    places = {"music_directory": "music", "playlist_directory": "", "db_file": "db"}
    places["bind_to_address"] = "socket"
    settings = [f'{name} "{home / place}"' for name, place in places.items()]
    settings += ['zeroconf_enabled "no"', "audio_output {", 'type "null"', 'name "none"', "}"]
    (home / "mpd.conf").write_text("\n".join(settings) + "\n")

    def mpc(*arguments):
        environment = os.environ | {"MPD_HOST": str(home / "socket")}
        return subprocess.check_output(["mpc", *arguments], env=environment, text=True).split()

    with subprocess.Popen(["mpd", "--no-daemon", home / "mpd.conf"]) as server:
        try:
            while not (home / "socket").exists() and server.poll() is None:
                time.sleep(0.05)
            mpc("update", "--wait")
            mpc("load", "a")
            found = mpc("--format", "n%track%", "playlist")
            assert found == ["n01", "n02", "n03", "n"]
        finally:
            server.terminate()
