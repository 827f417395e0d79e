"""Sparse dictionaries, and music genre, emotion and similarity built on them.

Names are imported on first use, so that the command line loads only what a command needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparsetone.errors import InputError as InputError
    from sparsetone.errors import TrackError as TrackError
    from sparsetone.estimators import load as load
    from sparsetone.estimators.embedder import TrackEmbedder as TrackEmbedder
    from sparsetone.estimators.emotion import EmotionRegressor as EmotionRegressor
    from sparsetone.estimators.genre import GenreClassifier as GenreClassifier
    from sparsetone.estimators.similarity import SimilarityModel as SimilarityModel
    from sparsetone.evaluation.records import Evaluation as Evaluation
    from sparsetone.evaluation.records import Fold as Fold
    from sparsetone.evaluation.records import Result as Result
    from sparsetone.evaluation.records import Score as Score
    from sparsetone.evaluation.run import evaluate as evaluate
    from sparsetone.library.layout import Layout as Layout
    from sparsetone.library.library import Library as Library
    from sparsetone.library.m3u import write_playlist as write_playlist
    from sparsetone.library.records import Album as Album
    from sparsetone.library.records import LibraryTrack as LibraryTrack
    from sparsetone.library.records import ScanReport as ScanReport
    from sparsetone.pipeline.analysis import Analysis as Analysis
    from sparsetone.sparse.coupled import CoupledDictionary as CoupledDictionary
    from sparsetone.sparse.dictionary import Atoms as Atoms
    from sparsetone.sparse.encoding import encode as encode
    from sparsetone.sparse.label_consistent import (
        LabelConsistentDictionary as LabelConsistentDictionary,
    )
    from sparsetone.sparse.online import OnlineDictionary as OnlineDictionary
    from sparsetone.sparse.profiles import Profiles as Profiles
    from sparsetone.sparse.regression import RegressionDictionary as RegressionDictionary
    from sparsetone.sparse.transformer import SparseCoder as SparseCoder

__version__ = "0.2.0"

_HOMES = {
    "Album": "library.records",
    "Analysis": "pipeline.analysis",
    "Atoms": "sparse.dictionary",
    "CoupledDictionary": "sparse.coupled",
    "EmotionRegressor": "estimators.emotion",
    "Evaluation": "evaluation.records",
    "Fold": "evaluation.records",
    "GenreClassifier": "estimators.genre",
    "InputError": "errors",
    "LabelConsistentDictionary": "sparse.label_consistent",
    "Layout": "library.layout",
    "Library": "library.library",
    "LibraryTrack": "library.records",
    "OnlineDictionary": "sparse.online",
    "Profiles": "sparse.profiles",
    "RegressionDictionary": "sparse.regression",
    "Result": "evaluation.records",
    "ScanReport": "library.records",
    "Score": "evaluation.records",
    "SimilarityModel": "estimators.similarity",
    "SparseCoder": "sparse.transformer",
    "TrackEmbedder": "estimators.embedder",
    "TrackError": "errors",
    "encode": "sparse.encoding",
    "evaluate": "evaluation.run",
    "load": "estimators",
    "write_playlist": "library.m3u",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sparsetone' has no attribute {name!r}")
    return getattr(import_module(f"sparsetone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
