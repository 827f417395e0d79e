import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from support import encode, song

import sparsetone as st
from sparsetone.library import migrations
from sparsetone.library import scan as module
from sparsetone.library.paths import Paths

STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.fixture
def library(tmp_path):
    with st.Library(tmp_path / "music.db") as opened:
        yield opened


@pytest.fixture
def root(tmp_path):
    """Three good files and two bad ones."""
    for n in range(3):
        encode(
            tmp_path / "root" / f"{n}.flac",
            song(number=n, seconds=2),
            "flac",
            tags={"title": f"Song {n}"},
        )
    encode(tmp_path / "root" / "silent.wav", 0 * song(seconds=2))
    (tmp_path / "root" / "text.mp3").write_text("not audio")
    return tmp_path / "root"


def start_scan(folder, library, **options):
    command = [
        sys.executable,
        "-m",
        "sparsetone",
        "scan",
        folder,
        "--library",
        library.path,
        "--jobs",
        "1",
    ]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def wait_for_a_track(library):
    deadline = time.monotonic() + 120
    while not len(library) and time.monotonic() < deadline:
        time.sleep(0.002)


def test_no_audio_is_analysed_twice(library, root, tmp_path):
    before = {path: path.read_bytes() for path in root.iterdir()}
    first = library.scan(root)
    assert (first.analysed, len(first.failures)) == (3, 2)
    assert {path: path.read_bytes() for path in root.iterdir()} == before
    assert library.scan(root) == module.ScanReport(unchanged=3, failed_before=2)

    renamed = root.rename(tmp_path / "renamed")
    assert library.scan(renamed) == module.ScanReport(recognised=3, failed_before=2)

    encode(
        renamed / "0.flac",
        song(number=0, seconds=2),
        "flac",
        tags={"title": "New", "artist": "Someone"},
    )
    (renamed / "1.flac").rename(renamed / "other.flac")
    (renamed / "text.mp3").rename(renamed / "words.mp3")
    assert library.scan(renamed) == module.ScanReport(recognised=3, unchanged=1, failed_before=1)
    assert [track.label for track in library.tracks()] == ["Someone - New", "Song 2", "Song 1"]
    assert [Path(track.path).name for track in library.tracks(failed=True)] == [
        "silent.wav",
        "words.mp3",
    ]

    encode(renamed / "words.mp3", song("metal", seconds=2), "libmp3lame")
    assert library.scan(renamed).analysed == 1
    assert list(library.scan(renamed, retry_failed=True).failures) == [str(renamed / "silent.wav")]


def test_tracks_are_removed_only_on_request_and_never_from_an_empty_root(library, root):
    library.scan(root)
    (root / "0.flac").unlink()
    assert (library.scan(root).missing, len(library)) == (1, 3)
    assert (library.scan(root, prune=True).removed, len(library)) == (1, 2)
    shutil.rmtree(root)
    with pytest.raises(st.InputError, match="no such folder"):
        library.scan(root, prune=True)
    root.mkdir()
    assert (library.scan(root, prune=True).removed, len(library)) == (0, 2)


def test_a_change_of_model_is_explained_and_never_mixed(library, root, tmp_path):
    other = encode(tmp_path / "other" / "a.wav", song("metal", seconds=2)).parent
    library.scan([root, other])
    said = []
    report = library.scan(
        root, models=[STORED / "similarity-coupled.safetensors"], notify=said.append
    )
    assert report.analysed == 3
    assert "3 files to read: analysed by another model" in said
    assert library.outdated() == {"similarity": 1}
    assert len({track.models["similarity"] for track in library.tracks()}) == 2
    assert {track.title for track in library.similar(root / "0.flac")} == {"Song 1", "Song 2"}
    assert library.scan([root, other]).analysed == 1
    assert (library.outdated(), len(library.similar(root / "0.flac"))) == ({}, 3)


def test_whole_reads_long_tracks_again_and_is_not_undone(library, root):
    encode(root / "long.wav", song(seconds=70))
    library.scan(root)
    assert [library.scan(root, whole=whole).analysed for whole in (True, False, True)] == [1, 0, 0]
    model = STORED / "emotion-mfcc.safetensors"
    library.scan(root, models=[model])
    expected = st.load(model).set_params(whole=True).predict(root / "long.wav")[0]
    assert list(library.tracks())[-1].valence == pytest.approx(expected[0], abs=1e-6)
    assert library.scan(root, whole=True).analysed == 0


@pytest.mark.parametrize(
    ("fault", "cause"), [(lambda: os._exit(1), "crashed"), (lambda: time.sleep(600), "hang")]
)
def test_a_worker_that_dies_or_hangs_fails_one_track(fault, cause, library, root, monkeypatch):
    def examine(*given, examine=module.examine):
        return fault() if given[-1].path.endswith("1.flac") else examine(*given)

    monkeypatch.setattr(module, "examine", examine)
    monkeypatch.setattr(
        module,
        "timeout_seconds",
        lambda path: 4 if path.endswith("1.flac") and cause == "hang" else 120,
    )
    report = library.scan(root)
    assert report.analysed == 2
    assert cause in report.failures[str(root / "1.flac")]
    assert library.scan(root).failed_before == 3


def test_a_crash_keeps_the_earlier_analysis(library, root, monkeypatch):
    library.scan(root)
    before = list(library.tracks())
    monkeypatch.setattr(module, "examine", lambda *_: os._exit(1))
    report = library.scan(root / "1.flac", models=[STORED / "genre-mfcc.safetensors"])
    assert "crashed" in report.failures[str(root / "1.flac")]
    assert list(library.tracks()) == before


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_an_interrupted_scan_resumes(stop, library, music):
    with start_scan(
        music, library, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as scan:
        wait_for_a_track(library)
        scan.send_signal(stop)
        assert "Traceback" not in scan.communicate(timeout=60)[1]
    kept = len(library)
    assert 0 < kept < 32
    assert library.scan(music) == module.ScanReport(analysed=32 - kept, unchanged=kept)


def test_a_full_disk_loses_nothing_and_the_scan_resumes(library, root, music):
    library.scan(root)
    db = library._store.db
    db.execute(f"PRAGMA max_page_count = {db.execute('PRAGMA page_count').fetchone()[0] + 8}")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        library.scan(music)
    with st.Library(library.path) as reopened:
        kept = len(reopened) - 3
        assert 0 < kept < 32
        assert reopened.scan(music).analysed == 32 - kept


def test_two_scans_and_queries_at_once(library, music):
    with start_scan(music, library) as first, start_scan(music, library) as second:
        wait_for_a_track(library)
        sizes = []
        while first.poll() is None or second.poll() is None:
            sizes.append(len(library.similar(next(library.tracks()).path, 50)))
            time.sleep(0.05)
    assert (first.returncode, second.returncode, len(library)) == (0, 0, 32)
    assert sizes == sorted(sizes)
    assert sizes[0] < 31


def test_other_files_are_refused_untouched(tmp_path, library):
    (tmp_path / "text.db").write_text("my notes " * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE mine (x)")
    library._store.db.execute("PRAGMA user_version = 99")
    for name, message in [
        ("text.db", "not a"),
        ("other.db", "not a"),
        ("music.db", "version 99.*upgrade"),
    ]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(st.InputError, match=message):
            st.Library(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of change")
def test_a_retag_that_keeps_size_and_time_is_seen(library, root):
    library.scan(root)
    path, before = root / "0.flac", (root / "0.flac").stat()
    path.write_bytes(path.read_bytes().replace(b"=Song 0", b"=Mended"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "1.flac").chmod(0o600)
    assert library.scan(root) == module.ScanReport(recognised=1, unchanged=2, failed_before=2)
    assert next(library.tracks()).title == "Mended"


@pytest.mark.parametrize("unplugged", ["empty folder", "dangling link", "no folder"])
def test_pruning_keeps_an_unplugged_drive_until_it_is_forgotten(
    unplugged, library, root, tmp_path, monkeypatch, request
):
    if unplugged == "dangling link":
        request.getfixturevalue("symlinks")
    drive, said = root / "usb", []
    encode(drive / "album" / "a.wav", song("metal", seconds=2))
    with monkeypatch.context() as patch:
        patch.setattr(
            os.path, "ismount", lambda path: unplugged == "no folder" and path == str(drive)
        )
        library.scan(root)
    drive.rename(tmp_path / "away")
    if unplugged == "empty folder":
        drive.mkdir()
    elif unplugged == "dangling link":
        drive.symlink_to(tmp_path / "nowhere")
    (root / "0.flac").unlink()
    report = library.scan(root, prune=True, notify=said.append)
    assert (report.removed, report.missing, len(library)) == (1, 1, 3)
    assert f"{drive} is empty" in said[-1]
    assert "sparsetone forget" in said[-1]
    assert (library.forget(drive), len(library)) == (1, 2)
    with pytest.raises(st.InputError, match="nothing at"):
        library.forget([root / "1.flac", drive])
    assert len(library) == 2


def test_a_missing_file_stays_out_of_playlists_and_the_map_until_it_is_back(library, root, run):
    def offered():
        playlist = run("list", "--library", library.path, "--format", "m3u").out
        found = library.similar(root / "0.flac")
        return playlist.count(".flac"), len(found) + 1, len(library.layout().tracks)

    library.scan(root)
    (root / "1.flac").rename(root / "1.away")
    library.scan(root)
    assert offered() == (2, 2, 2)
    assert [track.missing for track in library.tracks()] == [None, True, None]
    (root / "1.away").rename(root / "1.flac")
    assert offered() == (3, 3, 3)


@pytest.mark.usefixtures("symlinks")
def test_one_folder_by_two_spellings_has_one_row_for_each_file(library, root, tmp_path):
    (tmp_path / "link").symlink_to(root)
    (root / "z favourite.flac").symlink_to(root / "0.flac")
    assert library.scan([root, tmp_path / "link"]).analysed == 3
    encode(root / "1.flac", song("metal", seconds=2), "flac")
    (root / "2.flac").unlink()
    report = library.scan(tmp_path / "link", prune=True)
    assert (report.analysed, report.unchanged, report.removed) == (1, 1, 1)
    assert [track.path for track in library.tracks()] == [str(root / f"{n}.flac") for n in (0, 1)]


def test_a_file_system_that_ignores_case_and_unicode_form_gives_one_spelling(tmp_path, monkeypatch):
    (tmp_path / "Café").mkdir()
    (tmp_path / "Café" / "A.mp3").touch()
    monkeypatch.setattr(os.path, "exists", lambda _: True)
    assert Paths().real(str(tmp_path / "CAFE\u0301" / "a.MP3")) == str(tmp_path / "Café" / "A.mp3")


def test_any_date_is_kept_and_recycle_bins_are_skipped(library, root):
    os.utime(root / "0.flac", (0, 10_413_792_000))  # The year 2300
    for name in ("#recycle", "@Recycle", "$Recycle.Bin", "#snapshot"):
        encode(root / name / "old.wav", song(seconds=2))
    assert [library.scan(root).analysed, library.scan(root).unchanged] == [3, 3]


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_read_only_library_can_be_searched(upgraded, tmp_path, monkeypatch):
    path = Path(shutil.copy(STORED / "library.db", tmp_path / "100% #1.db"))
    if upgraded:
        st.Library(path, notify=print).close()
        path.with_suffix(".format-1.db").unlink()
    before = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda *_: False)  # Modes do not bind root.
    with st.Library(path) as library:
        assert len(library.similar("folk")) == 2
        assert list(tmp_path.iterdir()) == [path]
        with pytest.raises(st.InputError, match="read-only"):
            library.scan(STORED)
    assert path.read_bytes() == before


def test_the_first_starters_give_way_to_new_ones_and_a_chosen_model_stays(root, tmp_path):
    path, said = shutil.copy(STORED / "library.db", tmp_path), []
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            "UPDATE models SET key = ? WHERE task = 'genre'", [migrations._FIRST_STARTERS[0]]
        )
        before = dict(db.execute("SELECT task, key FROM models"))
    with st.Library(path, notify=print) as library:
        library.scan(root, notify=said.append)
        assert "There is a new starter model for genre, so tracks need analysing again" in said
        assert library._store.model_keys() == before | {
            "genre": st.load("starter:genre").model_.key
        }
        library.scan(root, models=[STORED / "genre-sc.safetensors", "starter:emotion"])
        assert library._store.chosen_tasks() == {"genre", "similarity"}


def test_exclusions_are_remembered_for_their_folder_and_can_be_taken_back(library, tmp_path):
    def scanned(folder="a", **options):
        library.scan(tmp_path / folder, n_jobs=1, **options)
        return {Path(track.path).stem for track in library.tracks()}

    names = [
        "a/1.flac",
        "a/x/Podcasts/2.flac",
        "a/Live [x]/3.flac",
        "a/x/4.wav",
        "b/Podcasts/5.flac",
    ]
    for number, name in enumerate(names):
        encode(
            tmp_path / name,
            song(number=number, seconds=2),
            "flac" if "flac" in name else "pcm_s16le",
        )
    assert scanned(exclude="podcasts/") == set("134")
    assert scanned(exclude=["Live [x]", "x/**/*.wav"]) == set("1")
    assert scanned("a/x") == set("1")
    assert scanned("") == set("15")
    assert scanned(include="podcasts/", exclude=str(tmp_path / "a/1.flac")) == set("25")
    with pytest.raises(st.InputError, match=r"not excluded there; these are: .*Live"):
        scanned(include="live")


@pytest.mark.parametrize("retagged", [False, True])
@pytest.mark.parametrize("change", ["link left behind", "letter case"])
def test_a_file_whose_old_path_still_leads_to_it_keeps_one_row(
    change, retagged, library, root, request
):
    if change == "link left behind":
        request.getfixturevalue("symlinks")
    library.scan(root, n_jobs=1)
    moved = root.rename(root.with_name("ROOT" if change == "letter case" else "moved"))
    if change == "link left behind":
        root.symlink_to(moved)
    if retagged:
        encode(moved / "0.flac", song(number=0, seconds=2), "flac", tags={"title": "Another title"})
    assert library.scan(moved, n_jobs=1).analysed == 0
    assert len(library) == 3
    assert (next(library.tracks(sort="title")).title == "Another title") == retagged
