"""Every task's methods, by name. The first is the default."""

from collections.abc import Mapping
from typing import Any

from sparsetone.errors import InputError
from sparsetone.models import emotion as emotion_multiscale
from sparsetone.models import genre as genre_multiscale
from sparsetone.models import similarity as similarity_multiscale
from sparsetone.models.method import Method
from sparsetone.papers import lin_2011 as similarity_paper
from sparsetone.papers import mfcc as genre_mfcc
from sparsetone.papers import obrien_2015_emotion as emotion_thesis
from sparsetone.papers import obrien_2015_genre as genre_thesis

METHODS: dict[str, list[type[Method]]] = {
    "genre": [
        genre_multiscale.Multiscale,
        genre_thesis.SparseCoding,
        genre_thesis.Discriminative,
        genre_thesis.TwoLayer,
        genre_mfcc.Mfcc,
    ],
    "emotion": [
        emotion_multiscale.Multiscale,
        emotion_thesis.SparseCoding,
        emotion_thesis.Supervised,
        emotion_thesis.Mfcc,
        emotion_thesis.Chroma,
        emotion_thesis.Mean,
    ],
    "similarity": [
        similarity_multiscale.Multiscale,
        similarity_paper.Coupled,
        similarity_paper.LeastSquares,
    ],
}


def find_method(task: str, name: str) -> type[Method]:
    """A task's method, or an error that lists the others."""
    for method in METHODS[task]:
        if method.name == name:
            return method
    known = ", ".join(method.name for method in METHODS[task])
    raise InputError(f"{task} has no method {name!r}; its methods are: {known}")


def configure_methods(task: str, names: list[str], settings: Mapping[str, Any]) -> list[Method]:
    """Build several methods. Each takes the settings that it has; every setting needs a taker."""
    kinds = [find_method(task, name) for name in dict.fromkeys(names)]
    known = {name for kind in kinds for name in kind.setting_names()}
    return [
        kind.configure(
            {k: v for k, v in settings.items() if k in kind.setting_names() or k not in known}
        )
        for kind in kinds
    ]
