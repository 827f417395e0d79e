"""What is kept on disk: model files and the feature cache."""
