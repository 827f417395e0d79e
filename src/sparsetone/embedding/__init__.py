"""The embedding of a track, which the genre, emotion and similarity models all use.

- ``spectrograms`` computes two spectrograms, and ``views`` cuts them into patches in six ways.
- ``embedder`` whitens each view's patches, codes them with that view's dictionary, and pools the
  codes over time. ``learning`` fits the embedder, without labels.
- ``embeddings`` embeds the training tracks, with degraded copies from ``augmentation``.
- ``head`` fits the regression from embeddings to labels.
"""
