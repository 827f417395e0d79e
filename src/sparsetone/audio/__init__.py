"""Audio decoding and signal processing. In a 2-D array of features, each row is one time frame."""
