"""From examples to a model: read the audio, group the tracks, and run a method."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example, fold
from sparsetone.errors import InputError
from sparsetone.tasks.corpus import Corpus, gather
from sparsetone.tasks.method import Method, Training
from sparsetone.tasks.model import FrontEnd, Model
from sparsetone.tasks.splits import link_groups
from sparsetone.threads import single_blas_thread
from sparsetone.workers import Workers


@dataclass(frozen=True)
class Recipe:
    """A method, ready to be trained any number of times."""

    method: Method
    front_end: FrontEnd
    reuse: Model | None = None

    @classmethod
    def of(cls, method: Method, reuse: Model | None = None) -> "Recipe":
        """With ``reuse``, the method takes that model's dictionaries and learns only the rest."""
        if reuse is None:
            return cls(method, method.front_end())
        if not method.can_reuse(reuse):
            raise InputError(
                f"{method.name} cannot reuse the dictionaries of a {reuse.method} model"
            )
        return cls(method, reuse.front_end, reuse)


@dataclass(frozen=True)
class Material:
    """Readable examples with their features, and what went wrong with the others."""

    corpus: Corpus
    examples: list[Example]
    groups: Array
    failures: dict[str, str]

    @classmethod
    def prepare(
        cls,
        examples: Sequence[Example],
        recipes: Sequence[Recipe],
        workers: Workers,
        *,
        tracks: Sequence[Track] | None = None,
        whole: bool = False,
        by_artist: bool = True,
    ) -> "Material":
        """Decode once for all recipes. Copies of one recording always share a group."""
        whole = whole or any(example.timeline for example in examples)
        tracks = tracks or [example.path for example in examples]
        corpus, errors = gather(
            tracks, [recipe.front_end for recipe in recipes], workers, whole=whole
        )
        failures = {examples[index].path: error for index, error in errors.items()}
        kept = [example for index, example in enumerate(examples) if index not in errors]
        if not kept:
            first = "".join(f": {path}: {error}" for path, error in list(failures.items())[:1])
            raise InputError(f"none of the {len(examples)} tracks could be read{first}")
        artists = [fold(example.artist or "") or None if by_artist else None for example in kept]
        return cls(corpus, kept, link_groups(artists, corpus.same_audio()), failures)

    @property
    def remarks(self) -> dict[str, str]:
        """What to tell the user about tracks that were damaged or left out, by path."""
        pairs = zip(self.examples, self.corpus.entries, strict=True)
        damaged = {example.path: entry.note for example, entry in pairs if entry.note}
        return damaged | {path: f"left out: {why}" for path, why in self.failures.items()}

    def subset(self, indices: Array) -> "Material":
        examples = [self.examples[index] for index in indices]
        return replace(
            self, corpus=self.corpus.subset(indices), examples=examples, groups=self.groups[indices]
        )

    def train(self, recipe: Recipe, seed: int | np.random.Generator | None) -> Model:
        """Fit a model on all of this material."""
        rng = np.random.default_rng(seed)
        data = Training(
            self.corpus, self.examples, self.groups, recipe.front_end, rng, recipe.reuse
        )
        with single_blas_thread():
            model = recipe.method.train(data)
        info = {
            "method": recipe.method.name,
            "settings": dataclasses.asdict(recipe.method),
            "reused_dictionaries": recipe.reuse is not None,
            "data": self._summary(),
        }
        return replace(model, info={**info, **model.info})

    def _summary(self) -> dict[str, Any]:
        """Counts and the sources' own names: a shared model should not give away paths."""
        sources = ["/".join(Path(example.source).parts[-1:]) for example in self.examples]
        return {
            "tracks": len(self.examples),
            "artists": len({fold(example.artist) for example in self.examples if example.artist}),
            "genres": dict(sorted(Counter(e.genre for e in self.examples if e.genre).items())),
            "sources": list(dict.fromkeys(filter(None, sources))),
        }
