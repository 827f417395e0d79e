"""Naming the genre of a track."""
