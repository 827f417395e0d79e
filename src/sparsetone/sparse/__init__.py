"""The sparse-coding engine. It knows nothing of audio. Rows are samples, and atoms."""
