"""The thesis's genre method from files, against the same written with librosa, SPAMS and LinearSVC.

    python benchmarks/genre_pipeline.py DATA

Both get two cores. The peer runs one fold, whose time is counted five times.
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


def blur(image, sigma):
    """By FFT, which is many times faster than scipy.ndimage at these widths."""
    taps = np.exp(-0.5 * (np.arange(-4 * sigma, 4 * sigma + 1) / sigma) ** 2).astype(np.float32)
    for _ in range(2):
        weights = fftconvolve(np.ones(len(image), np.float32), taps, "same")
        image = fftconvolve(image, taps[:, None], "same", axes=0).T / weights
    return image


def frames(path):
    spectra = np.abs(librosa.stft(librosa.load(path, sr=10_000)[0], n_fft=1024, hop_length=512))
    spectra = librosa.util.normalize(spectra[:512], norm=2).T
    residual = spectra - blur(spectra, 120)
    return np.ascontiguousarray(residual / np.sqrt(np.maximum(blur(residual**2, 20), 1e-10)))


def one_fold(tracks, genres):
    test, rng = np.arange(len(tracks)) % 5 == 0, np.random.default_rng(0)
    sample = np.concatenate([rng.permutation(tracks[i])[:105] for i in np.flatnonzero(~test)])
    options, windows = {"lambda1": 0.8, "numThreads": 2}, []
    with threadpool_limits(1, "blas"):
        atoms = spams.trainDL(sample.T, K=512, iter=100, batchsize=512, verbose=False, **options)
        for track in tracks:
            codes = np.abs(spams.lasso(track.T, D=atoms, **options).toarray())
            windows.append(librosa.util.frame(codes, frame_length=20, hop_length=10).max(axis=1).T)
    labels = np.repeat(genres[~test], [len(windows[i]) for i in np.flatnonzero(~test)])
    svm = LinearSVC(C=60).fit(np.concatenate([windows[i] for i in np.flatnonzero(~test)]), labels)
    return np.mean(
        [np.bincount(svm.predict(windows[i])).argmax() == genres[i] for i in np.flatnonzero(test)]
    )


def main():
    labels = parse_data_folder(__doc__) / "gtzan/six.csv"
    examples = read_sources([labels], "genre").examples
    genres = np.unique([example.genre for example in examples], return_inverse=True)[1]
    reading, tracks = timed(lambda: Parallel(2)(delayed(frames)(e.path) for e in examples), 1)
    fold, accuracy = timed(lambda: one_fold(tracks, genres), 1)
    with tempfile.TemporaryDirectory() as cache:
        methods = "--method", "sc", "--method", "mfcc", "--split-by", "track", "--jobs", 2
        seconds, memory = run_command("evaluate", "genre", labels, *methods, SPARSETONE_CACHE=cache)
    peer = reading + 5 * fold
    header = ["Sparsetone s", "peak MB", "peer s", "ratio", "peer's accuracy in its fold"]
    print_table(header, [[seconds, memory, peer, peer / seconds, accuracy]])


if __name__ == "__main__":
    main()
