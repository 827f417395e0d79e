"""A made-up field reaches every part of the product through its one row in the table."""

import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.library.fields import FIELDS, Field, Source

# The three changes that a new field needs: its code, its row, and its attribute on the record
NEW_FIELD = """
def crossings(segment):
    return float((segment.samples[1:] * segment.samples[:-1] < 0).mean() * 22_050 / 2)

FIELDS.append(Field("pitch", float, Source.MEASURE, ".0f", measure=crossings))
st.LibraryTrack.pitch = None
"""
PITCHES = {"high": 880, "low": 220, "middle": 440}


@pytest.fixture
def music(tmp_path):
    times = np.arange(3 * 22_050) / 22_050
    for name, hertz in PITCHES.items():
        tone = np.sin(2 * np.pi * hertz * times) / 2 + song(seconds=3) / 50
        encode(tmp_path / "music" / f"{name}.flac", tone, "flac", tags={"title": name})
    return tmp_path / "music"


@pytest.fixture
def add_field():
    yield lambda: exec(NEW_FIELD, {"FIELDS": FIELDS, "Field": Field, "Source": Source, "st": st})
    del FIELDS[-1], st.LibraryTrack.pitch


def test_a_new_field_is_migrated_filled_filtered_sorted_and_exported(
    add_field, music, run, tmp_path, monkeypatch
):
    def titles(*options):
        return [row["title"] for row in run("list", *options, "--format", "jsonl").rows]

    monkeypatch.setenv("SPARSETONE_LIBRARY", str(tmp_path / "l.db"))
    run("scan", music, "--jobs", 1)
    add_field()
    assert (titles(), titles("--pitch", "0:")) == (list(PITCHES), [])

    said = run("scan", music, "--jobs", 1).err
    assert "3 files to read: last read by an earlier version" in said
    assert "0 analysed, 3 unchanged" in said
    assert "to read" not in run("scan", music).err
    assert titles("--pitch", "300:") == ["high", "middle"]
    assert titles("--sort", "pitch") == ["low", "middle", "high"]
    assert len(run("similar", "low", "--pitch", ":500", "--format", "jsonl").rows) == 1
    assert "--pitch" in run("list", "--help").out

    expected = pytest.approx(list(PITCHES.values()), abs=1)
    assert [row["pitch"] for row in run("list", "--format", "jsonl").rows] == expected
    table = csv.DictReader(run("list", "--format", "csv").out.splitlines())
    assert [float(row["pitch"]) for row in table] == expected
    assert re.search(r"pitch .*\n.* 880 ", run("list").out)
    run("map", "-o", tmp_path / "map.html")
    data = re.search(
        r'id="library"[^>]*>(.*?)</script>', (tmp_path / "map.html").read_text("utf-8")
    )
    assert json.loads(data[1])["pitch"] == expected
    with st.Library(tmp_path / "new.db") as library:
        library.scan(music, n_jobs=1)
        assert [track.pitch for track in library.tracks(pitch=(0, None))] == expected


def test_beets_knows_a_new_field_as_a_number(music, tmp_path):
    pytest.importorskip("beets")
    config = "plugins: [sparsetone]\nsparsetone: {jobs: 1}\nimport: {autotag: no, copy: no}"
    (tmp_path / "config.yaml").write_text(config)
    imports = "import beets.ui, sparsetone as st; from sparsetone.library.fields import *"

    def beet(*arguments):
        command = [sys.executable, "-c", f"{imports}{NEW_FIELD}beets.ui.main()", *arguments]
        environment = os.environ | {"BEETSDIR": str(tmp_path)}
        return subprocess.check_output(command, env=environment, text=True).split()

    beet("import", "-s", music)
    assert beet("ls", "-f", "$title", "pitch:300..", "pitch+") == ["middle", "high"]
