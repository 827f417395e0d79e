"""One description of a track, which genre, emotion and similarity all read.

Two spectrograms are cut into patches in six ways (``views``). Each view's patches are whitened,
coded with a dictionary of their own, and pooled over time (``coder``). A linear read-out does the
rest (``training``).
"""
