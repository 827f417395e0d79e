"""Label audio with musicnn's tags, which the starter models learn from.

    pip install tensorflow-cpu && pip install --no-deps musicnn
    python scripts/musicnn_tags.py OUT.csv FILE_OR_FOLDER...

musicnn (Pons and Serra 2019, ISC licence) is two networks, trained on the Million Song Dataset and
on MagnaTagATune. OUT.csv gets their 100 tags as `msd:` and `mtt:` columns, with paths relative to
itself, so `sparsetone train similarity` reads it. The values are model-labelled.

TensorFlow only reads the weights: on one core, NumPy runs the networks three times as fast.
"""

import argparse
import csv
import os
import runpy
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import librosa
import numpy as np
from make_copies import decode
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from sparsetone.audio.decode import RATE
from sparsetone.audio.resampling import resample
from sparsetone.cli.messages import progress, say
from sparsetone.datasets.files import expand
from sparsetone.workers import Workers, in_order

PIECES, PIECE_LENGTH, WINDOW_FRAMES = 3, 9 * RATE, 187


class Musicnn:
    """One network: from a window of 3 s to its 50 tags."""

    def __init__(self, name):
        from tensorflow import train

        package = Path(find_spec("musicnn").origin).parent
        self.tags = runpy.run_path(str(package / "configuration.py"))[f"{name}_LABELS"]
        with tempfile.TemporaryDirectory() as folder:  # The checkpoint's files have no stem.
            for suffix in (".index", ".data-00000-of-00001"):
                shutil.copy(package / f"{name}_musicnn" / suffix, f"{folder}/model{suffix}")
            reader = train.load_checkpoint(f"{folder}/model")
            names = [name for name in reader.get_variable_to_shape_map() if "Adam" not in name]
            self.weights = {name: reader.get_tensor(name) for name in names}

    def __call__(self, window):
        window = self._normalise(window, 0)
        front = np.hstack([self._convolve(window, layer) for layer in range(5)])
        first = self._convolve(front, 5)
        second = self._convolve(first, 6) + first
        every = np.hstack([front, first, second, self._convolve(second, 7) + second])
        pooled = self._normalise(
            np.column_stack([every.max(axis=0), every.mean(axis=0)]).ravel(), 9
        )
        hidden = self._normalise(np.maximum(self._dense(pooled, 0), 0), 10)
        return expit(self._dense(hidden, 1))

    def _get(self, kind, number, *names):
        return [self.weights[f"{kind}{f'_{number}' * bool(number)}/{name}"] for name in names]

    def _dense(self, x, number):
        kernel, bias = self._get("dense", number, "kernel", "bias")
        return x @ kernel + bias

    def _normalise(self, x, number):
        names = "gamma", "beta", "moving_mean", "moving_variance"
        gamma, beta, mean, variance = self._get("batch_normalization", number, *names)
        return (x - mean) * gamma / np.sqrt(variance + 1e-3) + beta

    def _convolve(self, x, number):
        """ReLU and batch normalisation are monotonic, so the maximum over bands can come first."""
        kernel, bias = self._get("conv2d", number, "kernel", "bias")
        signs = np.sign(self._get("batch_normalization", number + 1, "gamma")[0])
        frames, bands = kernel.shape[:2]
        padded = np.pad(x, (((frames - 1) // 2, frames // 2), (0, 0)))
        patches = sliding_window_view(padded, (frames, bands)).swapaxes(0, 1)
        filters = kernel.reshape(frames * bands, -1) * signs
        best = np.max([own.reshape(len(x), -1) @ filters for own in patches], axis=0)
        return self._normalise(np.maximum(best * signs + bias, 0), number + 1)


def windows(samples):
    """Samples at 22,050 Hz as the networks' log-mel windows."""
    slow = resample(samples, RATE, 16_000)
    powers = librosa.feature.melspectrogram(y=slow, sr=16_000, n_fft=512, hop_length=256, n_mels=96)
    levels = np.log10(1 + 1e4 * powers).T
    return levels[: len(levels) // WINDOW_FRAMES * WINDOW_FRAMES].reshape(-1, WINDOW_FRAMES, 96)


def label(msd, mtt, path):
    """Mean tags over up to three pieces of 9 s. The second network hears the middle of each."""
    samples = decode(path)
    samples = np.resize(samples, max(len(samples), PIECE_LENGTH))
    count = min(len(samples) // PIECE_LENGTH, PIECES)
    starts = ((np.arange(count) + 0.5) * len(samples) / count - PIECE_LENGTH / 2).astype(int)
    pieces = [samples[start : start + PIECE_LENGTH] for start in starts]
    heard = [windows(piece) for piece in pieces if piece.std() >= 1e-3] or [windows(pieces[0])]
    return np.mean([[*np.mean(list(map(msd, own)), axis=0), *mtt(own[1])] for own in heard], axis=0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("audio", nargs="+")
    arguments = parser.parse_args()
    paths, msd, mtt = expand(arguments.audio), Musicnn("MSD"), Musicnn("MTT")
    outcomes = Workers(progress=progress).run(
        lambda path: label(msd, mtt, path), paths, "Labelling"
    )
    with arguments.out.open("x", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["path", *(f"msd:{t}".lower() for t in msd.tags), *(f"mtt:{t}" for t in mtt.tags)]
        )
        for outcome in in_order(outcomes):
            if outcome.error:
                say(f"{paths[outcome.index]}: {outcome.error}")
            else:
                path = os.path.relpath(paths[outcome.index], arguments.out.parent)
                writer.writerow([path, *(f"{value:.5f}" for value in outcome.value)])


if __name__ == "__main__":
    main()
