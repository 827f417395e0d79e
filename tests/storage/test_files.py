import errno
import os
import random
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import sparsetone as st
from sparsetone.errors import one_line
from sparsetone.models.files import model_from_bytes
from sparsetone.storage import mirex, model_file
from sparsetone.storage.atomic import replacing
from sparsetone.storage.cache import FeatureCache
from sparsetone.storage.records import identity

MODEL = Path(__file__).parents[1] / "stored" / "format-1" / "genre-sc.safetensors"


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_model_is_refused_or_unharmed(seed):
    rng, content = random.Random(seed), bytearray(MODEL.read_bytes())
    at = rng.randrange(rng.choice([8, 2000, len(content)]))
    content[at : rng.choice([at + 1, len(content)])] = rng.choice([b"", bytes([content[at] ^ 1])])
    try:
        # Compare the values: a model's key is only read from its file.
        outcome = identity(model_from_bytes(bytes(content), "m")) == identity(st.load(MODEL).model_)
    except st.InputError as error:
        outcome = str(error).startswith("m ") and "\n" not in str(error)
    assert outcome


def test_foreign_newer_and_oversized_models_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "m.safetensors"
    safetensors.numpy.save_file({"weights": np.ones(3)}, path)
    with pytest.raises(st.InputError, match="not a Sparsetone model"):
        st.load(path)
    os.truncate(path, model_file.MAX_MODEL_BYTES + 1)
    with pytest.raises(st.InputError, match="limit"):
        st.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 99)
        path.write_bytes(model_file.to_bytes({}, {}))
    with pytest.raises(st.InputError, match=r"format version 99.*upgrade"):
        st.load(path)


def test_a_full_disk_leaves_the_old_model(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        st.load(MODEL).save(tmp_path / "m")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("m", b"old")]


def test_a_file_changes_only_once_it_is_complete(tmp_path):
    (tmp_path / "m").write_bytes(b"old")
    with replacing(tmp_path / "m") as file:
        file.write(b"new")
        file.flush()
        assert (tmp_path / "m").read_bytes() == b"old"
    assert (tmp_path / "m").read_bytes() == b"new"


@pytest.fixture
def open_playlist(tmp_path, monkeypatch):
    """A playlist that a player holds open. Other systems are made to refuse as Windows does."""
    path = tmp_path / "mix.m3u"
    path.write_bytes(b"old")
    replace = Path.replace

    def replace_unless_open(source, target):
        if not player.closed:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", replace_unless_open)
    with path.open("rb") as player:
        yield path, player


def test_a_file_is_replaced_once_a_player_closes_it(open_playlist, monkeypatch):
    path, player = open_playlist
    monkeypatch.setattr(time, "sleep", lambda _: player.close())
    with replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_kept_and_the_cause_is_named(open_playlist, monkeypatch):
    path, _ = open_playlist
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with pytest.raises(PermissionError) as refusal, replacing(path) as file:
        file.write(b"new")
    assert one_line(refusal.value) == (
        f"{path}: cannot replace the file: another program has it open, or it is write-protected"
    )
    assert sum(waits) == pytest.approx(2)
    assert [(entry, entry.read_bytes()) for entry in path.parent.iterdir()] == [(path, b"old")]


def test_the_cache_drops_only_its_own_least_used_entries(tmp_path):
    cache = FeatureCache(tmp_path, max_bytes=2 * 8200)
    (tmp_path / "mine.txt").write_bytes(bytes(50_000))
    for age, key in enumerate("abc"):
        cache.put(key, {"values": np.full(1000, age)})
        os.utime(tmp_path / f"{key}.features", (age, age))
    cache.touch("a")
    cache.trim()
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["a", "c", "mine"]
    assert cache.get("c")["values"][0] == 2
    (tmp_path / "c.features").write_bytes(b"torn")
    assert cache.get("c") is None


def test_mirex_formats(tmp_path):
    matrix, path = np.array([[0, 1.25], [0.0123456, 12]], np.float32), tmp_path / "out"
    mirex.write_full(path, "name", ["x/a.wav", "b\n.wav"], matrix)
    lines = [
        "name",
        "1\tx/a.wav",
        "2\tb\\n.wav",
        "Q/R\t1\t2",
        "1\t0.0000000\t1.2500000",
        "2\t0.0123456\t12.0000000",
    ]
    assert path.read_text().splitlines() == lines
    mirex.write_sparse(
        path, "name", ["x/a.wav", "b.wav"], np.array([[1], [0]]), np.array([[0.5], [0.5]])
    )
    assert path.read_text() == "name\na.wav\tb.wav,0.5000000\nb.wav\ta.wav,0.5000000\n"


@pytest.mark.parametrize(
    ("names", "why"), [(["x/a", "y/a"], "share"), (["a,b"], "comma"), (["a\tb"], "tab")]
)
def test_names_that_the_sparse_format_cannot_hold(names, why):
    with pytest.raises(st.InputError, match=why):
        mirex.check_names(names)
