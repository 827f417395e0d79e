"""Albums that were ripped as one file."""

import os

import numpy as np
import pytest
from support import cue_sheet, encode, song

import sparsetone as st
from sparsetone.library.paths import Paths
from sparsetone.library.sheets import Sheets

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


def cut(folder, sheets, lengths):
    """Match sheets with audio files, which are only names with a length in seconds.

    Returns the tracks of each file that a sheet describes, and the messages.
    """
    for name, text in sheets.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    for name in lengths:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    sheet_paths = [str(folder / name) for name in sheets]
    matched = Sheets(sheet_paths, Paths().names)
    files = {name: matched.tracks_of(str(folder / name), lengths[name]) for name in lengths}
    described = {name: tracks for name, tracks in files.items() if tracks}
    return described, list(matched.messages(sheet_paths))


def titles_by_file(files):
    return {name: [track.tags.title for track in tracks] for name, tracks in files.items()}


def spans(tracks):
    return [(track.start, track.stop) for track in tracks]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "edit",
    [
        str,
        str.lower,
        lambda text: text.replace("\n", " \r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text + "\0\0",
        lambda text: text + "\x1a",
    ],
)
def test_a_sheet_reads_alike_however_it_was_saved(encoding, edit, tmp_path):
    sheets = {"a.cue": edit(SHEET).encode(encoding)}
    files, messages = cut(tmp_path, sheets, {"CDImage.ape": 12, "b.mp3": 12})
    [tracks] = files.values()
    assert (spans(tracks), messages) == ([(0, 4), (4, 9), (9, None)], [])
    assert [t.tags.artist.title() for t in tracks] == ["Bjørn", "Cy", "Bjørn"]
    assert tracks[0].tags.album.lower() == 'live, in "town"'


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp1251", ["Вечер", "Река", "Поле"]),
        ("gbk", ["春天", "月光下的河", "回家"]),
        ("shift_jis", ["はるのうた", "ソング", "ただいま"]),
        ("cp949", ["봄날", "사랑해", "집으로"]),
        ("cp1250", ["Łódź nocą", "Żółty liść", "Śnieg"]),
        ("cp1252", ["Déjà vu", "Città vuota", "Voilà"]),
    ],
)
def test_a_sheet_in_a_legacy_encoding(encoding, titles, tmp_path):
    name = f"{titles[0]} 1.flac"
    files, _ = cut(tmp_path, {"a.cue": cue_sheet(name, titles).encode(encoding)}, {name: 12})
    assert titles_by_file(files) == {name: titles}


@pytest.mark.parametrize(
    ("written", "respelled"),
    [
        ('"my album.flac" WAVE', respelled)
        for respelled in [
            '"my album.flac" wave',
            '"My Album.FLAC" APE',
            '"my album.flac" WavPack',
            '"my album.flac"',
            "my album.flac WAVE",
            "my album.flac",
            "'my album.flac' MP3",
            '"./my album.flac"\tWAVE',
            '"D:\\rips\\my album.wav" WAVE',
        ]
    ]
    + [
        ("INDEX 01 00:04:00", respelled)
        for respelled in [
            "INDEX 1 0:4:0",
            "INDEX 001 000:04:00",
            "INDEX 01 00:04",
            "INDEX 01 00:04.000",
            "INDEX\t01\t00: 04: 00 ; checked",
            "INDEX 00 00:04:00",
            "INDEX 00 00:03:00\nINDEX 01 00:04:00\nINDEX 02 00:05:00",
        ]
    ]
    + [("TRACK 02 AUDIO", "TRACK 2"), ("TRACK 02 AUDIO", "Track 02 Audio  ")],
)
def test_lines_as_rippers_spell_them(written, respelled, tmp_path):
    sheet = cue_sheet("my album.flac", ["One", "Two", "Three"])
    assert written in sheet
    files, messages = cut(
        tmp_path, {"x.cue": sheet.replace(written, respelled)}, {"my album.flac": 12}
    )
    assert (spans(files["my album.flac"]), messages) == ([(0, 4), (4, 8), (8, None)], [])


def test_each_disc_in_a_subfolder_gets_its_own_tracks(tmp_path):
    sheet = cue_sheet("cd1\\image.wav", ["A", "B"]) + cue_sheet("CD2/image.wav", ["C", "D"])
    files, messages = cut(tmp_path, {"a.cue": sheet}, {"CD1/image.ape": 8, "CD2/image.ape": 8})
    assert titles_by_file(files) == {"CD1/image.ape": ["A", "B"], "CD2/image.ape": ["C", "D"]}
    assert ([track.part for track in files["CD2/image.ape"]], messages) == ([3, 4], [])


@pytest.mark.parametrize(
    ("written", "lengths"),
    [
        ("CDImage.wav", {"Harbour.flac": 4}),
        ("Harbour.wav", {"Harbour.flac": 7}),
        ("Harbour.flac", {"Harbour.flac": 3}),
        ("CDImage.wav", {"Harbour.flac": None}),
        ("CDImage.wav", {"1 Opening.flac": 4, "Harbour.flac": 60, "3 Closing.flac": 4}),
        ("Harbour.flac", {"Opening.flac": 4, "Harbour.flac": 60, "Closing.flac": 4}),
    ],
)
def test_a_leftover_sheet_does_not_cut_a_song(written, lengths, tmp_path):
    sheets = {"Harbour.cue": cue_sheet(written, ["Opening", "Harbour", "Closing"])}
    files, [message] = cut(tmp_path, sheets, lengths)
    assert (files, "Harbour.cue was not used" in message) == ({}, True)


def test_an_image_is_cut_although_its_split_tracks_are_beside_it(tmp_path):
    sheets = {"Harbour.cue": cue_sheet("CDImage.wav", ["Opening", "Harbour"])}
    files, _ = cut(tmp_path, sheets, {"1 Opening.mp3": 4, "2 Harbour.mp3": 4, "Harbour.flac": 8})
    assert titles_by_file(files) == {"Harbour.flac": ["Opening", "Harbour"]}


@pytest.mark.parametrize("written", ["CDImage.wav", "CDImage.flac"])
@pytest.mark.parametrize(
    ("second_sheet", "lengths", "expected"),
    [
        ("CDImage", {"A.flac": 8, "CDImage.flac": 12}, {"A.flac": "XY", "CDImage.flac": "CDE"}),
        ("B", {"A.flac": 8, "B.flac": 12}, {"A.flac": "XY", "B.flac": "CDE"}),
        ("CDImage", {"CDImage.flac": 12}, {"CDImage.flac": "CDE"}),
        ("B", {"CDImage.flac": 12}, {}),
    ],
)
def test_sheets_that_name_the_same_file(written, second_sheet, lengths, expected, tmp_path):
    sheets = {"A.cue": cue_sheet(written, "XY"), f"{second_sheet}.cue": cue_sheet(written, "CDE")}
    files, messages = cut(tmp_path, sheets, lengths)
    assert titles_by_file(files) == {name: list(titles) for name, titles in expected.items()}
    assert len(messages) == 2 - len(expected)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("00:09", "00:02"), "not used: track 3 is out of order"),
        ("\0", "not used: it lists no audio tracks"),
        (SHEET.replace("CDImage", "Other"), "not used: there is no audio file for"),
        (SHEET.replace("00:09:00", "later"), "used only in part: track 3 has no INDEX"),
        (SHEET + cue_sheet("gone.wav", "AB"), "used only in part: there is no audio file"),
    ],
)
def test_a_sheet_that_is_not_all_used_is_named(sheet, message, tmp_path):
    _, [said] = cut(tmp_path, {"a.cue": sheet}, {"CDImage.flac": 12})
    assert f"{tmp_path / 'a.cue'} was {message}" in said


def test_a_sheet_with_a_file_for_each_track_only_fills_in_missing_tags(tmp_path):
    encode(tmp_path / "1.flac", song(seconds=2), "flac", tags={"title": "Tagged"})
    encode(tmp_path / "2.flac", song("metal", seconds=2), "flac")
    (tmp_path / "a.cue").write_text(cue_sheet("1.wav", ["One"]) + cue_sheet("2.wav", ["Two"]))
    said = []
    with st.Library(tmp_path / "l.db") as library:
        library.scan(tmp_path, n_jobs=1, notify=said.append)
        tracks = [(track.label, track.start, track.entry) for track in library.tracks()]
    assert tracks == [("Band - Tagged", None, None), ("Band - Two", None, None)]
    assert not any("a.cue" in message for message in said)


@pytest.mark.parametrize("data_file", ['FILE "data.bin" BINARY\n', ""])
def test_a_data_track_has_no_number_and_is_no_hidden_track(data_file, tmp_path):
    image, data = 'FILE "a.flac" WAVE\n', "TRACK 01 MODE1/2352\nINDEX 01 00:00:00\n"
    sheet = data_file + data + image if data_file else image + data
    start = 0 if data_file else 4
    sheet += f"TRACK 02 AUDIO\nINDEX 01 00:0{start}:00\nTRACK 03 AUDIO\nINDEX 01 00:08:00\n"
    files, messages = cut(tmp_path, {"a.cue": sheet}, {"a.flac": 12})
    tracks = [(track.part, track.tags.track, track.start) for track in files["a.flac"]]
    assert (tracks, messages) == ([(1, 2, start), (2, 3, 8)], [])


def test_music_before_the_first_track_is_a_track_and_silence_is_not(tmp_path):
    sheet = cue_sheet("a.flac", ["One", "Two"], first_start=4)
    for folder, gain in ("music", 1), ("silence", 0):
        samples = np.concatenate([gain * song("metal", 0, 4), song("folk", 0, 8)])
        encode(tmp_path / folder / "a.flac", samples, "flac")
        (tmp_path / folder / "a.cue").write_text(sheet)
    with st.Library(tmp_path / "l.db") as library:
        assert library.scan(tmp_path, n_jobs=1) == st.ScanReport(analysed=5)
        assert library.scan(tmp_path, n_jobs=1) == st.ScanReport(unchanged=5)
        assert not list(library.tracks(failed=True))
        tracks = [(t.title, t.track, t.start, round(t.seconds)) for t in library.tracks()]
    numbered = [("One", 1, 4, 4), ("Two", 2, 8, 4)]
    assert tracks == [("Hidden track", 0, 0, 4), *numbered, *numbered]


def test_a_sheet_that_is_renamed_or_edited_without_a_new_date_is_noticed(library, root):
    sheet = (root / "CDImage.cue").rename(root / "Album.cue")
    library.scan(root, n_jobs=1)
    assert next(library.tracks()).entry == str(sheet / "track0001")
    times = sheet.stat().st_atime_ns, sheet.stat().st_mtime_ns
    sheet.write_bytes(sheet.read_bytes().replace(b"First", b"Early"))
    os.utime(sheet, ns=times)
    assert library.scan(root, n_jobs=1) == st.ScanReport(recognised=1, unchanged=3)
    assert next(library.tracks()).title == "Early"


def test_a_sheet_above_the_scanned_folder_is_used_and_its_encoding_is_named(tmp_path):
    encode(tmp_path / "audio" / "a.flac", song(seconds=8), "flac")
    (tmp_path / "a.cue").write_bytes(cue_sheet("audio/a.flac", ["Река", "Поле"]).encode("cp1251"))
    said = []
    with st.Library(tmp_path / "l.db") as library:
        library.scan(tmp_path / "audio", n_jobs=1, notify=said.append)
        assert [track.title for track in library.tracks()] == ["Река", "Поле"]
        assert next(library.tracks()).entry == str(tmp_path / "a.cue" / "track0001")
        library.scan(tmp_path, exclude="a.cue", n_jobs=1)
        assert [track.start for track in library.tracks()] == [None]
    assert any(f"{tmp_path / 'a.cue'} was read as windows-1251" in message for message in said)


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
    too_long = SHEET.replace("00:09", "00:59").replace("CDImage.wav", "CDImage.flac")
    sheet.rename(moved / "CDImage.cue").write_text(too_long, "utf-8")
    [error] = library.scan(moved, n_jobs=1).failures.values()
    assert ("past the end" in error, len(library)) == (True, 3)
    assert library.forget(moved / "CDImage.flac") == 3
