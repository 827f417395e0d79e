"""Pooling: reducing consecutive frames to one row, by their maximum or their mean."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array

Pooling = Literal["max", "mean"]


def pool(frames: Array, *, length: int, hop: int, how: Pooling = "max") -> Array:
    """Reduce each window of ``length`` frames to one row. The windows start ``hop`` frames apart.

    If there are fewer than ``length`` frames, they form a single window.
    """
    windows = sliding_window_view(frames, min(length, len(frames)), axis=0)[::hop]
    pooled: Array = windows.max(axis=2) if how == "max" else windows.mean(axis=2)
    return pooled


def pyramid(frames: Array, *, block_length: int) -> Array:
    """Return a row for each complete block of frames, shape (n_blocks, 7 * n_features).

    The row joins seven maxima: of the whole block, of its two halves and of its four quarters.
    """
    n_blocks = len(frames) // block_length
    blocks = frames[: n_blocks * block_length].reshape(n_blocks, 4, block_length // 4, -1)
    quarters = blocks.max(axis=2)
    halves = np.maximum(quarters[:, ::2], quarters[:, 1::2])
    whole = halves.max(axis=1, keepdims=True)
    return np.concatenate([whole, halves, quarters], axis=1).reshape(n_blocks, -1)
