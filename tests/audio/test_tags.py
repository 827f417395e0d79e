import io
import struct

import pytest
from mutagen import apev2, flac, id3, mp4, wave
from support import encode, song

from sparsetone.audio.tags import FileTags, read_file_tags, read_tags
from sparsetone.text import genre_key, lead_artist, searchable

SONG = song(seconds=1)
CODECS = {"mp3": "libmp3lame", "flac": "flac", "m4a": "aac", "mka": "flac", "wv": "wavpack"}


def tags_after(folder, suffix, **tags):
    return read_tags(encode(folder / f"a.{suffix}", SONG, CODECS[suffix], tags=tags))


@pytest.mark.parametrize("suffix", CODECS)
def test_every_format_gives_its_tags(suffix, tmp_path):
    found = tags_after(tmp_path, suffix, title=" Déjà 音楽 ", album_artist="Ada", genre="Rock;Pop")
    assert found == {"title": "Déjà 音楽", "artist": "Ada", "genre": "Rock"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("80s", "80s"),
        ("2 Step", "2 Step"),
        ("(17)", "Rock"),
        ("Pop; Rock", "Pop"),
        ("Hip-Hop/Rap", "Hip-Hop"),
        ("Singer/Songwriter", "Singer/Songwriter"),
        ("Unknown", None),
        ("<unknown>;Jazz", "Jazz"),
    ],
)
def test_id3_genres(written, meant, tmp_path):
    assert tags_after(tmp_path, "mp3", genre=written).get("genre") == meant


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_text_in_wav(encoding, tmp_path):
    text = "Déjà\u2019s vu".encode(encoding)
    path = encode(tmp_path / "a.wav", SONG, tags={"title": "?" * len(text), "artist": "Zoë"})
    path.write_bytes(path.read_bytes().replace(b"?" * len(text), text, 1))
    assert read_tags(path) == {"title": "Déjà\u2019s vu", "artist": "Zoë"}


def test_latin_1_in_id3v1(tmp_path):
    path = encode(tmp_path / "a.mp3", SONG, "libmp3lame")
    fields = b"".join(text.ljust(30, b"\0") for text in (b"D\xe9j\xe0", b"Bj\xf6rk", b""))
    path.write_bytes(path.read_bytes() + b"TAG" + fields + bytes(34) + b"\xff")
    assert read_tags(path) == {"title": "Déjà", "artist": "Björk"}


@pytest.mark.parametrize("suffix", CODECS)
def test_every_format_gives_its_numbers_and_all_genres(suffix, tmp_path):
    written = {"track": "3/12", "disc": "2/2", "genre": "Other; Rock; Pop"}
    path = encode(tmp_path / f"a.{suffix}", SONG, CODECS[suffix], tags=written)
    assert read_file_tags(path) == FileTags(file_genres=("Rock", "Pop"), track=3, disc=2)


@pytest.mark.parametrize("suffix", ["flac", "mp3", "m4a"])
def test_a_real_genre_is_found_after_a_placeholder_in_a_separate_value(suffix, tmp_path):
    path, genres = encode(tmp_path / f"a.{suffix}", SONG, CODECS[suffix]), ["Other", "Jazz"]
    if suffix == "mp3":
        tags = id3.ID3()
        tags.add(id3.TCON(text=genres))
    elif suffix == "flac":
        tags = flac.FLAC(path)
        tags["genre"] = genres
    else:
        tags = mp4.MP4(path)
        tags["\xa9gen"] = genres
    tags.save(path)
    assert read_tags(path) == {"genre": "Jazz"}


@pytest.mark.parametrize(
    ("flac_tags", "expected"),
    [
        ({"artist": "New", "title": "Right"}, {"artist": "New", "title": "Right"}),
        ({}, {"artist": "Old", "title": "Stale"}),
    ],
)
def test_a_flacs_own_tags_win_over_an_id3_tag(flac_tags, expected, tmp_path):
    path, stale, header = encode(tmp_path / "a.flac", SONG, "flac"), id3.ID3(), io.BytesIO()
    tags = flac.FLAC(path)
    tags.clear()
    tags.update(flac_tags)
    tags.save()
    stale.add(id3.TPE1(text="Old"))
    stale.add(id3.TIT2(text="Stale"))
    stale.save(header)
    path.write_bytes(header.getvalue() + path.read_bytes())
    assert read_tags(path) == expected


def test_the_two_tags_of_a_wav_are_not_joined(tmp_path):
    tags = wave.WAVE(encode(tmp_path / "a.wav", SONG, tags={"artist": "Ada"}))
    tags.add_tags()
    tags.tags.add(id3.TPE1(text="Bo"))
    tags.save()
    assert read_tags(tmp_path / "a.wav")["artist"] in ("Ada", "Bo")


def test_an_mp3_with_only_an_ape_tag(tmp_path):
    path, tags = encode(tmp_path / "a.mp3", SONG, "libmp3lame"), apev2.APEv2()
    tags.update({"Artist": "Bjørn", "Title": "Déjà", "Track": "4", "Genre": ["Other", "Folk"]})
    tags["Cover Art (Front)"] = b"cover.jpg\0" + bytes(range(256))
    tags.save(path)
    assert read_file_tags(path) == FileTags("Bjørn", None, "Déjà", ("Folk",), 4)
    content = path.read_bytes()
    for wrong_size in 0, 40, 2**32 - 1:
        path.write_bytes(content[:-20] + struct.pack("<I", wrong_size) + content[-16:])
        assert read_file_tags(path) == FileTags()


def test_who_counts_as_one_artist():
    same = ["Ada", "ADA;Bo", "Ada feat. Cy", "Ada (ft. Cy)", "Ada / Bo", "Adá featuring Bo"]
    assert set(map(lead_artist, same)) == {"ada"}
    assert set(map(lead_artist, ["Various Artists", "V.A.", "[unknown]", " ", None])) == {None}
    whole = ["ac/dc", "earth, wind & fire", "little feat", "daft punk", "!!!"]
    assert list(map(lead_artist, whole)) == whole


def test_which_spellings_are_one_genre():
    for same in (["Hip-Hop", "Hip Hop", "hiphop"], ["R&B", "RnB"], ["Drum & Bass", "drum'n'bass"]):
        assert len(set(map(genre_key, same))) == 1
    assert len(set(map(genre_key, ["1", "-1", "1-5", "15", "C+", "C-"]))) == 6


def test_searches_need_no_special_letters():
    assert searchable("Don\u2019t Bjørn Łódź Ægir 音楽") == searchable(
        "don't bjorn lodz aegir 音楽"
    )
