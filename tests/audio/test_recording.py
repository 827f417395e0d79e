import os
import tracemalloc

import numpy as np
import pytest
from support import encode, song

from sparsetone import TrackError
from sparsetone.audio import decode
from sparsetone.audio import recording as module
from sparsetone.audio.container import fingerprint, open_audio
from sparsetone.audio.decode import RATE, resample
from sparsetone.audio.recording import Recording
from sparsetone.audio.signature import same_recording, signature

SONG = song()
FORMS = {
    "a.wav": {"codec": "pcm_u8"},
    "b.wav": {"codec": "pcm_f64le", "rate": 96_000},
    "c.wav": {"codec": "pcm_s24le", "rate": 48_000, "layout": "5.1"},
    "d.flac": {"codec": "flac", "rate": 44_100, "layout": "stereo"},
    "e.mp3": {"codec": "libmp3lame", "rate": 44_100, "layout": "stereo"},
    "f.m4a": {"codec": "aac", "rate": 44_100},
    "g.opus": {"codec": "libopus", "rate": 48_000},
    "h.wma": {"codec": "wmav2", "rate": 44_100},
    "i.aiff": {"codec": "pcm_s16be"},
    "j.au": {"codec": "pcm_mulaw"},
    "k.wv": {"codec": "wavpack"},
    "l.caf": {"codec": "alac"},
    "m.mka": {"codec": "flac"},
    "really-wav.mp3": {"container": "wav"},
    "really-mp3.wav": {"codec": "libmp3lame", "container": "mp3"},
    "concat:a %03d.wav": {},
}


def read(track, whole=False):
    return np.concatenate([segment.samples for segment in Recording(track, whole=whole)])


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sound(name, tmp_path):
    samples = read(encode(tmp_path / name, SONG, **FORMS[name]))
    assert len(samples) == pytest.approx(len(SONG), abs=0.1 * RATE)
    assert samples.std() == pytest.approx(1, rel=0.02)
    assert same_recording(signature(samples), signature(SONG))
    assert not same_recording(signature(samples), signature(song(number=2)))


@pytest.mark.parametrize(
    "channels",
    [
        SONG * 1e-4,
        SONG / 2 + 0.4,
        np.array([SONG, -SONG]),
        np.array([SONG, SONG]).T,
        (SONG * 30_000).astype("i2"),
    ],
)
def test_gain_offset_and_phase_change_nothing(channels):
    np.testing.assert_allclose(read((channels, RATE)), read((SONG, RATE)), atol=0.01)


def test_a_stream_may_change_rate_and_layout(tmp_path):
    first = encode(tmp_path / "a.mp3", SONG[: 3 * RATE], "libmp3lame", rate=44_100, layout="stereo")
    second = encode(tmp_path / "b.mp3", SONG[3 * RATE :], "libmp3lame", rate=32_000)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert len(read(first)) == pytest.approx(len(SONG), abs=0.25 * RATE)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(3 * RATE), "silent"),
        (np.full(3 * RATE, 0.3), "silent"),
        (np.random.default_rng(0).integers(-1, 2, 3 * RATE) / 32768, "silent"),
        (SONG[:4000], "too short"),
        (np.where(np.arange(len(SONG)) == 50_000, np.nan, SONG), "NaN"),
    ],
)
def test_unusable_sound_fails_by_name(samples, cause, tmp_path):
    for track in [(samples, RATE), encode(tmp_path / "a.wav", samples, "pcm_f32le", rate=44_100)]:
        with pytest.raises(TrackError, match=cause):
            read(track)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"This is not audio.\n",
        b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + bytes(4000),
        b"ffconcat version 1.0\nfile real.wav\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nreal.wav\n#EXT-X-ENDLIST\n",
    ],
)
def test_other_files_are_refused_and_lists_not_followed(content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "real.wav", SONG)
    for name in ("a.mp3", "a.m3u8"):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(TrackError):
            read(name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "a.mp3")
    with pytest.raises(TrackError, match="not a regular file"):
        read(tmp_path / "a.mp3")


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:20_000] + bytes(9000) + b[29_000:]]
)
@pytest.mark.parametrize("name", ["d.flac", "e.mp3"])
def test_damage_is_noted_and_the_rest_read(name, damage, tmp_path):
    path = encode(tmp_path / name, SONG, **FORMS[name])
    intact = Recording(path, whole=False)
    assert list(intact)
    assert intact.note is None
    path.write_bytes(damage(path.read_bytes()))
    damaged = Recording(path, whole=False)
    assert sum(segment.seconds for segment in damaged) > 2
    assert "damaged" in damaged.note


@pytest.mark.parametrize("name", ["d.flac", "e.mp3", "f.m4a"])
def test_excerpts_are_the_right_parts_of_a_long_track(name, tmp_path):
    samples = song(seconds=100)
    recording = Recording(encode(tmp_path / name, samples, **FORMS[name]), whole=False)
    segments = list(recording)
    assert recording.seconds == pytest.approx(100, abs=0.1)
    assert [segment.start_seconds for segment in segments] == [4.5, 21, 38, 54.5, 71, 88]
    for segment, wanted in zip(segments, Recording((samples, RATE), whole=False), strict=True):
        assert np.corrcoef(segment.samples, wanted.samples)[0, 1] > 0.95


def test_a_seek_that_lands_early_decodes_no_more(tmp_path, monkeypatch):
    with open_audio(encode(tmp_path / "a.flac", song(seconds=40), "flac")) as container:
        expected = decode.decode_span(container, 30, 2)
        seek, frames, decoded = container.seek, decode._frames, []
        monkeypatch.setattr(container, "seek", lambda _: seek(0))
        monkeypatch.setattr(
            decode, "_frames", lambda *given: decoded.extend(given[1]) or frames(*given)
        )
        np.testing.assert_array_equal(decode.decode_span(container, 30, 2), expected)
        assert sum(packet.duration for packet in decoded) < 4 * RATE


def test_whole_segments_tile_the_track_and_skip_long_silence():
    samples = song(seconds=100)
    samples[30 * RATE : 60 * RATE] = 0
    segments = Recording((samples, RATE), whole=True)
    assert [(segment.start_seconds, segment.seconds) for segment in segments] == [(0, 30), (60, 40)]


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(repeats):
        path = encode(tmp_path / "a.wav", np.tile(SONG, repeats))
        segments = iter(Recording(path, whole=True))
        next(segments)
        tracemalloc.start()
        assert sum(1 for _ in segments) > 1
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) < 1.3 * peak(30)


def test_a_track_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_SECONDS", 5)
    with pytest.raises(TrackError, match="too long"):
        read(encode(tmp_path / "a.wav", SONG), whole=True)


def test_resampling_does_not_alias():
    tone = np.sin(2 * np.pi * 5500 * np.arange(RATE) / RATE).astype(np.float32)
    assert resample(tone, RATE, 10_000)[500:-500].std() < 1e-4


def test_tags_are_read_and_do_not_touch_the_fingerprint(tmp_path):
    found = []
    for samples, tags in [(SONG, {}), (SONG, {"ARTIST": " Déjà 音楽 "}), (SONG[1:], {})]:
        with open_audio(encode(tmp_path / "a.flac", samples, "flac", tags=tags)) as container:
            found.append((container.tags, fingerprint(container)))
    assert found[1] == ({"artist": "Déjà 音楽"}, found[0][1])
    assert found[2][1] != found[0][1]


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.wav", SONG, tags={"title": "D?j? vu"})
    path.write_bytes(path.read_bytes().replace(b"D?j?", b"D\xe9j\xe0", 1))
    with open_audio(path) as container:
        assert container.tags["title"].endswith(" vu")
