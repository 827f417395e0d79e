"""Making audio files in many forms, with no FFmpeg but PyAV's."""

import av
import numpy as np

from sparsetone.audio.resampling import resample
from sparsetone.audio.synthesis import synthesise

QUICK = {"max_iter": 5, "n_components": 32, "second_components": 16, "n_words": 30}
"""Settings that make any method train in a moment."""


def quick(kind):
    return {name: value for name, value in QUICK.items() if name in kind.setting_names()}


def song(style="folk", number=0, seconds=6):
    return synthesise(style, 9, number, seconds=seconds).samples


def cue_sheet(file, titles, seconds=4, first_start=0):
    """The text of a sheet whose tracks all have the same length."""
    lines = ['PERFORMER "Band"', 'TITLE "Album"', f'FILE "{file}" WAVE']
    for place, title in enumerate(titles):
        lines += [f"  TRACK {place + 1:02} AUDIO", f'    TITLE "{title}"']
        lines.append(f"    INDEX 01 00:{first_start + place * seconds:02}:00")
    return "\n".join(lines) + "\n"


def encode(
    path, samples, codec="pcm_s16le", *, rate=22_050, layout="mono", container=None, tags=None
):
    """Write samples at 22,050 Hz, mono or (n_channels, n_samples), at any rate and layout."""
    rows = np.array(
        [resample(row, 22_050, rate) for row in np.atleast_2d(samples).astype(np.float32)]
    )
    rows = np.ascontiguousarray(
        np.broadcast_to(rows, (av.AudioLayout(layout).nb_channels, rows.shape[1]))
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    kinds = {".m4a": "ipod", ".wma": "asf", ".aac": "adts", ".mka": "matroska"}
    kind = container or kinds.get(path.suffix, path.suffix[1:].lower())
    with path.open("wb") as file, av.open(file, "w", format=kind) as output:
        output.metadata.update(tags or {})
        bit_rate, options = 128_000 * min(len(rows), 2) if rate > 30_000 else 64_000, {}
        if codec == "libmp3lame" and rate > 30_000:  # PyAV 19.2 cannot flush any more than this.
            bit_rate, options = 128_000, {"reservoir": "0"}
        stream = output.add_stream(codec, rate=rate, layout=layout, options=options)
        stream.codec_context.bit_rate = bit_rate
        for start in range(0, rows.shape[1], (1 << 16)):
            frame = av.AudioFrame.from_ndarray(
                rows[:, start : start + (1 << 16)].copy(), "fltp", layout
            )
            frame.sample_rate, frame.pts = rate, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path
