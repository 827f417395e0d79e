"""Opening a model file as the estimator that wrote it."""

from typing import Any

from sparsetone.estimators.emotion import EmotionRegressor
from sparsetone.estimators.genre import GenreClassifier
from sparsetone.estimators.similarity import SimilarityModel
from sparsetone.models.files import PathLike, read_model

_ESTIMATORS: dict[str, Any] = {
    kind.task: kind for kind in (GenreClassifier, EmotionRegressor, SimilarityModel)
}


def load(path: PathLike) -> Any:
    """The fitted ``GenreClassifier``, ``EmotionRegressor`` or ``SimilarityModel`` in a file.

    ``"starter:genre"``, ``"starter:emotion"`` and ``"starter:similarity"`` name those that ship
    in the package.
    """
    model = read_model(path)
    return _ESTIMATORS[model.task].around(model)
