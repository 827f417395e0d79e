import pytest
from support import encode, song

from sparsetone.audio.tags import read_tags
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
