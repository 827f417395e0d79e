import itertools

import numpy as np
import pytest
from support import encode, song

from sparsetone.audio import fingerprint as fingerprint_module
from sparsetone.audio.decode import RATE
from sparsetone.audio.fingerprint import find_copies, same_recording
from sparsetone.audio.recording import Recording
from sparsetone.audio.synthesis import STYLES


def fingerprint_of(track, whole=False):
    recording = Recording(track, whole=whole)
    assert list(recording)
    return recording.fingerprint


@pytest.mark.parametrize("seconds", [4, 59, 130])
@pytest.mark.parametrize(
    ("name", "codec", "lead_seconds"),
    [
        ("a.mp3", "libmp3lame", 0.025),
        ("a.aac", "aac", 0),
        ("a.wav", "pcm_s16le", 0.7),
        ("a.wav", "pcm_u8", 4.3),
    ],
)
def test_copies_match_and_another_take_does_not(name, codec, lead_seconds, seconds, tmp_path):
    samples = song(seconds=seconds)
    late = np.concatenate([np.zeros(round(lead_seconds * RATE)), samples / 2])
    copy = fingerprint_of(encode(tmp_path / name, late, codec))
    assert same_recording(fingerprint_of((samples, RATE), whole=True), copy)
    assert not same_recording(fingerprint_of((song(number=1, seconds=seconds), RATE)), copy)


@pytest.mark.parametrize("at_once", [10**6, 500])
def test_only_copies_are_found_in_a_collection(at_once, monkeypatch):
    monkeypatch.setattr(fingerprint_module, "_WORDS_AT_ONCE", at_once)
    songs = [song(style, n, 4) for style, n in itertools.product(STYLES, range(5))]
    tones = [np.sin(np.arange(4 * RATE) * step) for step in (0.1, 0.2)]
    medley = np.concatenate([songs[0][3 * RATE :], song(number=9, seconds=4)])
    tracks = [*songs, songs[7][3000:], *tones, medley]
    fingerprints = [fingerprint_of((samples, RATE)) for samples in tracks]
    assert list(find_copies(fingerprints)) == [(7, 20)]
