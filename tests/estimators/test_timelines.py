"""A track's answers do not depend on where it is cut, nor on its silences."""

from pathlib import Path

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.audio.synthesis import STYLES

RATE = 22_050
STORED = Path(__file__).parents[1] / "stored" / "format-1"


@pytest.fixture(scope="module")
def suite():
    """Movements of 23 s in changing styles and levels, which never change at a multiple of 30 s."""
    styles, gains = [*STYLES] * 3, [1, 0.2, 0.6, 0.05, 1, 0.3, 0.1, 0.8, 0.4]
    return np.concatenate([gain * song(styles[n], n, 23) for n, gain in enumerate(gains)])


@pytest.mark.parametrize("method", ["starter", "multiscale", "sc", "ssc", "mfcc", "chroma"])
def test_a_timeline_has_no_seams_and_shifts_with_its_track(method, suite):
    name = "starter:emotion" if method == "starter" else STORED / f"emotion-{method}.safetensors"
    full, trimmed = st.load(name).predict_timeline([(suite, RATE), (suite[10 * RATE :], RATE)])
    np.testing.assert_array_equal(full[:, 0], np.arange(1, 415) / 2)
    steps, seams = np.abs(np.diff(full[:, 1:], axis=0)).max(axis=1), full[:-1, 0] % 30 == 0
    assert steps[seams].max() <= steps[~seams].max()
    assert np.abs(full[20:, 1:] - trimmed[:, 1:])[40:].max() < 0.1 < np.ptp(full[:, 2])


@pytest.mark.parametrize("seconds", [1, 1.04, 1.49, 1.5, 1.95, 2.52, 3.5, 5.5, 6.51, 31.2, 46.1])
def test_every_length_is_analysed_by_every_method(seconds):
    samples = song(seconds=seconds), RATE
    for path in STORED.glob("*.safetensors"):
        [analysis] = st.load(path).analyze(samples)
        assert (analysis.error, analysis.seconds) == (None, pytest.approx(seconds, abs=1e-3))


@pytest.mark.parametrize("seed", range(16))
def test_silence_at_either_end_changes_little_in_any_codec(seed, run, tmp_path):
    rng = np.random.default_rng(seed)
    seconds, (lead, tail) = rng.choice([6.3, 17, 44, 75]), rng.choice([0, 0.7, 8, 45, 200], 2)
    suffix, codec = [("flac", "flac"), ("wav", "pcm_s16le"), ("mp3", "libmp3lame")][seed % 3]
    music = song(rng.choice(list(STYLES)), seed, seconds)
    padded = np.pad(music, (round(lead * RATE), round(tail * RATE)))
    paths = [encode(tmp_path / f"{n}.{suffix}", x, codec) for n, x in enumerate([music, padded])]
    plain, padded = (run("analyze", path, "--format", "jsonl").rows[0] for path in paths)
    assert padded["seconds"] == pytest.approx(lead + seconds + tail, abs=0.1)
    assert "note" not in padded
    for name in ("valence", "arousal", "genre_probabilities"):
        assert padded[name] == pytest.approx(plain[name], abs=0.12)
