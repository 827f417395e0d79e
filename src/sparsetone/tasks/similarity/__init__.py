"""Finding tracks that are alike."""
