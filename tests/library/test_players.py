"""Playlists in real mpv, VLC and MPD, and the players' own paths as seeds."""

import json
import ntpath
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
import wave
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from manual import DOCS
from support import encode, song

import sparsetone as st
from sparsetone.library import players
from sparsetone.library.m3u import spellings_of

NAMES = ["#1 hit", "100% Björk [x]", "a%20b"] + ([] if os.name == "nt" else ["what?"])
SHEET = """FILE "data.bin" BINARY
TRACK 01 MODE1/2352
INDEX 01 00:00:00
FILE "image.flac" WAVE
TRACK 02 AUDIO
TITLE "First"
INDEX 01 00:03:00
TRACK 03 AUDIO
TITLE "Second"
INDEX 01 00:05:00
"""
TITLES = [*NAMES, "Hidden track", "First", "Second"]


def needs(*programs):
    is_missing = os.name != "posix" or not all(map(shutil.which, programs))
    return pytest.mark.skipif(is_missing, reason=f"needs {programs[0]}")


@pytest.fixture(scope="module")
def home():
    """A home folder with music and its library. Any user can read it: VLC refuses root."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        home.chmod(0o777)
        for number, name in enumerate(NAMES):
            encode(home / f"Music/Band/{name}.flac", song("folk", number, 2), "flac")
        encode(home / "Music/Live #2/image.flac", song("metal", 0, 6), "flac")
        (home / "Music/Live #2/image.cue").write_text(SHEET)
        for playlists in "Music/Playlists", ".mpd/playlists":
            (home / playlists).mkdir(parents=True)
        with st.Library(home / "library.db") as library:
            library.scan(home / "Music", n_jobs=1)
        yield home


@pytest.fixture
def sparsetone(home, run, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("SPARSETONE_LIBRARY", str(home / "library.db"))
    return lambda line: run(*shlex.split(line.replace("~", home.as_posix())))


def follow_recipe(player, sparsetone, home):
    """Run the manual's command for a player, and return the playlist that it writes."""
    text = (DOCS / "library.md").read_text("utf-8")
    [command] = re.findall(rf"^# {player}\b.*\nsparsetone (.*)", text, re.MULTILINE)
    assert sparsetone(command.replace("--shuffle", "")).status == 0
    return home / command.split("-o ")[1].replace("~/", "")


def play_in_mpv(playlist):
    """The title and length of each track that mpv plays, from an unrelated working folder."""
    command = ["mpv", "--no-config", "--ao=null", "--ao-null-untimed", playlist]
    command.append("--term-playing-msg=>${=duration} ${media-title}")
    output = subprocess.check_output(command, text=True, cwd="/", timeout=60)
    return [(round(float(n)), title) for n, title in re.findall(r"^>(\S+) (.*)", output, re.M)]


def play_in_vlc(playlist, *options):
    """The name of each file or folder that VLC opens."""
    command = ["vlc", "--intf=dummy", "--ignore-config", "--no-dbus", "--play-and-exit", "-vv"]
    command += ["--no-metadata-network-access", "--no-media-library", *options, playlist]
    environment = {"HOME": str(playlist.parent), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
    user = "nobody" if os.geteuid() == 0 else None
    ran = subprocess.run(
        command, env=environment, user=user, capture_output=True, text=True, timeout=60, check=True
    )
    opened = re.findall(r"input debug: `.*/(.*)' successfully opened", ran.stderr)
    return [unquote(name).removesuffix(".flac") for name in opened[1:]]


@contextmanager
def running_mpd(home):
    """Start MPD on a copy of the music, and yield a function that runs mpc."""
    state = Path(tempfile.mkdtemp(dir=home))
    places = {
        "music_directory": shutil.copytree(home / "Music", state / "music"),
        "playlist_directory": home / ".mpd/playlists",
        "db_file": state / "db",
        "bind_to_address": state / "socket",
    }
    settings = [f'{name} "{place}"' for name, place in places.items()]
    settings += ['zeroconf_enabled "no"', "audio_output {", 'type "null"', 'name "none"', "}"]
    (state / "mpd.conf").write_text("\n".join(settings) + "\n")

    def mpc(*arguments):
        command = ["mpc", "--host", state / "socket", *arguments]
        return subprocess.check_output(command, text=True, timeout=60).splitlines()

    with subprocess.Popen(["mpd", "--no-daemon", state / "mpd.conf"]) as server:
        try:
            while not (state / "socket").exists() and server.poll() is None:
                time.sleep(0.05)
            mpc("update", "--wait")
            yield mpc
        finally:
            server.terminate()


@needs("mpv")
@pytest.mark.parametrize("options", ["", "--player mpv --relative-to ~/Music"])
@pytest.mark.parametrize("folder", ["Music", "Music/Playlists"])
def test_mpv_plays_every_track_for_its_length(options, folder, sparsetone, home):
    sparsetone(f"list {options} -o ~/{folder}/a.m3u8")
    lengths = [2] * len(NAMES) + [3, 2, 1]
    assert play_in_mpv(home / folder / "a.m3u8") == list(zip(lengths, TITLES, strict=True))


@needs("mpv")
@pytest.mark.parametrize("player", ["mpv", "Navidrome"])
def test_the_recipes_for_players_that_start_in_the_playlists_folder(player, sparsetone, home):
    playlist = follow_recipe(player, sparsetone, home)
    lines = [line for line in playlist.read_text("utf-8").splitlines() if ".cue/" not in line]
    playlist.write_text("\n".join(lines), "utf-8")  # Navidrome has no CUE tracks.
    assert [title for _, title in play_in_mpv(playlist)][: len(NAMES)] == NAMES


@needs("vlc")
@pytest.mark.parametrize("options", ["", "--player vlc --relative-to ~/Music"])
def test_vlc_opens_each_file_and_nothing_else(options, sparsetone, home):
    sparsetone(f"list band {options} -o ~/Music/Playlists/a.m3u8")
    playlist = home / "Music/Playlists/a.m3u8"
    assert play_in_vlc(playlist, "--aout=adummy", "--run-time=0.1") == NAMES


@needs("vlc")
def test_vlc_plays_only_the_stretch_of_a_cue_track(sparsetone, home):
    recipe_playlist = follow_recipe("VLC", sparsetone, home)
    assert recipe_playlist.read_text("utf-8").count("start-time") == 3
    sparsetone("list first --player vlc -o a.m3u8")
    options = "--aout=afile", f"--audiofile-file={home / 'played.wav'}", "--audiofile-format=s16"
    assert play_in_vlc(home / "a.m3u8", *options) == ["image"]
    with wave.open(str(home / "played.wav")) as played:
        assert played.getnframes() / played.getframerate() == pytest.approx(2, abs=0.9)


@needs("mpd", "mpc")
def test_mpd_lists_and_plays_the_recipe_and_its_playlists_are_seeds(sparsetone, home):
    playlist = follow_recipe("MPD", sparsetone, home)
    with running_mpd(home) as mpc:
        assert playlist.stem in mpc("lsplaylists")
        mpc("load", playlist.stem)
        queue = mpc("--format", "%file% [%track%]", "playlist")
        assert queue[: len(NAMES)] == [f"Band/{name}.flac " for name in NAMES]
        assert [line[-12:] for line in queue[len(NAMES) :]] == ["track0001 02", "track0002 03"]
        for position in range(1, len(queue) + 1):
            status = mpc("play", str(position))
            assert f"#{position}/" in status[1]
            assert not any("ERROR" in line for line in status)
        mpc("del", "1")
        mpc("save", "saved")
    rows = sparsetone("similar ~/.mpd/playlists/saved.m3u --relative-to Music --format jsonl").rows
    assert {row["path"] for row in rows} == {"Band/#1 hit.flac", "Live #2/image.flac"}
    assert [row["title"] for row in rows if "start" in row] == ["Hidden track"]


def test_the_map_saves_the_same_addresses_as_the_command_line(sparsetone, home):
    sparsetone("map -o map.html")
    data = re.search(r'id="library"[^>]*>(.*?)</script>', (home / "map.html").read_text("utf-8"))
    entries = [entry for _, entry, _ in json.loads(data[1])["special"].values()]
    assert entries[0] == sparsetone("list hit --format m3u").out.splitlines()[2]
    assert entries[0].endswith("/%231%20hit.flac")


def test_the_user_is_told_what_a_player_cannot_use(sparsetone):
    said = sparsetone("list --relative-to Music -o Music/Playlists/a.m3u8").err
    assert "Left out the hidden track" in said
    assert re.search(r"suits MPD, if you rename it to \.m3u.*--relative-to .*Playlists", said)
    assert "--relative-to" not in sparsetone("list --relative-to Music -o Music/a.m3u8").err


def test_a_prefix_gives_the_paths_in_a_container(sparsetone, home):
    lines = follow_recipe("A container", sparsetone, home).read_text("utf-8").splitlines()
    assert lines[2] == "/music/Band/#1 hit.flac"
    options = "--relative-to Music --format m3u --prefix"
    assert "\nD:\\Tunes\\Band\\a%20b.flac\n" in sparsetone(f"list {options} 'D:\\Tunes\\'").out
    assert "%/m/Live #2/image.flac,3.000" in sparsetone(f"list {options} /m --player mpv").out
    for wrong in "--prefix /m", "--prefix /m --relative-to Music/Band":
        ran = sparsetone(f"list first --format m3u {wrong}")
        assert (ran.status, ran.err.count("\n"), "--prefix" in ran.err) == (2, 1, True)


@pytest.mark.parametrize(
    "entry",
    [
        "Band/100% Björk [x].flac",
        "/music/Band/100% Björk [x].flac",
        quote("Band/100% Björk [x].flac"),
        quote("../../Music/Band/100% Björk [x].flac", encoding="cp1252"),
        "file:///music/" + quote("Band/100% Björk [x].flac"),
        "file://localhost{}/Music/" + quote("Band/100% Björk [x].flac"),
    ],
)
def test_a_players_own_path_is_a_seed_alone_or_in_a_playlist(entry, home):
    entry = entry.format(home.as_uri().removeprefix("file://"))
    playlist = home / ".mpd/playlists/seed.m3u"
    playlist.write_text(entry, "utf-8")
    with st.Library(home / "library.db") as library:
        expected = library.similar(home / "Music/Band/100% Björk [x].flac")
        assert expected
        for seed in [playlist] if entry.startswith("..") else [playlist, entry]:
            assert library.similar(seed, relative_to=home / "Music", prefix="/music") == expected


@pytest.mark.parametrize("player", ["mpv", "mpd", "vlc"])
def test_a_playlist_for_any_player_is_read_back(player, home):
    with st.Library(home / "library.db") as library:
        seeds = [track for track in library.tracks() if track.name not in ("First", "a%20b")]
        seeds = [track for track in seeds if track.track != 0]
        st.write_playlist(seeds, home / "b.m3u", relative_to=home, player=player)
        found = library.similar(home / "b.m3u")
    assert {track.name for track in found} == {"First", "a%20b", "Hidden track"}


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("file://nas/music/a%20b.mp3", "//nas/music/a b.mp3"),
        ("file:///C:/Bj%F6rk.mp3", "C:/Björk.mp3"),
        ("file://C:/a.mp3", "C:/a.mp3"),
        ("file:///music/#1?.mp3", "/music/#1?.mp3"),
    ],
)
def test_addresses_keep_their_host_and_their_letters(entry, path):
    assert path in spellings_of(entry)[:2]


def test_a_track_on_another_windows_drive_keeps_its_full_path(monkeypatch):
    monkeypatch.setattr(players.os, "path", ntpath)
    view = players.PlayerView(relative_to="C:\\Music")
    paths = [view.path_of(path) for path in ("D:\\a.flac", "C:\\Music\\a.flac")]
    monkeypatch.undo()
    assert paths == ["D:\\a.flac", "a.flac"]
