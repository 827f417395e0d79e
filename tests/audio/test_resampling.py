import numpy as np
import pytest

from sparsetone.audio.resampling import _by_ffmpeg, resample_chunks


@pytest.mark.parametrize(
    ("rate", "new_rate"),
    [(44_100, 22_050), (48_000, 22_050), (24_000, 22_050), (192_000, 22_050), (22_050, 10_000)],
)
def test_the_matrices_give_what_ffmpeg_does_in_chunks_of_any_size(rate, new_rate):
    samples = np.random.default_rng(0).standard_normal(30_001, np.float32)
    expected = np.concatenate(list(_by_ffmpeg([samples], rate, new_rate)))
    chunks = np.split(samples, [2000, 2000, 2003, 9000, 29_990])
    resampled = np.concatenate(list(resample_chunks(chunks, rate, new_rate)))
    assert len(resampled) == pytest.approx(len(samples) * new_rate / rate, abs=0.5)
    np.testing.assert_allclose(resampled, expected[: len(resampled)], atol=1e-5)
