"""Time the thesis's genre method against a version written with librosa, SPAMS and LinearSVC.

    python benchmarks/genre_pipeline.py DATA

DATA holds `gtzan`. Both versions start from the audio files and use two cores. The other version,
called the peer, runs only one fold, and the time of that fold is multiplied by five.
"""

import tempfile

import librosa
import numpy as np
import spams
from joblib import Parallel, delayed
from measuring import parse_data_folder, print_table, run_command, timed
from scipy.signal import fftconvolve
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from sparsetone.datasets.sources import read_sources

N_FOLDS = 5
N_CORES = 2
N_BINS = 512
MEAN_SIGMA = 120  # The width of the Gaussian for the local mean, in frames and bins
VARIANCE_SIGMA = 20  # The same for the local variance
FRAMES_PER_TRACK = 105  # How many frames of each training track the dictionary is learned on


def gaussian_blur(image, sigma):
    """Blur an image along both axes by FFT, which is much faster than scipy.ndimage here."""
    taps = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2).astype(np.float32)
    for _ in range(2):  # Each pass blurs the first axis, and then transposes the image.
        tap_sums = fftconvolve(np.ones(len(image), np.float32), taps, "same")
        image = fftconvolve(image, taps[:, None], "same", axes=0).T / tap_sums
    return image


def read_frames(path):
    """Return a file's spectrogram after local contrast normalisation, with frames as rows."""
    samples, _ = librosa.load(path, sr=10_000)
    spectra = np.abs(librosa.stft(samples, n_fft=2 * N_BINS, hop_length=N_BINS))
    spectra = librosa.util.normalize(spectra[:N_BINS], norm=2).T
    centred = spectra - gaussian_blur(spectra, MEAN_SIGMA)
    variance = gaussian_blur(centred**2, VARIANCE_SIGMA)
    return np.ascontiguousarray(centred / np.sqrt(np.maximum(variance, 1e-10)))


def read_tracks(examples):
    """Return the frames of each example."""
    return Parallel(N_CORES)(delayed(read_frames)(example.path) for example in examples)


def pooled_codes(tracks, training_frames):
    """Learn a dictionary, and return each track's codes, max-pooled over windows of 1 s."""
    options = {"lambda1": 0.8, "numThreads": N_CORES}
    windows_by_track = []
    with threadpool_limits(1, "blas"):
        atoms = spams.trainDL(
            training_frames.T, K=512, iter=100, batchsize=512, verbose=False, **options
        )
        for frames in tracks:
            codes = np.abs(spams.lasso(frames.T, D=atoms, **options).toarray())
            windows = librosa.util.frame(codes, frame_length=20, hop_length=10)
            windows_by_track.append(windows.max(axis=1).T)
    return windows_by_track


def run_peer_fold(tracks, genres):
    """Train the peer on four fifths of the tracks, and return its accuracy on the rest."""
    is_test = np.arange(len(tracks)) % N_FOLDS == 0
    train = np.flatnonzero(~is_test)
    test = np.flatnonzero(is_test)
    rng = np.random.default_rng(0)
    training_frames = np.concatenate([rng.permutation(tracks[i])[:FRAMES_PER_TRACK] for i in train])
    windows_by_track = pooled_codes(tracks, training_frames)

    training_windows = [windows_by_track[i] for i in train]
    window_genres = np.repeat(genres[train], [len(windows) for windows in training_windows])
    svm = LinearSVC(C=60).fit(np.concatenate(training_windows), window_genres)
    predictions = []
    for i in test:
        votes = np.bincount(svm.predict(windows_by_track[i]))
        predictions.append(votes.argmax())
    return np.mean(np.array(predictions) == genres[test])


def main():
    labels = parse_data_folder(__doc__) / "gtzan/six.csv"
    examples = read_sources([labels], "genre").examples
    _, genres = np.unique([example.genre for example in examples], return_inverse=True)
    reading_seconds, tracks = timed(lambda: read_tracks(examples), repeats=1)
    fold_seconds, accuracy = timed(lambda: run_peer_fold(tracks, genres), repeats=1)
    peer_seconds = reading_seconds + N_FOLDS * fold_seconds

    options = ["--method", "sc", "--method", "mfcc", "--split-by", "track", "--jobs", N_CORES]
    with tempfile.TemporaryDirectory() as cache:
        usage = run_command("evaluate", "genre", labels, *options, SPARSETONE_CACHE=cache)
    header = ["Sparsetone s", "peak MB", "peer s", "ratio", "peer's accuracy in its fold"]
    row = [usage.seconds, usage.peak_mb, peer_seconds, peer_seconds / usage.seconds, accuracy]
    print_table(header, [row])


if __name__ == "__main__":
    main()
