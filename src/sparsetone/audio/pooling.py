"""Summaries of consecutive frames."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array

Pooling = Literal["max", "mean"]


def pool(frames: Array, *, length: int, hop: int, how: Pooling = "max") -> Array:
    """Reduce each window of ``length`` frames to one row. Fewer frames make a single window."""
    windows = sliding_window_view(frames, min(length, len(frames)), axis=0)[::hop]
    pooled: Array = windows.max(axis=2) if how == "max" else windows.mean(axis=2)
    return pooled


def pyramid(frames: Array, *, block_length: int) -> Array:
    """Max-pool each whole block, its halves and its quarters, and join the 1 + 2 + 4 cells."""
    count = len(frames) // block_length
    quarters = frames[: count * block_length].reshape(count, 4, block_length // 4, -1).max(axis=2)
    halves = np.maximum(quarters[:, ::2], quarters[:, 1::2])
    cells = [halves.max(axis=1, keepdims=True), halves, quarters]
    return np.concatenate(cells, axis=1).reshape(count, -1)
