"""Decoding, and array-to-array signal processing. Rows are frames in time."""
