"""The embedding of a track, which genre, emotion and similarity all read.

Two ``spectrograms`` are cut into patches in six ``views``. The ``embedder`` whitens each view's
patches, codes them with a dictionary of their own, and pools the codes over time. ``learning``
fits it without labels, and ``embeddings`` prepares training tracks for a head.
"""
