"""Sparse dictionaries, and music genre, emotion and similarity built on them.

Names are imported on first use, so that the command line loads only what a command needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsetone.errors import InputError as InputError
    from sparsetone.errors import TrackError as TrackError
    from sparsetone.estimators.emotion import EmotionRegressor as EmotionRegressor
    from sparsetone.estimators.genre import GenreClassifier as GenreClassifier
    from sparsetone.estimators.loading import load as load
    from sparsetone.estimators.similarity import SimilarityModel as SimilarityModel
    from sparsetone.library.library import Library as Library
    from sparsetone.sparse.coupled import CoupledDictionary as CoupledDictionary
    from sparsetone.sparse.encoding import encode as encode
    from sparsetone.sparse.label_consistent import (
        LabelConsistentDictionary as LabelConsistentDictionary,
    )
    from sparsetone.sparse.online import OnlineDictionary as OnlineDictionary
    from sparsetone.sparse.regression import RegressionDictionary as RegressionDictionary

__version__ = "0.2.0.dev0"

_HOMES = {
    "CoupledDictionary": "sparse.coupled",
    "EmotionRegressor": "estimators.emotion",
    "GenreClassifier": "estimators.genre",
    "InputError": "errors",
    "LabelConsistentDictionary": "sparse.label_consistent",
    "Library": "library.library",
    "OnlineDictionary": "sparse.online",
    "RegressionDictionary": "sparse.regression",
    "SimilarityModel": "estimators.similarity",
    "TrackError": "errors",
    "encode": "sparse.encoding",
    "load": "estimators.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sparsetone' has no attribute {name!r}")
    return getattr(import_module(f"sparsetone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
