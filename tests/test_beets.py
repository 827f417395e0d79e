"""The plugin, in real beets."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from support import encode, song

CONFIG = """
directory: {home}/music
plugins: [sparsetone]
import: {{autotag: no, write: no, quiet: yes}}
sparsetone: {{jobs: 1, auto: {auto}}}
"""


def test_attributes_are_filled_and_similar_items_found(tmp_path):
    def beet(*arguments, auto="yes", status=0):
        (tmp_path / "config.yaml").write_text(CONFIG.format(home=tmp_path, auto=auto))
        command = [sys.executable, "-m", "beets", *map(str, arguments)]
        environment = os.environ | {"BEETSDIR": str(tmp_path)}
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ran.returncode == status, ran.stderr
        return (ran.stderr if status else ran.stdout).splitlines()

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
