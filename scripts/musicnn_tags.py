"""Label audio with musicnn's tags, on which the starter models are trained.

    pip install tensorflow-cpu && pip install --no-deps musicnn
    python scripts/musicnn_tags.py OUT.csv FILE_OR_FOLDER...

musicnn (Pons and Serra 2019, ISC licence) has two networks. One was trained on the Million Song
Dataset (MSD) and the other on MagnaTagATune (MTT). Their 100 tags become the `msd:` and `mtt:`
columns of OUT.csv. The paths in OUT.csv are relative to its folder, so `sparsetone train
similarity` can read it. The values are model-labelled.

TensorFlow is used only to read the weights. On one core, NumPy runs the networks three times as
fast as TensorFlow does.
"""

import csv
import os
import runpy
import shutil
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import librosa
import numpy as np
from common import decode, make_parser
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from sparsetone.audio.decode import RATE
from sparsetone.audio.resampling import resample
from sparsetone.console import progress, say
from sparsetone.datasets.files import expand
from sparsetone.workers import Workers, in_order

MAX_EXCERPTS = 3
EXCERPT_SAMPLES = 9 * RATE
SILENCE_LEVEL = 1e-3  # An excerpt with a lower standard deviation counts as silent.
# These values are fixed by how musicnn was trained.
NETWORK_RATE = 16_000
MEL_BANDS = 96
WINDOW_FRAMES = 187  # 3 s
BATCH_NORM_EPSILON = 1e-3


class Musicnn:
    """One of the two networks, "MSD" or "MTT". It maps a window of 3 s to 50 tag probabilities.

    Layers of each kind are numbered as in the TensorFlow checkpoint.
    """

    def __init__(self, name):
        from tensorflow import train

        package = Path(find_spec("musicnn").origin).parent
        self.tags = runpy.run_path(str(package / "configuration.py"))[f"{name}_LABELS"]
        with tempfile.TemporaryDirectory() as folder:
            # The names of the checkpoint's files are bare suffixes, so copy them under full names.
            for suffix in (".index", ".data-00000-of-00001"):
                shutil.copy(package / f"{name}_musicnn" / suffix, f"{folder}/model{suffix}")
            reader = train.load_checkpoint(f"{folder}/model")
            self.weights = {
                variable: reader.get_tensor(variable)
                for variable in reader.get_variable_to_shape_map()
                if "Adam" not in variable  # Skip the state of the optimiser.
            }

    def __call__(self, window):
        window = self._batch_norm(window, layer=0)
        front_end = np.hstack([self._convolve(window, layer) for layer in range(5)])
        middle_1 = self._convolve(front_end, layer=5)
        middle_2 = self._convolve(middle_1, layer=6) + middle_1
        middle_3 = self._convolve(middle_2, layer=7) + middle_2
        features = np.hstack([front_end, middle_1, middle_2, middle_3])
        pooled = np.column_stack([features.max(axis=0), features.mean(axis=0)]).ravel()
        pooled = self._batch_norm(pooled, layer=9)
        hidden = np.maximum(self._dense(pooled, layer=0), 0)
        hidden = self._batch_norm(hidden, layer=10)
        return expit(self._dense(hidden, layer=1))

    def _weight(self, kind, layer, name):
        """Return one array of a layer. TensorFlow gives the first layer of a kind no number."""
        if layer == 0:
            return self.weights[f"{kind}/{name}"]
        return self.weights[f"{kind}_{layer}/{name}"]

    def _dense(self, x, layer):
        return x @ self._weight("dense", layer, "kernel") + self._weight("dense", layer, "bias")

    def _batch_norm(self, x, layer):
        weight = partial(self._weight, "batch_normalization", layer)
        deviation = np.sqrt(weight("moving_variance") + BATCH_NORM_EPSILON)
        return (x - weight("moving_mean")) * weight("gamma") / deviation + weight("beta")

    def _convolve(self, x, layer):
        """Apply a convolution, ReLU and batch normalisation, and take the maximum over bands.

        ReLU and batch normalisation are monotonic, so the maximum is taken before them, which is
        less work. A channel with a negative gamma needs the minimum there, so its sign is flipped.
        """
        kernel = self._weight("conv2d", layer, "kernel")
        bias = self._weight("conv2d", layer, "bias")
        signs = np.sign(self._weight("batch_normalization", layer + 1, "gamma"))
        n_frames, n_bands = kernel.shape[:2]
        padded = np.pad(x, (((n_frames - 1) // 2, n_frames // 2), (0, 0)))
        patches_by_band = sliding_window_view(padded, (n_frames, n_bands)).swapaxes(0, 1)
        filters = kernel.reshape(n_frames * n_bands, -1) * signs
        responses = [patches.reshape(len(x), -1) @ filters for patches in patches_by_band]
        pooled = np.max(responses, axis=0) * signs
        return self._batch_norm(np.maximum(pooled + bias, 0), layer + 1)


def log_mel_windows(samples):
    """Turn samples at 22,050 Hz into the networks' input, of shape (n_windows, 187, 96)."""
    resampled = resample(samples, RATE, NETWORK_RATE)
    powers = librosa.feature.melspectrogram(
        y=resampled, sr=NETWORK_RATE, n_fft=512, hop_length=256, n_mels=MEL_BANDS
    )
    levels = np.log10(1 + 1e4 * powers).T
    n_windows = len(levels) // WINDOW_FRAMES
    return levels[: n_windows * WINDOW_FRAMES].reshape(-1, WINDOW_FRAMES, MEL_BANDS)


def mean_tags(network, windows):
    """Return the network's tag probabilities, averaged over the windows."""
    return np.mean([network(window) for window in windows], axis=0)


def choose_excerpts(samples):
    """Return up to three evenly spaced excerpts of 9 s, without the silent ones.

    A shorter clip is repeated to fill 9 s. If all excerpts are silent, the first is returned.
    """
    samples = np.resize(samples, max(len(samples), EXCERPT_SAMPLES))
    n_excerpts = min(len(samples) // EXCERPT_SAMPLES, MAX_EXCERPTS)
    centres = (np.arange(n_excerpts) + 0.5) * len(samples) / n_excerpts
    starts = (centres - EXCERPT_SAMPLES / 2).astype(int)
    excerpts = [samples[start : start + EXCERPT_SAMPLES] for start in starts]
    audible = [excerpt for excerpt in excerpts if excerpt.std() >= SILENCE_LEVEL]
    if not audible:
        return excerpts[:1]
    return audible


def tag_file(msd_network, mtt_network, path):
    """Return a file's MSD tags followed by its MTT tags, averaged over its excerpts.

    The MSD network reads all three windows of an excerpt, and the MTT network only the middle one.
    """
    tags_by_excerpt = []
    for excerpt in choose_excerpts(decode(path)):
        windows = log_mel_windows(excerpt)
        middle_window = windows[1]
        tags_by_excerpt.append([*mean_tags(msd_network, windows), *mtt_network(middle_window)])
    return np.mean(tags_by_excerpt, axis=0)


def msd_columns(network):
    """Return the column name of each tag of the MSD network."""
    return [f"msd:{tag}".lower() for tag in network.tags]


def main():
    parser = make_parser(__doc__)
    parser.add_argument("out", type=Path, help="the CSV file to write, which must not exist yet")
    parser.add_argument("audio", nargs="+", help="the audio files or folders to label")
    arguments = parser.parse_args()
    paths = expand(arguments.audio)
    msd_network = Musicnn("MSD")
    mtt_network = Musicnn("MTT")
    mtt_columns = [f"mtt:{tag}" for tag in mtt_network.tags]
    outcomes = Workers(progress=progress).run(
        partial(tag_file, msd_network, mtt_network), paths, "Labelling"
    )
    with arguments.out.open("x", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", *msd_columns(msd_network), *mtt_columns])
        for outcome in in_order(outcomes):
            path = paths[outcome.index]
            if outcome.error:
                say(f"{path}: {outcome.error}")
            else:
                relative_path = os.path.relpath(path, arguments.out.parent)
                writer.writerow([relative_path, *(f"{value:.5f}" for value in outcome.value)])


if __name__ == "__main__":
    main()
