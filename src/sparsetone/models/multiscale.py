"""The base classes of the default methods. Each method adds its task's head to an embedder."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.embedder import Embedder, mean_embedding
from sparsetone.embedding.learning import learn_embedder
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.learn.linear import Linear
from sparsetone.models.base import Method, Model, ModelTask
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import Atoms


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbeddingModel(Model):
    """A model with an embedder. This class returns the embedding, and subclasses add a head."""

    task: ClassVar[ModelTask] = "embedding"
    embedder: Embedder

    @property
    def front_end(self) -> Spectrograms:
        return self.embedder.front_end

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return self.embedder.embed_segment(segment)

    def aggregate(self, parts: list[Array]) -> Analysis:
        return Analysis(embedding=mean_embedding(parts))

    def tag_projection(self) -> Linear | None:
        """Return the map from an embedding to whitened tag scores, if the model has one.

        A model that reuses this one passes those scores to the kernel of its head.
        """
        return None

    def atoms(self) -> list[Atoms]:
        return self.embedder.atoms()

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array]:
        """Return the codes of the first view whose patches cover all mel bands."""
        coder = next(
            coder
            for coder in self.embedder.views
            if coder.n_positions == 1 and coder.view.source == "mel"
        )
        codes, _ = coder.codes(segment, self.front_end)
        return f"the {coder.view.name} view", codes[:, 0]


@dataclass(frozen=True)
class EmbeddingMethod(Method):
    """Learns an embedder, without labels."""

    name = "multiscale"
    model: ClassVar[type[Model]] = EmbeddingModel
    dictionary_settings = ("alpha", "max_iter")

    alpha: float = 0.15
    max_iter: int = 50

    def front_end(self) -> Spectrograms:
        return Spectrograms.design()

    def can_reuse(self, model: Model) -> bool:
        return isinstance(model, EmbeddingModel)

    def embedder(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> Embedder:
        """Return the reused model's embedder, or else learn a new one."""
        if isinstance(reuse, EmbeddingModel):
            return reuse.embedder
        return learn_embedder(train_set, self.front_end(), self.alpha, self.max_iter, rng)

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> EmbeddingModel:
        return EmbeddingModel(embedder=self.embedder(train_set, rng, reuse))


@dataclass(frozen=True)
class HeadMethod(EmbeddingMethod):
    """Learns an embedder and a head.

    ``degraded`` is the share of the training tracks that also get a degraded copy.
    """

    degraded: float = 0.33


@dataclass(frozen=True)
class KernelHeadMethod(HeadMethod):
    """Learns an embedder and a head. ``kernel`` adds a Gaussian kernel to the linear head."""

    kernel: bool = True

    def tagger(self, reuse: Model | None) -> Linear | None:
        """Return the reused model's map to tag scores, which are extra inputs to the kernel."""
        if self.kernel and isinstance(reuse, EmbeddingModel):
            return reuse.tag_projection()
        return None
