"""Running models over tracks, and the tracks that methods learn from."""
