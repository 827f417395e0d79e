"""Following the valence and arousal of a track."""
