"""Files on disk: model files, the feature cache and distance matrices."""
