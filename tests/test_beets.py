"""The plugin, in real beets."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support import encode, song

CONFIG = """
directory: {home}/music
plugins: [sparsetone, convert]
convert: {{dest: {home}/kept, format: fla, formats: {{fla: cp $source $dest}}, embed: no}}
import: {{autotag: no, write: no, quiet: yes}}
sparsetone: {{jobs: 1, auto: {auto}}}
"""


@pytest.fixture
def beet(tmp_path):
    """Run beets. Returns the lines of its output, or of its errors if it is expected to fail."""

    def beet(*arguments, auto="yes", status=0):
        (tmp_path / "config.yaml").write_text(CONFIG.format(home=tmp_path, auto=auto))
        command = [sys.executable, "-m", "beets", *map(str, arguments)]
        environment = os.environ | {"BEETSDIR": str(tmp_path)}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ran.returncode == status, ran.stderr
        return (ran.stderr if status else ran.stdout).splitlines()

    return beet


@pytest.fixture
def three_items(beet, tmp_path):
    for number, style in enumerate(["metal", "folk", "techno"]):
        tags = {"artist": style, "title": f"t{number}"}
        encode(tmp_path / "new" / f"{number}.flac", song(style, 0, 3), "flac", tags=tags)
    beet("import", "-s", tmp_path / "new")


def test_attributes_are_filled_and_similar_items_found(beet, tmp_path):
    for style, n in [("metal", 0), ("metal", 1), ("ambient", 0), ("ambient", 1)]:
        tags = {"artist": style, "album": style, "title": f"{style} {n}"}
        encode(tmp_path / style / f"{n}.flac", song(style, n, 4), "flac", tags=tags)
    noise = np.random.default_rng(0).normal(0, 0.1, 88_200)
    encode(tmp_path / "metal/2.flac", noise, "flac", tags={"artist": "metal", "album": "metal"})
    beet("import", tmp_path / "ambient", auto="no")
    assert "run `beet sparsetone`" in beet("similar", "ambient", status=1)[-1]
    beet("import", tmp_path / "metal")
    assert beet("ls", "-f", "$title", "valence:-1..") == ["metal 0", "metal 1"]
    assert len(beet("ls", "predicted_genre:not music")) == 1

    before = {path: path.read_bytes() for path in tmp_path.glob("music/*/*/*")}
    beet("sparsetone")
    assert {path: path.read_bytes() for path in before} == before
    assert len(before) == 5
    calm, lively = (
        float(beet("ls", "-f", "$arousal", f"title:{name} 0")[0]) for name in ("ambient", "metal")
    )
    assert calm < lively
    assert beet("ls", "-f", "$artist", f"arousal:{(calm + lively) / 2}..") == ["metal"] * 2

    beet("modify", "-y", "-m", "-W", "-a", "album:ambient", "album=Moved")
    [path] = beet("similar", "-k", "1", "-p", "-o", tmp_path / "a.m3u8", "title:ambient 0")
    assert Path(path).parent.name == "Moved"
    assert (tmp_path / "a.m3u8").read_text().splitlines()[2] == path
    beet("rm", "-f", "title:ambient 1")
    assert beet("similar", "-k", "1", "-f", "$artist", "title:ambient 0") == ["metal"]


@pytest.mark.usefixtures("three_items")
@pytest.mark.parametrize("from_earlier_plugin", [False, True])
def test_corrections_are_kept_and_other_values_follow_the_audio(
    from_earlier_plugin, beet, tmp_path
):
    def values(title):
        return beet("ls", "-f", "$predicted_genre|$valence|$arousal", title)[0].split("|")

    if from_earlier_plugin:
        with closing(sqlite3.connect(tmp_path / "library.db")) as db, db:
            assert db.execute(
                "DELETE FROM item_attributes WHERE key = 'sparsetone_record'"
            ).rowcount
    beet("modify", "-y", "-W", "-M", "title:t0", "valence=0.9", "predicted_genre=polka")
    beet("modify", "-y", "-W", "-m", "title:t0", "artist=moved")
    [path], old_arousal = beet("ls", "-p", "title:t0"), values("t0")[2]
    encode(Path(path), song("ambient", 0, 3), "flac")
    beet("sparsetone")
    genre, valence, arousal = values("t0")
    assert (genre, valence) == ("polka", "0.9")
    assert float(arousal) < float(old_arousal)
    if not from_earlier_plugin:
        beet("modify", "-y", "-W", "-M", "title:t0", "valence!")
        beet("sparsetone")
        assert float(values("t0")[1]) < 0.5


@pytest.mark.usefixtures("three_items")
def test_copied_and_converted_items_are_followed(beet, tmp_path):
    (tmp_path / "drive").mkdir()
    beet("move", "-c", "-d", tmp_path / "drive", "title:t1")
    beet("convert", "-y", "-k", "title:t2")
    expected = [next((tmp_path / "drive").rglob("*.flac")), next(tmp_path.glob("music/**/*.fla"))]
    listed = beet("similar", "-p", "-o", tmp_path / "a.m3u8", "title:t0")
    assert sorted(map(Path, listed)) == expected
    assert (tmp_path / "a.m3u8").read_text().splitlines()[2::2] == listed
    [error] = beet("similar", "-o", tmp_path / "missing" / "a.m3u8", "title:t0", status=1)
    assert "does not exist" in error


def test_an_old_beets_is_told_in_one_line(tmp_path):
    (tmp_path / "config.yaml").write_text("plugins: [sparsetone]")
    code = "import beets, beets.ui; beets.__version__ = '2.12.0'; beets.ui.main(['ls', 'valence-'])"
    environment = os.environ | {"BEETSDIR": str(tmp_path), "HOME": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert (ran.returncode, ran.stderr.count(b"needs beets 2.13")) == (0, 1)
