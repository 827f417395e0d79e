"""Running models over tracks, caching features, and reading the training set."""
