"""The three things that a model can predict."""

from enum import StrEnum


class Task(StrEnum):
    genre = "genre"
    emotion = "emotion"
    similarity = "similarity"


TASKS = tuple(map(str, Task))
"""Their names as plain strings, for what users give and get."""
