"""The scikit-learn classes whose samples are whole tracks, and :func:`load`."""

from typing import Literal, overload

from sparsetone.estimators.embedder import TrackEmbedder
from sparsetone.estimators.emotion import EmotionRegressor
from sparsetone.estimators.genre import GenreClassifier
from sparsetone.estimators.similarity import SimilarityModel
from sparsetone.models.files import PathLike, read_model

Estimator = GenreClassifier | EmotionRegressor | SimilarityModel | TrackEmbedder


@overload
def load(path: Literal["starter:genre"]) -> GenreClassifier: ...
@overload
def load(path: Literal["starter:emotion"]) -> EmotionRegressor: ...
@overload
def load(path: Literal["starter:similarity"]) -> SimilarityModel: ...
@overload
def load(path: PathLike) -> Estimator: ...
def load(path: PathLike) -> Estimator:
    """Open a model file as the fitted estimator that wrote it.

    Parameters
    ----------
    path : str or path-like
        A file of any released format, or one of the models that ship in the package:
        ``"starter:genre"``, ``"starter:emotion"`` or ``"starter:similarity"``.

    Returns
    -------
    estimator : GenreClassifier, EmotionRegressor, SimilarityModel or TrackEmbedder

    Examples
    --------
    >>> "jazz" in st.load("starter:genre").classes_
    True
    """
    model = read_model(path)
    classes = GenreClassifier, EmotionRegressor, SimilarityModel, TrackEmbedder
    class_by_task = {estimator_class.task: estimator_class for estimator_class in classes}
    return class_by_task[model.task].from_model(model)
