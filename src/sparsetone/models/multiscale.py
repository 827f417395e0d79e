"""What the default methods share: an embedder, on which each puts a head of its own."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.embedder import Embedder, mean_embedding
from sparsetone.embedding.learning import learn_embedder
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.learn.linear import Linear
from sparsetone.models.base import Method, Model
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import Atoms


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbeddingModel(Model):
    """An embedder. With no head, its answer is the embedding itself."""

    task: ClassVar[str] = "embedding"
    embedder: Embedder

    @property
    def front_end(self) -> Spectrograms:
        return self.embedder.front_end

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return self.embedder.embed_segment(segment)

    def aggregate(self, parts: list[Array]) -> Analysis:
        return Analysis(embedding=mean_embedding(parts))

    def tag_projection(self) -> Linear | None:
        """From an embedding to what its predicted tags say, for the heads of those who reuse it."""
        return None

    def atoms(self) -> list[Atoms]:
        return self.embedder.atoms()

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array]:
        coder = next(
            v for v in self.embedder.views if v.n_positions == 1 and v.view.source == "mel"
        )
        return f"the {coder.view.name} view", coder.codes(segment, self.front_end)[0][:, 0]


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
        if isinstance(reuse, EmbeddingModel):
            return reuse.embedder
        return learn_embedder(train_set, self.front_end(), self.alpha, self.max_iter, rng)

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> EmbeddingModel:
        return EmbeddingModel(embedder=self.embedder(train_set, rng, reuse))


@dataclass(frozen=True)
class HeadMethod(EmbeddingMethod):
    """``degraded`` is the share of tracks that a head also learns from in an augmented copy."""

    degraded: float = 0.33


@dataclass(frozen=True)
class KernelHeadMethod(HeadMethod):
    """``kernel`` adds a Gaussian kernel to the linear head. It also reads a reused model's tags."""

    kernel: bool = True

    def tagger(self, reuse: Model | None) -> Linear | None:
        return reuse.tag_projection() if self.kernel and isinstance(reuse, EmbeddingModel) else None
