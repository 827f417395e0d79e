"""The tasks. Every table that has an entry for each is keyed by these."""

from enum import StrEnum


class Task(StrEnum):
    genre = "genre"
    emotion = "emotion"
    similarity = "similarity"


TASKS = tuple(map(str, Task))
