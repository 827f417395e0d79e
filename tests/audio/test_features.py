import librosa
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support import song

from sparsetone.audio import spectra
from sparsetone.audio.contrast import gaussian_blur, normalise_contrast
from sparsetone.audio.onsets import interval_counts, onset_times
from sparsetone.audio.pooling import pool, pyramid

RATE = 22_050
RNG = np.random.default_rng(0)


def tone(hertz, seconds=3):
    return np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE).astype(np.float32)


def test_spectra_and_mel_powers_match_librosa():
    samples, lengths = song(seconds=2), {"window_length": 1024, "hop_length": 512}
    expected = np.abs(librosa.stft(samples, n_fft=1024, hop_length=512, pad_mode="reflect"))
    np.testing.assert_allclose(spectra.magnitudes(samples, **lengths), expected[:-1].T, atol=1e-3)
    bank = spectra.mel_bank(rate=RATE, fft_length=1024, n_bands=40, low_hz=0, high_hz=8000)
    mel = librosa.feature.melspectrogram(S=expected**2, sr=RATE, n_mels=40, fmax=8000)
    np.testing.assert_allclose(
        spectra.band_powers(samples, bank, **lengths), mel.T, rtol=1e-2, atol=1e-8
    )


def test_a_fractional_hop_does_not_drift():
    frames = spectra.magnitudes(
        np.ones(11_025 * 60), window_length=551, hop_length=275.625, fft_length=1024
    )
    assert frames.shape == (60 * 40, 512)


def test_a_tone_lands_in_its_band():
    assert spectra.constant_q(tone(440), rate=RATE, hop_length=512).mean(axis=0).argmax() == 90
    bank = spectra.pitch_bank(rate=RATE, fft_length=4096, notes=np.arange(36, 108, 0.5))
    powers = spectra.band_powers(tone(440), bank, window_length=4096, hop_length=2048)
    assert powers.mean(axis=0).argmax() == 2 * (69 - 36)


def test_differences_are_slopes():
    np.testing.assert_allclose(spectra.differences(3.0 * np.arange(20)[:, None])[4:-4], 3)


@pytest.mark.parametrize("sigma", [5, 120])
def test_blur_in_chunks_matches_scipy_with_renormalised_borders(sigma):
    image = RNG.random((1300, 70), np.float32)
    expected = gaussian_filter(image, sigma, mode="constant")
    expected /= gaussian_filter(np.ones_like(image), sigma, mode="constant")
    np.testing.assert_allclose(gaussian_blur(image, sigma), expected, atol=1e-5)


def test_contrast_is_evened_out_and_emptiness_stays_empty():
    image = RNG.standard_normal((400, 512), np.float32) * np.geomspace(1, 0.05, 512, dtype="f4")
    normalised = normalise_contrast(image)
    assert normalised[:, :50].std() == pytest.approx(normalised[:, -50:].std(), rel=0.15)
    assert normalised.std() == pytest.approx(1, rel=0.15)
    assert not normalise_contrast(0 * image).any()


def test_pooling():
    frames = np.arange(7.0)[:, None]
    assert pool(frames, length=4, hop=2).ravel().tolist() == [3, 5]
    assert pool(frames, length=20, hop=10, how="mean").tolist() == [[3]]
    assert pyramid(np.arange(9.0)[:, None], block_length=8).tolist() == [[7, 3, 7, 1, 3, 5, 7]]


@pytest.mark.parametrize("bpm", [45, 97, 120, 133, 240])
def test_a_click_track_gives_its_tempo(bpm):
    samples, starts = np.zeros(20 * RATE, np.float32), np.arange(0.3, 19.5, 60 / bpm)
    for start in (starts * RATE).astype(int):
        samples[start : start + 200] = RNG.standard_normal(200) * np.linspace(1, 0, 200)
    times = onset_times(samples, rate=RATE)
    np.testing.assert_allclose(times, starts, atol=0.02)
    counts = interval_counts(times)
    assert len(counts) == 981
    assert abs(counts.argmax() + 20 - bpm) <= 1


def test_a_steady_tone_has_no_intervals():
    assert not interval_counts(onset_times(tone(440), rate=RATE)).any()
