import os
import struct
import tracemalloc

import av
import numpy as np
import pytest
from scipy.signal import correlate, lfilter
from support import encode, song

from sparsetone import TrackError
from sparsetone.audio import decode
from sparsetone.audio import recording as recording_module
from sparsetone.audio.container import content_hash, open_link
from sparsetone.audio.decode import RATE
from sparsetone.audio.file import find_links, open_file
from sparsetone.audio.recording import Recording
from sparsetone.audio.resampling import resample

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
    """Return the cores of all the track's segments, joined."""
    segments = Recording(track, whole=whole)
    return np.concatenate([segment.samples[segment.core] for segment in segments])


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sound(name, tmp_path):
    samples = read(encode(tmp_path / name, SONG, **FORMS[name]))
    assert len(samples) == pytest.approx(len(SONG), abs=0.1 * RATE)
    assert samples.std() == pytest.approx(1, rel=0.02)
    assert correlate(samples, SONG).max() > 0.9 * len(SONG) * SONG.std()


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
def test_unusable_sound_fails_with_its_cause(samples, cause, tmp_path):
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
    for segment, expected in zip(segments, Recording((samples, RATE), whole=False), strict=True):
        assert np.corrcoef(segment.samples, expected.samples)[0, 1] > 0.95


def test_a_seek_that_lands_early_decodes_no_more(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.flac", song(seconds=40), "flac")
    with open_file(path) as file, open_link(find_links(file)[0]) as container:
        expected = decode.decode_span(container, 30, 2)
        real_seek = container.seek
        real_frames = decode._frames
        decoded = []

        def record_packets(container, packets, warm_up_packets):
            decoded.extend(packets)
            return real_frames(container, packets, warm_up_packets)

        monkeypatch.setattr(container, "seek", lambda _: real_seek(0))
        monkeypatch.setattr(decode, "_frames", record_packets)
        np.testing.assert_array_equal(decode.decode_span(container, 30, 2), expected)
        assert 2 * RATE <= sum(packet.duration for packet in decoded) < 4 * RATE


def test_whole_segments_tile_the_track_and_skip_long_silence():
    samples = np.tile(song(seconds=20), 20)
    samples[30 * RATE : 60 * RATE] = 0
    segments = list(Recording((samples, RATE), whole=True))
    spans = [(segment.start_seconds, segment.seconds) for segment in segments]
    assert spans == [(0, 30), (60, 120), (180, 120), (300, 100)]
    assert [len(segment.samples) / RATE for segment in segments] == [30, 140, 160, 120]
    assert [piece.start_seconds for piece in segments[-1].pieces()] == [300, 330, 360]
    assert np.corrcoef(segments[2].samples, samples[160 * RATE : 320 * RATE])[0, 1] > 0.9999


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(repeats):
        path = encode(tmp_path / "a.wav", np.tile(SONG, repeats))
        tracemalloc.start()
        assert sum(1 for _ in Recording(path, whole=True)) > 1
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert peak(400) < 1.1 * peak(80)


def test_a_track_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(recording_module, "MAX_SECONDS", 5)
    with pytest.raises(TrackError, match="too long"):
        read(encode(tmp_path / "a.wav", SONG), whole=True)


@pytest.mark.parametrize(("hertz", "level"), [(4000, 0.5**0.5), (5500, 0)])
def test_resampling_keeps_low_tones_and_does_not_alias_high_ones(hertz, level):
    tone = np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE).astype(np.float32)
    assert resample(tone, RATE, 10_000)[500:-500].std() == pytest.approx(level, abs=1e-4)


def test_tags_do_not_touch_the_content_hash(tmp_path):
    versions = [(SONG, {}), (SONG, {"ARTIST": "Someone"}), (SONG[1:], {})]
    original, tagged, other_audio = (
        content_hash(encode(tmp_path / "a.flac", samples, "flac", tags=tags))
        for samples, tags in versions
    )
    assert original == tagged != other_audio


@pytest.mark.parametrize("seed", range(4))
def test_excerpts_lie_in_the_audible_parts(seed, tmp_path):
    first, gap, hidden = np.random.default_rng(seed).integers([62, 100, 20], [90, 500, 40])
    samples = np.concatenate([song(seconds=first), np.zeros(gap * RATE), song(seconds=hidden)])
    segments = list(Recording(encode(tmp_path / "a.flac", samples, "flac"), whole=False))
    starts = np.array([segment.start_seconds for segment in segments])
    assert [segment.seconds for segment in segments] == [7.5] * 6
    assert ((starts + 7.5 <= first) | (starts >= first + gap)).all()
    assert 1 <= (starts > first).sum() <= 2


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("level", [1e-4, 2e-3])
@pytest.mark.parametrize("seconds", [20, 70])
def test_faint_hiss_is_dropped_before_the_music_as_after(seconds, level, whole):
    music, hiss = song(seconds=seconds), np.random.default_rng(0).normal(0, level, 30 * RATE)
    for parts in [(hiss, music), (music, hiss)]:
        samples = read((np.concatenate(parts), RATE), whole)
        np.testing.assert_allclose(samples, read((music, RATE), whole), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "shaping"),
    [
        ("a.wav", "pcm_s16le", 22_050, [1, -2.4, 3.4, -3.9, 4.2, -3.4]),
        ("a.wav", "pcm_s16le", 8_000, [1, -1]),
        ("a.mp3", "libmp3lame", 8_000, [1]),
        ("a.mp3", "libmp3lame", 11_025, [1, 1]),
    ],
)
def test_dither_is_silence_and_music_as_faint_is_not(name, codec, rate, shaping, tmp_path):
    dither = lfilter(shaping, 1, np.random.default_rng(0).triangular(-1, 0, 1, 12 * RATE)) / 2**15
    with pytest.raises(TrackError, match="silent"):
        read(encode(tmp_path / name, 2 * dither, codec, rate=rate))
    assert len(read(encode(tmp_path / name, SONG / 1000, codec, rate=rate))) > 5.9 * RATE


def summarise(path, whole=False):
    """Return the track's length in whole seconds, its note and the start of each segment."""
    recording = Recording(path, whole=whole)
    starts = [segment.start_seconds for segment in recording]
    return round(recording.seconds), recording.note, starts


@pytest.mark.parametrize("second", [{}, {"rate": 24_000, "layout": "stereo"}])
def test_every_link_of_a_chained_ogg_is_read(second, tmp_path):
    links = [
        encode(tmp_path / "a.ogg", song(seconds=65), "libopus", rate=8000).read_bytes(),
        encode(
            tmp_path / "a.ogg", song(seconds=25), "libopus", **{"rate": 8000} | second
        ).read_bytes(),
    ]
    (tmp_path / "a.ogg").write_bytes(b"".join(links))
    assert summarise(tmp_path / "a.ogg") == (90, None, [4, 19, 34, 49, 64, 79])


def write_streams(path, streams, default=None):
    """Write a Matroska file. An array gives an audio stream, and a frame count a video stream."""
    with av.open(str(path), "w") as output:
        added = [
            output.add_stream("mpeg4", rate=2, width=16, height=16)
            if isinstance(content, int)
            else output.add_stream("flac", rate=RATE, layout="mono")
            for content in streams
        ]
        for stream, content in zip(added, streams, strict=True):
            if isinstance(content, int):
                frames = [av.VideoFrame(16, 16) for _ in range(content)]
            else:
                frames = [av.AudioFrame.from_ndarray(content[None], "flt", "mono")]
                frames[0].sample_rate, frames[0].pts = RATE, 0
            for frame in [*frames, None]:
                output.mux(stream.encode(frame))
    if default is not None:  # Every stream's default flag is 0. Set the chosen one to 1.
        parts = path.read_bytes().split(b"\x88\x81\x00", len(streams))
        flags = [b"\x88\x81" + bytes([i == default]) for i in range(len(streams))]
        path.write_bytes(b"".join(map(bytes.__add__, parts, [*flags, b""])))
    return path


def test_the_default_stream_is_the_one_that_is_read(tmp_path):
    assert summarise(write_streams(tmp_path / "a.mka", [0 * SONG, SONG], default=1)) == (
        6,
        None,
        [0],
    )


def test_a_video_may_outlast_its_sound_but_not_its_file(tmp_path):
    path = write_streams(tmp_path / "a.mkv", [40, SONG])
    assert summarise(path) == (6, None, [0])
    os.truncate(path, path.stat().st_size // 2)
    assert "damaged" in summarise(path)[1]


@pytest.mark.parametrize(("count", "mask"), [(9, 0), (3, 0x1108), (2, 0xC), (16, 0x3F)])
def test_any_channel_layout_is_mixed_down(count, mask, tmp_path):
    data = np.repeat(SONG * 30_000, count).astype("<i2").tobytes()
    form = struct.pack(
        "<HHIIHHHHI", 0xFFFE, count, RATE, 2 * count * RATE, 2 * count, 16, 22, 16, mask
    )
    form += bytes.fromhex("0100000000001000800000aa00389b71")
    body = (
        b"WAVEfmt " + struct.pack("<I", 40) + form + b"data" + struct.pack("<I", len(data)) + data
    )
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    np.testing.assert_allclose(read(tmp_path / "a.wav"), read((SONG, RATE)), atol=0.01)


def test_an_ambisonic_frame_gives_its_first_channel():
    frame = av.AudioFrame("fltp", "ambisonic 1", 100)
    for plane, value in zip(frame.planes, [0.5, -0.5, 0, 0.1], strict=True):
        plane.update(np.full(plane.buffer_size // 4, value, np.float32).tobytes())
    frame.sample_rate = RATE
    assert np.concatenate(list(decode._convert([frame]))).tolist() == [0.5] * 100


COVER = np.random.default_rng(0).bytes(200_000)
APE_EDGE = b"APETAGEX" + struct.pack("<3I", 2000, len(COVER) + 32, 1)
APE_TAG = APE_EDGE + b"\0\0\0\xa0" + bytes(8) + COVER + APE_EDGE + b"\0\0\0\x80" + bytes(8)
ID3_TAG = b"ID3\3\0\0" + bytes(len(COVER) >> shift & 127 for shift in (21, 14, 7, 0)) + COVER


@pytest.mark.parametrize("seconds", [6, 65])
@pytest.mark.parametrize(
    ("between", "copies"),
    [(b"", 2), (ID3_TAG, 2), (APE_TAG, 2), (APE_TAG, 1), (APE_TAG + b"TAG" + bytes(125), 1)],
    ids=["joined", "ID3 between", "APE between", "APE", "APE and ID3v1"],
)
def test_joined_mp3s_and_their_covers_are_not_damage(between, copies, seconds, tmp_path):
    path = encode(tmp_path / "a.mp3", np.resize(SONG, seconds * RATE), "libmp3lame")
    path.write_bytes(path.read_bytes() + between + path.read_bytes() * (copies - 1))
    for whole in (False, True):
        assert summarise(path, whole)[:2] == (pytest.approx(copies * seconds, rel=0.01), None)


@pytest.mark.parametrize("seconds", [6, 130])
@pytest.mark.parametrize("name", ["a.wav", "i.aiff", "e.mp3", "g.opus"])
def test_a_halved_file_is_noted(name, seconds, tmp_path):
    form = FORMS[name] | {"rate": 8000, "layout": "mono"}
    path = encode(tmp_path / name, np.resize(SONG, seconds * RATE), **form)
    os.truncate(path, path.stat().st_size // 2)
    assert "cut short" in summarise(path)[1]


def test_a_wav_of_unknown_length_is_not_damage(tmp_path):
    content = bytearray(encode(tmp_path / "a.wav", SONG).read_bytes())
    for position in (4, content.index(b"data") + 4):
        content[position : position + 4] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(content)
    assert summarise(tmp_path / "a.wav") == (6, None, [0])


@pytest.mark.parametrize("seed", range(40))
def test_a_mangled_header_is_never_a_transient_error_and_prints_nothing(seed, tmp_path, capfd):
    rng, name = np.random.default_rng(seed), ["h.wma", "f.m4a", "m.mka", "l.caf"][seed % 4]
    content = bytearray(encode(tmp_path / name, SONG[: 2 * RATE], **FORMS[name]).read_bytes())
    position = 46 if seed == 0 else rng.integers(120)
    content[position : position + 8] = rng.choice([b"\0" * 7 + b"\x40", b"\x40" * 8, b"\xff" * 8])
    (tmp_path / name).write_bytes(content)
    try:
        read_or_refused = len(read(tmp_path / name)) > 0
    except TrackError as error:
        read_or_refused = not error.transient
    assert (read_or_refused, capfd.readouterr().err) == (True, "")


@pytest.mark.parametrize("position", [0, 5 * RATE, 12 * RATE - 1])
def test_one_click_in_silence_is_a_sound_wherever_it_falls(position):
    samples = np.zeros(12 * RATE)
    samples[position] = 1
    assert 100 < read((samples, RATE)).max() < 10_000
